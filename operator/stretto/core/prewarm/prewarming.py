"""One pool's prewarming: it learns of submissions, holds nodes within a cap, and keeps score."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from stretto.api import units
from stretto.api.pool import WorkerPoolSpec
from stretto.api.prewarm import Held, Kind, Prewarm, PrewarmStatus, Spending
from stretto.core.billing import Tariff
from stretto.core.prewarm import windows
from stretto.core.prewarm.habits import Submission
from stretto.core.prewarm.holds import Hold
from stretto.core.prewarm.memory import Memory

_HOUR, _DAY = 3600, 86400
# The workers that a stage asks for this soon, and within two start-ups more, are its first.
_OPENING = 10.0
_RECENT = 5


class Terms(NamedTuple):
    """What the pool offers at the moment."""

    pool: str
    spec: Prewarm | None
    tariff: Tariff
    startup: float
    room: int
    worker_seconds: float
    """That its allocation has left."""


class Live(NamedTuple):
    namespace: str
    submission: Submission


class Prewarming:
    def __init__(self, stored: PrewarmStatus, tariff: Tariff) -> None:
        self.memory = Memory(stored.habits, stored.kinds)
        self.holds = [Hold.restore(held, tariff) for held in stored.held]
        self._holds_of_others: list[Hold] = []
        self._take_totals(stored)
        self.capped = False
        """Whether the cap kept the last hold from being whole."""
        self._live: dict[str, Live] = {}
        self._unscored: set[str] = set()
        self._coming: dict[str, list[Hold]] = {}
        """By namespace. It is worked out again for one that is missing."""
        self._terms: tuple[object, ...] = ()

    def _take_totals(self, stored: PrewarmStatus) -> None:
        self.hits, self.misses = stored.hits, stored.misses
        self.seconds_saved, self.cost, self.wasted = (
            stored.seconds_saved,
            stored.cost,
            stored.wasted,
        )
        self._spending = {units.timestamp(each.hour): each.cost for each in stored.spending}

    def share(
        self,
        totals: PrewarmStatus,
        recorded: Sequence[Held],
        serves: Callable[[str], bool],
        spec: WorkerPoolSpec,
        now: float,
    ) -> None:
        """The cap is for all operators together. Of two holds that pass it, the first on record
        stands; the other has no pods yet."""
        self._take_totals(totals)
        holds = [Hold.restore(held, Tariff.of(spec)) for held in recorded]
        self._holds_of_others = [hold for hold in holds if not serves(hold.namespace)]
        self._age_others(now)
        known = {(hold.namespace, hold.kind, hold.start) for hold in holds}
        for hold in [h for h in self.holds if (h.namespace, h.kind, h.start) not in known]:
            if spec.prewarm and self._is_over_cap(spec.prewarm) and not hold.seen:
                self.holds.remove(hold)
                self._coming.pop(hold.namespace, None)

    @property
    def held_by_others(self) -> int:
        return sum(len(hold.wanted) for hold in self._holds_of_others)

    @property
    def expects(self) -> bool:
        return bool(self.holds or self._unheld())

    def on_submitted(self, uid: str, namespace: str, kind: Kind, time: float, *, new: bool) -> None:
        """One that an earlier operator has seen is not counted again."""
        live = [each.submission for key, each in self._live.items() if key != uid]
        known = [each for each in self.memory.find(namespace, kind, time) if each not in live]
        if known or new:
            submission = known[0] if known else self.memory.add(namespace, kind, time)
            self._live[uid] = Live(namespace, submission)
            self._coming.pop(namespace, None)

    def on_ended(self, uid: str, now: float) -> None:
        self._unscored.discard(uid)
        if live := self._live.pop(uid, None):
            live.submission.ended = now
            self._coming.pop(live.namespace, None)

    def on_request(self, uid: str, startup: float, now: float) -> bool:
        """Whether a node is held for this worker."""
        if (live := self._live.get(uid)) is None:
            return False
        if now <= live.submission.time + _OPENING + 2 * startup:
            live.submission.workers += 1
            self._coming.pop(live.namespace, None)
        for hold in self.holds:
            its = (hold.namespace, hold.kind) == (live.namespace, live.submission.kind)
            # One that is overdue has no node to give.
            coming = hold.seen if now - hold.start < hold.tariff.longest_billed_wait else ()
            there = [name for name in hold.wanted if name in hold.ready or name in coming]
            if its and there and live.submission.time >= hold.start:
                placeholder = max(there, key=hold.ready.__contains__)
                hold.wanted.remove(placeholder)
                hold.taken.add(placeholder)
                if not hold.hit:
                    hold.hit, self.hits = True, self.hits + 1
                    self._unscored.add(uid)
                return True
        return False

    def on_ready(self, uid: str, sooner: float) -> None:
        """A stage's first worker on a held node is ready, so much sooner than is usual."""
        if uid in self._unscored:
            self._unscored.remove(uid)
            self.seconds_saved += max(sooner, 0)

    def review(self, terms: Terms, pods: Mapping[str, bool], now: float) -> float:
        """`pods` are the placeholders that exist, and whether each runs. Returns the worker-seconds
        of those that have ended."""
        self._spending = {h: cost for h, cost in self._spending.items() if h + _HOUR > now - _DAY}
        self._age_others(now)
        used = sum(self._follow(hold, terms, pods, now) for hold in self.holds)
        for hold in [h for h in self.holds if not h.placeholders and (h.hit or now >= h.end)]:
            self.holds.remove(hold)
            self.misses += bool(hold.seen) and not hold.hit
            self._coming.pop(hold.namespace, None)
        room = terms.room
        for hold in self.holds:
            del hold.wanted[max(room, 0) :]
            room -= len(hold.wanted)
        foreseen = self._foresee(terms, now)
        self.capped &= bool(foreseen or self.holds)
        for hold in foreseen:
            if hold.start <= now < hold.end:
                room -= self._open(hold, terms, room, now)
        return used

    def _age_others(self, now: float) -> None:
        """Their operator may have died, but their placeholders end by themselves."""
        for hold in list(self._holds_of_others):
            if now > hold.start + hold.longest + _DAY + _HOUR:
                self._holds_of_others.remove(hold)
            elif now > hold.start + hold.longest:
                hold.wanted.clear()

    def _follow(self, hold: Hold, terms: Terms, pods: Mapping[str, bool], now: float) -> float:
        hold.seen.update(name for name in hold.placeholders if name in pods)
        hold.ready = {name for name in hold.placeholders if pods.get(name)}
        over = terms.spec is None or now >= hold.end or self._is_over_cap(terms.spec)
        # One that has been displaced stays away.
        hold.wanted = [n for n in hold.wanted if not over and (n in pods or n not in hold.seen)]
        ended = [name for name in hold.placeholders if name not in pods and name not in hold.wanted]
        for name in ended:
            hold.placeholders.remove(name)
            cost, hour = hold.cost(name, now), now // _HOUR * _HOUR
            self._spending[hour] = self._spending.get(hour, 0.0) + cost
            self.cost += cost
            self.wasted += cost * (name not in hold.taken)
        return sum(hold.seconds(name, now) for name in ended)

    def _is_over_cap(self, spec: Prewarm) -> bool:
        """As when the cap has been lowered."""
        return self.committed > spec.max_cost_per_day + 1e-9

    @property
    def committed(self) -> float:
        holds = [*self.holds, *self._holds_of_others]
        return sum(self._spending.values()) + sum(hold.reserved for hold in holds)

    def _foresee(self, terms: Terms, now: float) -> list[Hold]:
        if (key := (terms.spec, terms.tariff, round(math.log1p(terms.startup), 1))) != self._terms:
            self._terms, self._coming = key, {}
        self._coming = {
            namespace: self._coming[namespace]
            if namespace in self._coming and all(now < h.end for h in self._coming[namespace])
            else self._worth_holding(namespace, terms, now)
            for namespace in self.memory.habits
        }
        return self._unheld()

    def _unheld(self) -> list[Hold]:
        held = {(hold.namespace, hold.kind) for hold in self.holds if not hold.hit}
        coming = (hold for holds in self._coming.values() for hold in holds)
        return [hold for hold in coming if (hold.namespace, hold.kind) not in held]

    def _worth_holding(self, namespace: str, terms: Terms, now: float) -> list[Hold]:
        if terms.spec is None:
            return []
        habits, found = self.memory.habits[namespace], []
        options = (
            windows.best(each, terms.startup, terms.tariff, terms.spec.worth, now)
            for each in windows.expectations(habits)
        )
        for _, start, end, kind, _ in windows.chosen(filter(None, options)):
            recent = [each.workers for each in habits.submissions if each.kind == kind][-_RECENT:]
            if (workers := statistics.median_low(recent)) and self.memory.kind(namespace, kind):
                found.append(Hold(namespace, str(kind), workers, start, end, terms.tariff))
        return found

    def _open(self, coming: Hold, terms: Terms, room: int, now: float) -> int:
        """Returns for how many nodes the pool had room, and the cap the money."""
        assert terms.spec is not None
        hold = Hold(coming.namespace, coming.kind, 0, math.floor(now), coming.end, terms.tariff)
        left, each = terms.spec.max_cost_per_day - self.committed, hold.tariff.cost(hold.longest)
        affordable = left / each if each else math.inf
        self.capped = affordable < coming.workers
        granted = terms.worker_seconds - sum(len(h.placeholders) * h.longest for h in self.holds)
        hold.workers = max(int(min(coming.workers, room, affordable, granted / hold.longest)), 0)
        if hold.workers:
            hold.fill(terms.pool)
            self.holds.append(hold)
            self._coming[coming.namespace].remove(coming)
        return hold.workers

    def status(self) -> PrewarmStatus:
        habits, kinds = self.memory.stored()
        first = min(self._unheld(), key=lambda hold: hold.start, default=None)
        return PrewarmStatus(
            hits=self.hits,
            misses=self.misses,
            seconds_saved=round(self.seconds_saved, 3),
            cost=self.cost,
            wasted=self.wasted,
            cost_last_day=self.committed,
            next=first.expected() if first else None,
            held=[hold.stored() for hold in self.holds],
            spending=[Spending(hour=units.rfc3339(h), cost=c) for h, c in self._spending.items()],
            habits=habits,
            kinds=kinds,
        )
