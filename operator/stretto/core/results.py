"""What an ended attempt means for its member. Recovery replays the journal through this too."""

from collections.abc import Iterable

from stretto.api.status import MemberFailure
from stretto.core import checkpoints, retries
from stretto.core.events import AttemptId, Failure
from stretto.core.journal import AttemptRecord, LeftOut, Pardon, Record, Revocation
from stretto.core.members import State
from stretto.core.planning.plan import Ints
from stretto.core.planning.snapshot import Timing
from stretto.core.stage import Doubt, Stage

FAILURES_SHOWN = 10
# More are kept, as some may yet be pardoned.
_FAILURES_KEPT = 1000
_MEMBERS_PER_RECORD = 200
_MESSAGE_KEPT = 1000
_NOT_RETRIED = {"CannotStart", "BadInput"}


def count_attempt(stage: Stage, record: AttemptRecord) -> None:
    use, member = stage.uses[record.pool], record.member
    whole = record.outcome == "succeeded" and record.credit != 0
    start = record.start - (record.credit or 0)
    timing = Timing(member, start, record.end - start, whole, record.speed, record.choice)
    if record.benchmark:
        started = stage.benchmarks_started
        started[member] = max(started[member], record.attempt + 1)
        if record.fraction:
            stage.tuner.count_trial(record)
            return
        use.benchmarked.add(member)
        if record.outcome == "succeeded":
            use.benchmarks.append(timing)
        stage.benchmarks_failed += record.outcome == "failed"
        return
    if record.choice:
        stage.tuner.count_member(record)
    stage.members.attempts[member] = max(stage.members.attempts[member], record.attempt + 1)
    if record.outcome != "failed" and not (record.overtaken or record.unseen):
        use.timings.append(timing)
    if record.saved is not None:
        checkpoints.note(stage, AttemptId(member, record.attempt), record.pool, record.saved)
    _count_for_worker(stage, record)
    if record.outcome == "succeeded":
        stage.saved.pop(member, None)
        stage.summary_bytes += len(record.summary or "")
        stage.summaries = _with(stage.summaries, record)
        use.succeeded += 1
        use.setbacks = 0
        stage.members.set(member, State.PUBLISHING)
    else:
        _retry_or_fail(stage, record)


def _count_for_worker(stage: Stage, record: AttemptRecord) -> None:
    if record.outcome == "succeeded":
        stage.proven.add(record.worker)
        if doubt := stage.doubted.pop(record.worker, None):
            stage.sound_failures += len(doubt.failures)
    elif record.failure is None or record.failure.reason == "Timeout":
        return
    elif record.worker in stage.proven:
        stage.sound_failures += not stage.members.failures[record.member]
    else:
        doubt = stage.doubted.setdefault(record.worker, Doubt(record.pool))
        doubt.failures[record.member] += 1
        doubt.longest = max(doubt.longest, record.end - record.start)


def pardon(stage: Stage, worker: str, members: list[int]) -> None:
    for first in range(0, len(members), _MEMBERS_PER_RECORD):
        record = Pardon(worker, members[first : first + _MEMBERS_PER_RECORD])
        stage.record(record)
        count_pardon(stage, record)


def count_pardon(stage: Stage, record: Pardon) -> None:
    members, doubt = stage.members, stage.doubted.get(record.worker)
    if not record.members:
        stage.tuner.forgive(record.worker)
    for member in record.members:
        members.failures[member] = 0
        stage.tuner.failures.pop(member, None)
        stage.pardons[member] += 1
        if members.state(member) in (State.FAILED, State.DELAYED):
            members.set(member, State.WAITING)
        if doubt:
            del doubt.failures[member]
    stage.failures = [f for f in stage.failures if members.state(f.member) is State.FAILED]


def count_revocation(stage: Stage, record: Revocation) -> None:
    stage.uses[record.pool].succeeded -= 1
    stage.summaries = _with(stage.summaries, record)
    _retry_or_fail(stage, record)


def summaries(records: Iterable[Record]) -> dict[int, str] | None:
    """Of the members that succeeded; None if the ledger had no room for all."""
    found: dict[int, str] | None = {}
    for record in records:
        if isinstance(record, AttemptRecord | Revocation):
            found = _with(found, record)
    return found


def _with(
    found: dict[int, str] | None, record: AttemptRecord | Revocation
) -> dict[int, str] | None:
    if found is None:
        return None
    if isinstance(record, Revocation):
        found.pop(record.member, None)
    elif record.summary_dropped:
        return None
    elif record.outcome == "succeeded" and not record.benchmark:
        found[record.member] = record.summary or "{}"
    return found


def leave_out(stage: Stage, members: Ints) -> None:
    for first in range(0, len(members), _MEMBERS_PER_RECORD):
        stage.record(LeftOut(members[first : first + _MEMBERS_PER_RECORD].tolist()))
    if len(members):
        stage.members.leave_out(members.tolist())


def is_final(stage: Stage, member: int, failure: Failure | None) -> bool:
    """Whether the member has no retry left after this. A lost attempt has no failure of its own."""
    return failure is not None and (
        failure.reason in _NOT_RETRIED or stage.members.failures[member] >= stage.spec.retries
    )


def _retry_or_fail(stage: Stage, record: AttemptRecord | Revocation) -> None:
    member, failure = record.member, record.failure
    stage.members.failures[member] += failure is not None
    if failure is not None and record.final:
        stage.members.set(member, State.FAILED)
        if len(stage.failures) < _FAILURES_KEPT:
            stage.failures.append(MemberFailure(member=member, **failure._asdict()))
    elif failure is not None and isinstance(record, AttemptRecord):
        retries.put_back(stage, member, record.end)
    else:
        stage.members.set(member, State.WAITING)


def first_failure(stage: Stage) -> str:
    return f"First, {describe(stage.failures[0])}" if stage.failures else ""


def describe(failure: MemberFailure) -> str:
    code = f" {failure.exit_code}" if failure.reason == "ExitCode" and failure.exit_code else ""
    return f"member {failure.member} failed with {failure.reason}{code}: {failure.message}".strip()


def shortened(message: str) -> str:
    """Keep the start, which names the cause, and the end, which is the last of stderr."""
    if len(message) <= _MESSAGE_KEPT:
        return message
    head = _MESSAGE_KEPT // 5
    return f"{message[:head]} … {message[head - _MESSAGE_KEPT :]}"
