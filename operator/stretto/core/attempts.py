"""An attempt's life: started, ended, and published exactly once."""

from stretto.core import results
from stretto.core.events import (
    AttemptEnded,
    AttemptId,
    AttemptProgressed,
    Failure,
    Findings,
    Outcome,
    PublishEnded,
    WorkerConnected,
)
from stretto.core.instructions import Acknowledge, CancelAttempt, Publish, StartAttempt
from stretto.core.journal import AttemptRecord, Revocation
from stretto.core.members import State
from stretto.core.stage import Stage, Winner
from stretto.core.worker import Attempt, Worker

_MESSAGE_KEPT = 1000
_FAILURES_ANNOUNCED = 3
# The ledger lives in etcd. Summaries beyond this many bytes are left to the store.
_SUMMARIES_KEPT = 4 * 2**20
_NO_FINDINGS = Findings()


def start(stage: Stage, worker: Worker, member: int, now: float, *, benchmark: bool) -> None:
    counter = stage.benchmarks_started if benchmark else stage.members.attempts
    attempt = AttemptId(member, counter[member], benchmark)
    occupy(stage, worker, attempt, now)
    stage.out.append(StartAttempt(stage.uid, worker.name, attempt))


def occupy(stage: Stage, worker: Worker, attempt: AttemptId, since: float) -> None:
    if attempt.benchmark:
        stage.benchmarks_started[attempt.member] = attempt.attempt + 1
        stage.uses[worker.pool].benchmarked.add(attempt.member)
    else:
        stage.members.attempts[attempt.member] = attempt.attempt + 1
        stage.members.set(attempt.member, State.RUNNING)
    worker.running[attempt] = Attempt(since)
    stage.running += 1
    stage.revision += 1


def end(
    stage: Stage,
    worker: Worker,
    attempt: AttemptId,
    now: float,
    outcome: Outcome,
    failure: Failure | None = None,
    seconds: float | None = None,
    findings: Findings = _NO_FINDINGS,
) -> None:
    began = worker.running.pop(attempt).start
    stage.running -= 1
    if failure is not None:
        failure = failure._replace(message=_shorten(failure.message))
    began = min(began, now) if seconds is None else now - seconds
    final = not attempt.benchmark and results.is_final(stage, attempt.member, failure)
    counts = outcome == "succeeded" and not attempt.benchmark
    dropped = counts and stage.summary_bytes + len(findings.summary or "") > _SUMMARIES_KEPT
    if dropped or not counts:
        findings = findings._replace(summary=None)
    pool = stage.pools.get(worker.pool)
    record = AttemptRecord(
        *attempt,
        worker.name,
        worker.pool,
        began,
        now,
        outcome,
        failure,
        final,
        **findings._asdict(),
        summary_dropped=dropped,
        speed=pool.signals.speed_between(began, now) if pool else None,
    )
    stage.record(record)
    results.count_attempt(stage, record)
    if counts:
        stage.unpublished[attempt.member] = Winner(attempt, worker.name, worker.pool)
    if failure is not None:
        _announce_failure(stage, attempt, failure, now)


def on_attempt_ended(stage: Stage, worker: Worker, event: AttemptEnded) -> None:
    attempt, time = event.attempt, event.time - event.ago
    if attempt in worker.running or _adopt(stage, worker, attempt, time - event.seconds):
        failure = (event.failure or Failure("ExitCode")) if event.outcome == "failed" else None
        end(stage, worker, attempt, time, event.outcome, failure, event.seconds, event.findings)
        use = stage.uses[worker.pool]
        # The first few results of a pool each change the picture; later ones only refine it.
        seen = len(use.benchmarks if attempt.benchmark else use.timings)
        if event.outcome == "succeeded" and seen in (1, 2, 4, 8):
            stage.replan_by(event.time)
            if seen <= 2 and not worker.tariff.free:
                worker.measured_at = event.time
    winner = stage.unpublished.get(attempt.member)
    if winner is not None and (winner.attempt, winner.author) == (attempt, worker.name):
        publish(stage, worker, attempt.member)
    else:
        stage.out.append(Acknowledge(stage.uid, worker.name, attempt))


def on_attempt_progressed(stage: Stage, worker: Worker, event: AttemptProgressed) -> None:
    attempt = worker.running.get(event.attempt)
    if attempt is not None and attempt.progress < event.progress <= 1:
        attempt.progress, attempt.progress_at = event.progress, event.time


def publish(stage: Stage, worker: Worker, member: int) -> None:
    stage.orphans.discard(member)
    if not worker.usable:
        stage.orphans.add(member)
        return
    winner = stage.unpublished[member]
    worker.publishing.add(member)
    stage.out.append(Publish(stage.uid, worker.name, winner.attempt, winner.author))


def publish_orphans(stage: Stage, worker: Worker) -> None:
    if worker.usable:
        for member in sorted(stage.orphans):
            publish(stage, worker, member)


def on_publish_ended(stage: Stage, worker: Worker, event: PublishEnded) -> None:
    if event.member not in worker.publishing:
        return
    worker.publishing.remove(event.member)
    stage.orphans.discard(event.member)
    winner = stage.unpublished.pop(event.member, None)
    if winner is None:
        return
    stage.revision += 1
    if event.result == "published":
        stage.members.set(event.member, State.SUCCEEDED)
        return
    # Even outputs that are merely gone cost a retry, or a store that keeps none would loop.
    message = event.message or "Its outputs were gone from the store before they were published."
    failure = Failure("StoreError", None, _shorten(message))
    final = results.is_final(stage, event.member, failure)
    record = Revocation(event.member, winner.pool, failure, final)
    stage.record(record)
    results.count_revocation(stage, record)


def orphan_publications(stage: Stage, worker: Worker) -> None:
    """Outputs are staged in the store, so any other worker can publish them."""
    stage.orphans |= worker.publishing & stage.unpublished.keys()
    worker.publishing.clear()


def catch_up(stage: Stage, worker: Worker, event: WorkerConnected) -> None:
    """Agree with a worker on what it has done while one of the two was away."""
    reported = {attempt for attempt, _ in event.running} | {e.attempt for e in event.ended}
    for attempt in [a for a in worker.running if a not in reported]:
        # The order to start it never arrived.
        del worker.running[attempt]
        stage.running -= 1
        if not attempt.benchmark:
            stage.members.attempts[attempt.member] = attempt.attempt
            stage.members.set(attempt.member, State.WAITING)
    for ended in sorted(event.ended, key=lambda e: e.attempt):
        on_attempt_ended(stage, worker, ended)
    for attempt, elapsed in event.running:
        if attempt not in worker.running and not _adopt(
            stage, worker, attempt, event.time - elapsed
        ):
            stage.out.append(CancelAttempt(stage.uid, worker.name, attempt))


def _adopt(stage: Stage, worker: Worker, attempt: AttemptId, since: float) -> bool:
    """Take up an attempt that was started too shortly before a restart to be in the ledger."""
    members, member = stage.members, attempt.member
    if attempt.benchmark or worker.released is not None or not 0 <= member < members.size:
        return False
    fresh = 0 <= attempt.attempt - members.attempts[member] < 1000
    if not fresh or members.state(member) not in (State.WAITING, State.DELAYED):
        return False
    occupy(stage, worker, attempt, since)
    return True


def _announce_failure(stage: Stage, attempt: AttemptId, failure: Failure, now: float) -> None:
    if attempt.benchmark:
        if stage.benchmarks_failed == 1:
            message = (
                f"A benchmark failed with {failure.reason}: {failure.message} "
                "The first members will measure the pools instead."
            )
            stage.announce(now, "BenchmarkFailed", message, warning=True)
        stage.replan_by(now)
    elif (
        stage.members.state(attempt.member) is State.FAILED
        and stage.members.count(State.FAILED) <= _FAILURES_ANNOUNCED
    ):
        message = f"No retry is left: {results.describe(stage.failures[-1])}"
        stage.announce(now, "MemberFailed", message, warning=True)


def _shorten(message: str) -> str:
    """Keep the start, which names the cause, and the end, which is the last of stderr."""
    if len(message) <= _MESSAGE_KEPT:
        return message
    head = _MESSAGE_KEPT // 5
    return f"{message[:head]} … {message[head - _MESSAGE_KEPT :]}"
