"""One worker, from its request to its end."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from stretto.core.billing import Meter, Tariff
from stretto.core.events import AttemptEnded, AttemptId, Choice
from stretto.core.journal import WorkerRecord
from stretto.core.planning.plan import Lease


class Seat(NamedTuple):
    """What an attempt is to run with."""

    choice: Choice | None = None
    mates: "tuple[Worker, ...]" = ()
    # For a trial: its share of the member.
    fraction: float | None = None


@dataclass(slots=True)
class Attempt:
    start: float
    # Seconds of this pool's: the work that it took over in a checkpoint, and all that it has saved.
    credit: float = 0.0
    saved: float | None = None
    choice: Choice | None = None
    fraction: float | None = None
    # The other workers that its ranks are on.
    mates: tuple[str, ...] = ()
    # The rest is not in the ledger.
    deserted: bool = False
    progress: float = 0.0
    progress_at: float = 0.0
    # Whether it has had its one second attempt.
    rivalled: bool = False

    @property
    def origin(self) -> float:
        """When it would have started, had it done all its work here."""
        return self.start - self.credit


class Drain(NamedTuple):
    """A worker takes no more members, and is released when it has none, or else `by` this time."""

    by: float
    why: str | None


@dataclass(slots=True, eq=False)
class Worker:
    name: str
    pool: str
    # The pool's terms when the worker was requested. Edits do not reach it; a price signal does.
    tariff: Tariff
    cpu: float
    slots: int
    cores: int
    lifetime: float | None
    requested: float
    # The seconds of billed time that are set aside for it; None if it needs no grant.
    granted: float | None
    placed: float | None = None
    ready: float | None = None
    released: float | None = None
    pod: str | None = None
    created: float | None = None
    running: dict[AttemptId, Attempt] = field(default_factory=dict)
    # None while its price is, and always was, the declared one.
    meter: Meter | None = None
    # In a workflow: when it came to the step that has it, and what it had cost by then.
    since: float | None = None
    carried: float = 0.0
    # In a stage whose members may span workers: only those with the same number work together.
    gang: int | None = None
    # The urgency of its pod.
    level: int = 0
    # The rest is not in the ledger.
    assigned: bool = True
    lease: Lease = field(default_factory=Lease)
    # When it last gave the planner a first measurement of its pool.
    measured_at: float = -math.inf
    connected: bool = False
    silent_since: float | None = None
    # When its pod ended. It may have been released or handed on since, before that was known.
    stopped: float = math.inf
    deleted: float | None = None
    # What it had, running or ended, when it last connected. It would ignore a start of these.
    inventory: frozenset[AttemptId] = frozenset()
    # Whether its agent takes members ahead; those that it has, in order; and when it wants more.
    queues: bool = False
    ahead: dict[AttemptId, None] = field(default_factory=dict)
    refill_at: int = 0
    publishing: set[int] = field(default_factory=set)
    node: str | None = None
    drain: Drain | None = None
    # The worker whose attempt has ranks here; and its member, which is kept if the attempt is lost.
    lead: str | None = None
    served: int | None = None
    # It has had notice from its cluster, and will be lost.
    leaving: bool = False
    # Attempts that it was told to kill, until it says that it has.
    overtaken: set[AttemptId] = field(default_factory=set)
    # What it has said of the attempts that this notice stopped.
    interrupted: dict[AttemptId, AttemptEnded] = field(default_factory=dict)
    # How many times its due its last member took, if that was out of the ordinary.
    slowness: float = 1.0
    # By when a node that another worker has left to it should be its own.
    helped: float | None = None
    # Whether its pod waits for a queue's admission; and whether a node was held for it.
    gated: bool = False
    prewarmed: bool = False
    # When it must have made way for a more urgent stage.
    yield_by: float = math.inf

    @property
    def usable(self) -> bool:
        return self.connected and self.assigned and self.released is None

    @property
    def expires(self) -> float:
        if self.lifetime is None or self.ready is None:
            return math.inf
        return self.ready + self.lifetime

    @property
    def began(self) -> float:
        """A request may wait long for the API server, and costs nothing meanwhile."""
        return self.requested if self.created is None else self.created

    def billed_from(self, now: float) -> float:
        """When its bill starts, supposing that it gets a node now if it has none."""
        placed = now if self.placed is None else self.placed
        return max(now if self.gated else self.began, placed - self.tariff.longest_billed_wait)

    def grant_end(self, now: float) -> float:
        return math.inf if self.granted is None else self.billed_from(now) + self.granted

    def held(self, now: float) -> float | None:
        """The seconds to bill if it ended now; None for a machine that never came."""
        if self.gated:
            return None
        now = min(now, self.stopped)
        # Its end is heard of late, which must not make a short wait look long, and so free.
        waited = (now if self.released is None else min(now, self.released)) - self.began
        if self.placed is None and (now < self.began or waited >= self.tariff.longest_billed_wait):
            return None
        return max(min(now, self.grant_end(now)) - self.billed_from(now), 0.0)

    def cost(self, now: float) -> float:
        """To the stage that has it."""
        held = self.held(now)
        return 0.0 if held is None else max(self.cost_of(held) - self.carried, 0.0)

    def cost_of(self, held: float) -> float:
        return self.meter.cost(self.tariff, held) if self.meter else self.tariff.cost(held)

    def affordable(self, amount: float) -> float:
        """The longest that it can be held, for this amount in all."""
        if self.meter is None:
            return self.tariff.affordable(amount)
        return self.meter.affordable(self.tariff, amount)

    def paid_until(self, now: float) -> float:
        """The latest that it can end for what it would cost to end it now."""
        start = self.billed_from(now)
        return start + self.tariff.billed(now - start)

    def record(self, now: float, *, ended: bool, lost: bool = False) -> WorkerRecord:
        """Its time with the stage that has it."""
        whole = self.life(now, ended=ended, lost=lost)
        if self.since is None:
            return whole
        ready = None if self.ready is None else max(self.ready, self.since)
        return whole._replace(requested=self.since, ready=ready, cost=self.cost(now))

    def life(self, now: float, *, ended: bool, lost: bool = False) -> WorkerRecord:
        return WorkerRecord(
            self.name,
            self.pool,
            self.slots,
            self.requested,
            self.ready,
            now if ended else None,
            self.carried + self.cost(now),
            lost,
        )
