"""One operator's part of a pool, and the rule that keeps all parts within the whole.

Room is reserved in the pool's status before it is used. The status is only ever written on
condition that it has not changed, so each reservation is made in view of all the others. What a
write gives up is given up when it is sent, and what it gains counts once it is seen to have landed.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from stretto.api.operators import OperatorEntry
from stretto.api.pool import WorkerPoolStatus
from stretto.core.operators import division
from stretto.core.operators.peers import Operator, Peers
from stretto.core.sharing import Claim


class Others(NamedTuple):
    """What the division rests on, besides this operator's own claims."""

    claims: Mapping[str, list[Claim]] = {}
    """Of each that is not absent."""
    drawing: int = 0
    """How many of them want a part of the allocation."""
    # What the absent have reserved. Their workers may still run, so it is nobody's to divide.
    workers_frozen: int = 0
    core_hours_frozen: float = 0.0


class Recount(NamedTuple):
    """What this operator's last write was to make of the status's count of workers."""

    before: int
    after: int


class Reservation:
    def __init__(self, operator: Operator, status: WorkerPoolStatus) -> None:
        self.operator, self.peers = operator, Peers(operator)
        self.seen = status
        """The newest status that is known. Each write is conditional on it."""
        self.settled = status
        """This operator's own view, as far as `seen` already accounts for it."""
        self.sent: dict[int, WorkerPoolStatus] = {}
        """Its own view at each write that may yet land, by the write's serial."""
        # Two processes of one name must not take each other's first write for their own.
        self.serial = int(operator.started * 1000)
        self.first_landed = self.last_landed = math.inf
        self.unsigned = bool(operator.namespaces and status.agent_image and not status.operators)
        """Whether the last writer left no entry, as one that serves all namespaces does."""
        self.contested = False
        """Whether there has been a sign of a rival. From then on it keeps an entry, to be found."""
        self.recount = Recount(status.workers, status.workers)
        self.twin = False
        """Whether another process writes under this operator's name."""
        self.workers, self.core_hours = 0, 0.0
        """What it may use. The core-hours are counted from those that `settled` has as used."""
        self.pods: frozenset[str] = frozenset()
        """The UIDs of its pods on the pool. They may outlast their workers."""
        self.others = Others()
        self.offered: object = None
        """How things stood when its stages were last told of vacancies."""

    @property
    def entry(self) -> OperatorEntry | None:
        return (self.seen.operators or {}).get(self.operator.name)

    @property
    def binds(self) -> bool:
        """One that serves all namespaces has the pool to itself: any other is a rival."""
        return bool(self.operator.namespaces)

    @property
    def shared(self) -> bool:
        return self.binds and bool(self.peers.entries)

    @property
    def engaged(self) -> bool:
        """Whether it needs an entry."""
        return self.binds or self.contested or bool(self.peers.entries)

    @property
    def workers_of_others(self) -> int:
        return sum(entry.reserved for entry in self.peers.entries.values())

    @property
    def core_hours_of_others(self) -> float:
        return sum(entry.core_hours_reserved for entry in self.peers.entries.values())

    def survey(self, now: float) -> Others:
        absent = self.peers.absent(now)
        frozen = [self.peers.entries[name] for name in absent]
        present = {n: e for n, e in self.peers.entries.items() if n not in absent}
        return Others(
            {name: list(map(division.claim_of, e.demands)) for name, e in present.items()},
            sum(entry.draws_core_hours for entry in present.values()),
            sum(entry.reserved for entry in frozen),
            sum(entry.core_hours_reserved for entry in frozen),
        )

    def divide(self, most: int, claims: Mapping[str, Claim]) -> tuple[dict[str, int], int]:
        """The shares of its stages, and what of `most` the other operators' shares leave."""
        own, capacity = division.bids(claims), max(most - self.others.workers_frozen, 0)
        name = self.operator.name
        shares = division.divide(capacity, {**self.others.claims, name: [b.claim for b in own]})
        mine = dict.fromkeys(claims, 0) | division.pass_on(own, shares.pop(name))
        return mine, capacity - sum(map(sum, shares.values()))

    def core_hours_due(self, unpromised: float, least: float) -> float:
        """Those that want any get equal parts of what no operator has promised to a worker.

        If none has a worker and a part would be under the `least` that starts one, there are fewer
        parts, for the first by name.
        """
        present = {name: e for name, e in self.peers.entries.items() if name in self.others.claims}
        promised = sum(entry.core_hours_granted for entry in present.values())
        spare = max(unpromised - promised - self.others.core_hours_frozen, 0.0)
        parts = self.others.drawing + 1
        if not promised and least <= spare < parts * least:
            parts = int(spare / least)
            ahead = sum(e.draws_core_hours for n, e in present.items() if n < self.operator.name)
            if ahead >= parts:
                return 0.0
        return spare / parts
