"""Tells a node that fails every member from members that fail, and the other way round."""

from stretto.core import attempts, results, workers
from stretto.core.events import AttemptEnded, Failure, WorkerEnded
from stretto.core.planning.plan import Note
from stretto.core.stage import Stage
from stretto.core.worker import Worker

# A worker that has failed this many members more than sound ones have, and finished none, is bad.
_TOO_MANY = 3
# An attempt that has run this many times as long as its failures, and at least so many seconds,
# shows that members can run.
_OUTLASTED, _LEAST_SECONDS = 10, 2.0
# A member is given the benefit of the doubt this often: for a worker's failure, and for its crash.
_MOST_PARDONS = 3
_FREE_CRASHES = 3


def awaits_cause(stage: Stage, worker: Worker, event: AttemptEnded) -> bool:
    """An eviction for a full disk looks like any other notice, until the pod has ended.

    A member is not held up for that, unless it has been on a worker that ended so before.
    """
    if not (worker.leaving and event.outcome == "lost" and event.attempt in worker.running):
        return False
    worker.interrupted[event.attempt] = event
    return event.attempt.member in stage.suspects


def on_worker_ended(stage: Stage, worker: Worker, event: WorkerEnded) -> None:
    failure = event.failure or (_crashed_again(stage, worker, event) if event.crashed else None)
    if event.failure and worker.served is not None:
        stage.unblamed[worker.served] = event.failure
    present = worker.running.keys() | worker.interrupted.keys() | worker.overtaken
    # It may have gone on to any of these, and not lived to say so.
    present |= worker.ahead.keys()
    if failure is not None and len(present) == len(worker.running) == 1:
        # Only a member that had the worker to itself is surely to blame.
        attempts.end(stage, worker, next(iter(worker.running)), event.time, "failed", failure)
    elif failure is not None:
        stage.suspects.update(key.member for key in present)
    for key, report in worker.interrupted.items():
        if key in worker.running:
            attempts.end(stage, worker, key, report.time, "lost", report=report)
    workers.on_worker_ended(stage, worker, event)


def _crashed_again(stage: Stage, worker: Worker, event: WorkerEnded) -> Failure | None:
    members = [key.member for key in worker.running]
    stage.crashes.update(members + [key.member for key in worker.ahead])
    times = max((stage.crashes[member] for member in members), default=0)
    if times <= _FREE_CRASHES:
        return None
    message = (
        f"{times} workers have died while they ran it, with no cause from outside. The last time, "
        f"{event.message.rstrip('.')}. See that it signals no process but its own."
    )
    return Failure("WorkerCrashed", None, message)


def awaits_witness(stage: Stage, worker: Worker) -> bool:
    """Whether it must pause, or it could fail every member before any other worker is up."""
    doubt = stage.doubted.get(worker.name)
    if doubt is None or len(doubt.failures) < _TOO_MANY or stage.proven or stage.blocked:
        return False
    others = [w for w in stage.workers.values() if w is not worker and w.released is None]
    coming = any(stage.uses[other.pool].trouble is None for other in others)
    return coming and stage.active and all(other.ready is None for other in others)


def judge_workers(stage: Stage, now: float) -> None:
    if stage.ending is not None:
        return
    for name, doubt in list(stage.doubted.items()):
        if len(doubt.failures) < _TOO_MANY + stage.sound_failures:
            continue
        worker = stage.workers.get(name)
        if worker is not None and worker.running:
            continue
        sound = _failures_of_sound(stage, max(_OUTLASTED * doubt.longest, _LEAST_SECONDS), now)
        if sound is None:
            continue
        # One that has failed elsewhere too is no evidence.
        wronged = [
            member
            for member, times in doubt.failures.items()
            if stage.members.failures[member] <= times and stage.pardons[member] < _MOST_PARDONS
        ]
        if len(wronged) >= _TOO_MANY + sound:
            results.pardon(stage, name, wronged)
            _drop(stage, name, doubt.pool, len(wronged), now)


def _failures_of_sound(stage: Stage, outlasting: float, now: float) -> int | None:
    """How many failures there were on workers that can run members. None if none is known to."""
    if stage.proven:
        return stage.sound_failures
    found = []
    for worker in stage.workers.values():
        starts = [each.start for key, each in worker.running.items() if not key.benchmark]
        if starts and now < min(starts) + outlasting:
            stage.wake_by(min(starts) + outlasting)
        elif starts:
            doubt = stage.doubted.get(worker.name)
            found.append(len(doubt.failures) if doubt else 0)
    return max(found, default=None)


def _drop(stage: Stage, name: str, pool: str, members: int, now: float) -> None:
    worker = stage.workers.get(name)
    node = worker and worker.node
    message = (
        f"Worker {name}{f' on node {node}' if node else ''} failed {members} members and finished "
        "none, while others run them. It is dropped, and those members keep their retries."
    )
    if worker is not None:
        workers.release(stage, worker, now)
        if node and not any(w.node == node and w.running for w in stage.workers.values()):
            stage.shunned.add(node)
    paused = now < stage.uses[pool].avoid_until
    workers.avoid(stage, pool, now, Note("WorkerFailed", message))
    if paused:
        stage.announce(now, "WorkerFailed", message, warning=True)
    stage.wake_by(now)
