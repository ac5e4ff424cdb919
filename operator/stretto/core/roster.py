"""What a stage's ledger says of each member, for those who ask from outside."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Final, Literal, NamedTuple

from stretto.api.stage import EnsembleStage
from stretto.core import recovery
from stretto.core.design import Design
from stretto.core.events import Failure
from stretto.core.journal import AttemptRecord, Revocation
from stretto.core.ledger import Stored
from stretto.core.members import State
from stretto.core.stage import Stage

Word = Literal["waiting", "running", "succeeded", "failed", "skipped"]

_WORDS: Final[dict[State, Word]] = {
    State.WAITING: "waiting",
    State.DELAYED: "waiting",
    State.RUNNING: "running",
    State.PUBLISHING: "running",
    State.SUCCEEDED: "succeeded",
    State.FAILED: "failed",
    State.SKIPPED: "skipped",
}


class Running(NamedTuple):
    attempt: int
    worker: str
    pool: str
    start: float


class Row(NamedTuple):
    member: int
    state: Word
    # Those that have ended, in order. Benchmarks are not among them.
    attempts: Sequence[AttemptRecord]
    # Two while it has a rival, the earlier first.
    running: Sequence[Running]
    # The attempt whose outputs are published.
    winner: AttemptRecord | None
    # The last failure of a member that has not succeeded.
    failure: Failure | None


class Roster:
    """The ledger is replayed as a restarted operator would, so the two cannot disagree."""

    def __init__(self, resource: EnsembleStage, stored: Stored) -> None:
        self.design = Design(resource.spec.members, stored.table())
        self._attempts: dict[int, list[AttemptRecord]] = defaultdict(list)
        self._failures: dict[int, Failure] = {}
        records = list(stored.records())
        for record in records:
            if isinstance(record, AttemptRecord) and not record.benchmark:
                self._attempts[record.member].append(record)
            elif not isinstance(record, Revocation):
                continue
            if record.failure is not None:
                self._failures[record.member] = record.failure
        stage = Stage(resource, resource.metadata.uid, self.design, {}, stored.head["time"])
        recovery.restore(stage, stored, records, stored.head["time"])
        self._members = stage.members
        self._running: dict[int, list[Running]] = defaultdict(list)
        for worker in stage.workers.values():
            for key, attempt in worker.running.items():
                if not key.benchmark:
                    running = Running(key.attempt, worker.name, worker.pool, attempt.start)
                    self._running[key.member].append(running)

    def rows(self) -> Iterator[Row]:
        return map(self._row, self._members.chosen.tolist())

    def member(self, index: int) -> Row | None:
        members = self._members
        takes_part = 0 <= index < members.size and members.state(index) is not State.LEFT_OUT
        return self._row(index) if takes_part else None

    def _row(self, index: int) -> Row:
        state, attempts = _WORDS[self._members.state(index)], self._attempts.get(index, [])
        if state == "succeeded":
            if (winner := attempts[-1]).outcome != "succeeded":
                winner = next(each for each in reversed(attempts) if each.outcome == "succeeded")
            return Row(index, state, attempts, (), winner, None)
        running, failure = sorted(self._running.get(index, ())), self._failures.get(index)
        return Row(index, state, attempts, running, None, failure)
