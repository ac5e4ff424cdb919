"""Holds a worker to what an agent could have said. A member can read the token and speak for it.

A lie about its own stage's members is believed. What could grow a ledger without end, or spoil a
pool's status, is not.
"""

from dataclasses import replace
from typing import Final, NoReturn

from stretto.core.events import AttemptId
from stretto.core.stage import Stage
from stretto.core.worker import Worker
from stretto.dispatch import protocol
from stretto.dispatch.pace import Pace
from stretto.dispatch.protocol import Ended, Failure, Inventory, Progress, Published, Report
from stretto.dispatch.wire import ProtocolError

# As long as the agent's own.
_LONGEST_MESSAGE: Final = 2000
# The operator's clock may have been set back.
_CLOCK_SLACK: Final = 3600.0
# A lead gives up an attempt for each mate that it loses, so it is forgiven one this often.
_MATE_SECONDS: Final = 30.0


class Conduct:
    """Its checks raise ProtocolError, and the worker is then barred for good."""

    def __init__(self, worker: Worker) -> None:
        self.pace = Pace()
        self.offence: str | None = None
        self.started: dict[protocol.AttemptId, bool] = {}
        """What the operator told it to start, and whether it has told it to cancel each."""
        self.turn(worker)

    def turn(self, worker: Worker) -> None:
        """It has been given to a stage, or to another step."""
        # An agent holds an attempt or two for each slot, and a few that it is told to cancel. An
        # edit may have lowered its slots since those started, but never its cores.
        self._most = 4 * max(worker.slots, int(worker.cpu) // worker.cores) + 16
        self._given_up = self._given_up_at = 0.0

    def inventory(self, stage: Stage, worker: Worker, given: Inventory, now: float) -> Inventory:
        if len(given.running) > self._most:
            self._bar("it claims to run more attempts than it has slots for")
        running = (
            replace(each, elapsed=min(each.elapsed, _age(worker, now))) for each in given.running
        )
        ended = (self._ended(stage, worker, each, now) for each in given.ended)
        return Inventory(tuple(running), tuple(ended), leaving=given.leaving, queues=given.queues)

    def report(self, stage: Stage, worker: Worker, report: Report, now: float) -> Report:
        match report:
            case Ended():
                return self._ended(stage, worker, report, now)
            case Progress(readings, saves, leaving, trouble, returned):
                for attempt in returned:
                    self.started.pop(attempt, None)
                if max(len(readings), len(saves), len(leaving or ()), len(returned)) > self._most:
                    self._bar("it tells of more attempts' progress than it has slots for")
                plain = (replace(s, trouble=s.trouble and _plain(s.trouble)[:500]) for s in saves)
                return replace(
                    report, saves=tuple(plain), store_trouble=trouble and _plain(trouble)
                )
            case Published(message=message) if message:
                return replace(report, message=_plain(message))
        return report

    def _ended(self, stage: Stage, worker: Worker, ended: Ended, now: float) -> Ended:
        attempt, failure, age = ended.attempt, ended.failure, _age(worker, now)
        if attempt.member >= stage.members.size:
            self._bar("it tells of a member that the stage does not have")
        # Such an end costs no retry, so it could be repeated for ever. An agent gives an attempt up
        # only as it leaves, when it is told to, or when it loses a mate.
        free = ended.outcome in ("lost", "cancelled") or (
            failure and failure.reason == "WorkerError"
        )
        if not self.started.pop(attempt, False) and free:
            if worker.gang is not None:
                forgiven = (now - self._given_up_at) / _MATE_SECONDS
                self._given_up, self._given_up_at = max(self._given_up - forgiven, 0), now
            self._given_up += (
                AttemptId(attempt.member, attempt.attempt, attempt.benchmark) in worker.running
                or attempt.attempt >= stage.members.attempts[attempt.member]
            )
            if self._given_up > self._most:
                self._bar("it gives up one attempt after another")
        if not (failure or ended.summary_error or max(ended.seconds, ended.ago) > age):
            return ended
        return replace(
            ended,
            seconds=min(ended.seconds, age),
            ago=min(ended.ago, age),
            failure=failure
            and Failure(_plain(failure.reason), failure.exit_code, _plain(failure.message)),
            summary_error=ended.summary_error and _plain(ended.summary_error),
        )

    def _bar(self, offence: str) -> NoReturn:
        self.offence = offence
        raise ProtocolError(offence)


def _age(worker: Worker, now: float) -> float:
    return max(now - worker.requested, 0) + _CLOCK_SLACK


def _plain(text: str) -> str:
    # JSON can hold half of a surrogate pair, and a status cannot.
    return text[:_LONGEST_MESSAGE].encode(errors="replace").decode()
