"""An attempt's life: started, and ended. The first success of a member is its winner."""

from collections.abc import Container

from stretto.core import checkpoints, gangs, grants, publishing, results
from stretto.core.events import (
    AttemptEnded,
    AttemptId,
    AttemptProgressed,
    Failure,
    Findings,
    Outcome,
    WorkerConnected,
)
from stretto.core.instructions import Acknowledge, CancelAttempt, StartAttempt
from stretto.core.journal import AttemptRecord
from stretto.core.members import State
from stretto.core.stage import Stage, Winner
from stretto.core.tuning import choosing
from stretto.core.worker import Attempt, Seat, Worker

_FAILURES_ANNOUNCED = 3
# The ledger lives in etcd. Summaries beyond this many bytes are left to the store.
_SUMMARIES_KEPT = 4 * 2**20
_NO_FINDINGS = Findings()


def start(
    stage: Stage, worker: Worker, member: int, now: float, seat: Seat, *, benchmark: bool
) -> Attempt:
    key = next_key(stage, worker, member, benchmark=benchmark)
    attempt = Attempt(now, 0.0 if benchmark else checkpoints.credit(stage, member, worker.pool))
    attempt.choice, attempt.fraction = seat.choice, seat.fraction
    if seat.choice and not benchmark:
        attempt.choice = choosing.for_retry(stage, worker.pool, seat.choice, member)
    if seat.mates:
        attempt.mates = tuple(mate.name for mate in seat.mates)
        for mate in seat.mates:
            grants.extend(stage, mate, min(worker.grant_end(now), mate.lease.end), now)
    occupy(stage, worker, key, attempt)
    terms = checkpoints.interval(stage, worker.pool), attempt.choice, seat.fraction, attempt.mates
    stage.out.append(StartAttempt(stage.uid, worker.name, key, *terms))
    return attempt


def next_key(stage: Stage, worker: Worker, member: int, *, benchmark: bool) -> AttemptId:
    counter = stage.benchmarks_started if benchmark else stage.members.attempts
    key = AttemptId(member, counter[member], benchmark)
    while key in worker.inventory:
        key = key._replace(attempt=key.attempt + 1)
    return key


def occupy(stage: Stage, worker: Worker, key: AttemptId, attempt: Attempt) -> None:
    members, member = stage.members, key.member
    if key.benchmark:
        stage.benchmarks_started[member] = key.attempt + 1
        if attempt.fraction:
            stage.trials[worker.name, key], stage.tuner.member = None, member
        else:
            stage.uses[worker.pool].benchmarked.add(member)
    else:
        if members.state(member) is State.RUNNING:
            stage.doubled.add(member)
        members.attempts[member] = max(members.attempts[member], key.attempt + 1)
        members.set(member, State.RUNNING)
    worker.running[key] = attempt
    gangs.join(stage, worker, key, attempt)
    stage.running += 1
    stage.revision += 1


def _vacate(stage: Stage, worker: Worker, key: AttemptId, now: float, *, broken: bool) -> Attempt:
    attempt = worker.running.pop(key)
    stage.running -= 1
    if attempt.fraction:
        del stage.trials[worker.name, key]
        stage.wake_by(now)
    gangs.disband(stage, attempt, now, broken=broken)
    return attempt


def rival(stage: Stage, key: AttemptId) -> tuple[Worker, AttemptId] | None:
    """The member's other attempt that runs."""
    if key.benchmark or key.member not in stage.doubled:
        return None
    return next(
        (worker, other)
        for worker in stage.workers.values()
        for other in worker.running
        if other.member == key.member and other != key and not other.benchmark
    )


def end(
    stage: Stage,
    worker: Worker,
    attempt: AttemptId,
    now: float,
    outcome: Outcome,
    failure: Failure | None = None,
    report: AttemptEnded | None = None,
    *,
    overtaken: bool = False,
) -> None:
    """`report` is what its worker said of it, if anything."""
    if outcome == "succeeded" and (loser := rival(stage, attempt)):
        overtake(stage, *loser, now)
    if worker.running[attempt].mates and not overtaken:
        outcome, failure = gangs.judged(stage, worker, attempt, outcome, failure)
    ran = _vacate(stage, worker, attempt, now, broken=outcome in ("lost", "cancelled"))
    if report is None:
        await_stop(stage, worker, attempt)
    goes_on = not attempt.benchmark and attempt.member in stage.doubled
    if failure is not None:
        failure = failure._replace(message=results.shortened(failure.message))
    began = min(ran.start, now) if report is None else now - report.seconds
    findings = _NO_FINDINGS if report is None else report.findings
    credit = (ran.credit or None) if report is None else (ran.credit if report.resumed else None)
    if report is not None and report.saved is not None:
        ran.saved = (credit or 0) + min(report.saved, report.seconds)
    final = not (attempt.benchmark or goes_on) and results.is_final(stage, attempt.member, failure)
    counts = outcome == "succeeded" and not attempt.benchmark
    dropped = counts and stage.summary_bytes + len(findings.summary or "") > _SUMMARIES_KEPT
    if dropped or not (counts or (ran.fraction and outcome == "succeeded")):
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
        credit=credit,
        saved=ran.saved,
        overtaken=overtaken,
        unseen=report is None and not worker.connected,
        choice=ran.choice,
        fraction=ran.fraction,
        mates=ran.mates,
        slots=min(ran.choice.cores / worker.cores, worker.slots) if ran.choice else 1,
    )
    stage.record(record)
    results.count_attempt(stage, record)
    if goes_on:
        stage.doubled.remove(attempt.member)
        stage.members.set(attempt.member, State.RUNNING)
    if counts:
        stage.unpublished[attempt.member] = Winner(attempt, worker.name, worker.pool)
    if failure is not None and not ran.fraction:
        _announce_failure(stage, attempt, failure, now)


def await_stop(stage: Stage, worker: Worker, attempt: AttemptId | int) -> None:
    """It holds its licence until its worker has stopped it, or is gone. A number is a slot's."""
    if stage.spec.max_running:
        stage.stopping.add((worker.name, attempt))


def stopped(stage: Stage, worker: Worker, but: Container[AttemptId | int] = ()) -> None:
    if stage.stopping:
        stage.stopping = {(w, key) for w, key in stage.stopping if w != worker.name or key in but}


def overtake(stage: Stage, worker: Worker, attempt: AttemptId, now: float) -> None:
    end(
        stage, worker, attempt, max(now, worker.running[attempt].start), "cancelled", overtaken=True
    )
    stage.out.append(CancelAttempt(stage.uid, worker.name, attempt, overtaken=True))
    worker.overtaken.add(attempt)
    if worker.usable:
        stage.idle[worker.name] = worker
    stage.wake_by(now)


def on_attempt_ended(stage: Stage, worker: Worker, event: AttemptEnded) -> None:
    attempt, time = event.attempt, event.time - event.ago
    worker.overtaken.discard(attempt)
    if (worker.name, attempt) in stage.stopping:
        stage.stopping.remove((worker.name, attempt))
        stage.wake_by(event.time)
    if attempt in worker.running or adopt(stage, worker, attempt, time - event.seconds):
        failure = (event.failure or Failure("ExitCode")) if event.outcome == "failed" else None
        end(stage, worker, attempt, time, event.outcome, failure, event)
        use = stage.uses[worker.pool]
        # The first few results of a pool each change the picture; later ones only refine it.
        seen = len(use.benchmarks if attempt.benchmark else use.timings)
        if event.outcome == "succeeded" and seen in (1, 2, 4, 8):
            stage.replan_by(event.time)
            if seen <= 2 and not worker.tariff.free:
                worker.measured_at = event.time
    winner = stage.unpublished.get(attempt.member)
    if winner is not None and (winner.attempt, winner.author) == (attempt, worker.name):
        publishing.publish(stage, worker, attempt.member)
    else:
        stage.out.append(Acknowledge(stage.uid, worker.name, attempt))


def on_attempt_progressed(stage: Stage, worker: Worker, event: AttemptProgressed) -> None:
    attempt = worker.running.get(event.attempt)
    if attempt is not None and attempt.progress < event.progress <= 1:
        attempt.progress, attempt.progress_at = event.progress, event.time


def take_back(stage: Stage, worker: Worker, started: Container[AttemptId], now: float) -> None:
    """The worker's other attempts never began, and leave no trace."""
    members = stage.members
    for key in [each for each in worker.running if each not in started]:
        _vacate(stage, worker, key, now, broken=False)
        stage.revision += 1
        if key.benchmark:
            continue
        if members.attempts[key.member] == key.attempt + 1:
            members.attempts[key.member] = key.attempt
        if key.member in stage.doubled:
            stage.doubled.remove(key.member)
        else:
            members.set(key.member, State.WAITING)


def catch_up(stage: Stage, worker: Worker, event: WorkerConnected) -> None:
    """Agree with a worker on what it has done while one of the two was away."""
    reported = {attempt for attempt, _ in event.running} | {e.attempt for e in event.ended}
    worker.inventory = frozenset(reported)
    worker.overtaken &= reported
    take_back(stage, worker, reported, event.time)
    if stage.stopping:
        stopped(stage, worker, but=reported)
        stage.wake_by(event.time)
    for ended in sorted(event.ended, key=lambda e: e.attempt):
        on_attempt_ended(stage, worker, ended)
    for attempt, elapsed in event.running:
        # Which other workers it has ranks on is not known.
        alone = gangs.widest(stage, worker.pool) == 1
        if attempt not in worker.running and not (
            alone and adopt(stage, worker, attempt, event.time - elapsed)
        ):
            disown(stage, worker, attempt)


def disown(stage: Stage, worker: Worker, attempt: AttemptId) -> None:
    overtaken = _has_winner(stage, attempt.member) and not attempt.benchmark
    stage.out.append(CancelAttempt(stage.uid, worker.name, attempt, overtaken=overtaken))
    await_stop(stage, worker, attempt)


def _has_winner(stage: Stage, member: int) -> bool:
    won = State.PUBLISHING, State.SUCCEEDED
    return 0 <= member < stage.members.size and stage.members.state(member) in won


def adopt(stage: Stage, worker: Worker, attempt: AttemptId, since: float) -> bool:
    """Take up an attempt that was sent ahead, or too shortly before a restart for the ledger."""
    members, member = stage.members, attempt.member
    if attempt.benchmark or worker.released is not None or not 0 <= member < members.size:
        return False
    fresh = 0 <= attempt.attempt - members.attempts[member] < 1000
    # The ledger may show an earlier attempt still running. It has ended, or this is its rival.
    open_to = State.WAITING, State.DELAYED, State.RUNNING
    if not fresh or members.state(member) not in open_to or member in stage.doubled:
        return False
    occupy(stage, worker, attempt, Attempt(since, checkpoints.credit(stage, member, worker.pool)))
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
