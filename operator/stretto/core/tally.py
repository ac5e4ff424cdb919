"""Running totals, for people to watch. No decision rests on them.

A stage's are a fold over its journal and nothing else, so replaying a ledger gives them back. A
workflow outlives its steps' ledgers, and keeps its totals in its own.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from typing import Any, Final

from stretto.core.events import Failure
from stretto.core.journal import AttemptRecord, Decision, Record, Revocation, WorkerRecord

BOUNDS: Final = (0.1, 0.3, 1, 3, 10, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 28_800, 86_400)
"""In seconds. A member may take a moment or a day, and a worker may wait as long in a queue."""

# A member can speak for its worker, and could make up a new reason each time.
_REASONS: Final = frozenset(
    {"ExitCode", "MissingOutput", "CannotStart", "BadInput"}
    | {"OutOfMemory", "OutOfDisk", "Timeout", "StoreError", "WorkerCrashed"}
)


@dataclass(slots=True)
class Durations:
    counts: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))
    """How many were over one bound and up to the next; the last is for those over all."""
    total: float = 0.0

    def add(self, seconds: float) -> None:
        seconds = max(seconds, 0.0)
        self.counts[bisect_left(BOUNDS, seconds)] += 1
        self.total += seconds

    def copy(self) -> "Durations":
        return Durations(list(self.counts), self.total)


@dataclass(slots=True)
class PoolTally:
    runtimes: Durations = field(default_factory=Durations)
    """Of members' attempts that succeeded."""
    outcomes: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    # The rest is of workers that have ended.
    startups: Durations = field(default_factory=Durations)
    preemptions: int = 0
    idle_paid_seconds: float = 0.0


@dataclass(slots=True)
class Tally:
    pools: defaultdict[str, PoolTally] = field(default_factory=lambda: defaultdict(PoolTally))
    decisions: Counter[str] = field(default_factory=Counter)
    # The seconds for which attempts have held the slots of each worker that has not ended.
    _busy: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    # In a workflow: the same in the steps that it has left, each divided by its slots there.
    _used: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Tally":
        tally = cls()
        for record in records:
            tally.add(record)
        return tally

    @classmethod
    def unpack(cls, packed: dict[str, Any]) -> "Tally":
        tally = cls()
        for name, (runtimes, outcomes, failures, startups, *rest) in packed["pools"].items():
            tally.pools[name] = PoolTally(
                Durations(*runtimes),
                Counter(outcomes),
                Counter(failures),
                Durations(*startups),
                *rest,
            )
        tally.decisions.update(packed["decisions"])
        tally._busy |= packed["busy"]
        tally._used |= packed["used"]
        return tally

    def pack(self) -> dict[str, Any]:
        pools = {
            name: (
                *(astuple(pool.runtimes), dict(pool.outcomes), dict(pool.failures)),
                *(astuple(pool.startups), pool.preemptions, pool.idle_paid_seconds),
            )
            for name, pool in self.pools.items()
        }
        workers = {"busy": dict(self._busy), "used": dict(self._used)}
        return {"pools": pools, "decisions": dict(self.decisions), **workers}

    def add_of_step(self, record: Record) -> None:
        """A workflow has its own records of decisions, and of its workers' whole lives."""
        if isinstance(record, WorkerRecord):
            self._used[record.name] += self._busy.pop(record.name, 0.0) / max(record.slots, 1)
        elif not isinstance(record, Decision):
            self.add(record)

    def add(self, record: Record) -> None:
        if isinstance(record, AttemptRecord):
            self._add_attempt(record)
        elif isinstance(record, WorkerRecord):
            self._add_worker(record)
        elif isinstance(record, Revocation):
            self._add_failure(record.pool, record.failure)
        elif isinstance(record, Decision):
            self.decisions[record.reason] += 1

    def _add_attempt(self, record: AttemptRecord) -> None:
        seconds = record.end - record.start
        for worker in (record.worker, *record.mates):
            self._busy[worker] += seconds * record.slots
        if record.benchmark:
            return
        pool = self.pools[record.pool]
        pool.outcomes[record.outcome] += 1
        if record.outcome == "succeeded":
            pool.runtimes.add(seconds)
        self._add_failure(record.pool, record.failure)

    def _add_failure(self, pool: str, failure: Failure | None) -> None:
        if failure is not None:
            reason = failure.reason if failure.reason in _REASONS else "Other"
            self.pools[pool].failures[reason] += 1

    def _add_worker(self, record: WorkerRecord) -> None:
        pool, busy = self.pools[record.pool], self._busy.pop(record.name, 0.0)
        used = self._used.pop(record.name, 0.0) + busy / max(record.slots, 1)
        if record.ready is None or record.ended is None:
            return
        pool.startups.add(record.ready - record.requested)
        pool.preemptions += record.lost
        if record.cost > 0:
            pool.idle_paid_seconds += max(record.ended - record.ready - used, 0.0)
