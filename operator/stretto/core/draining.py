"""A worker whose end is known in advance stops its members in time for their checkpoints."""

import math
from collections.abc import Iterator
from dataclasses import replace

from stretto.api import units
from stretto.core import grants
from stretto.core.events import AttemptEnded, AttemptId, Failure
from stretto.core.instructions import CancelAttempt
from stretto.core.stage import Stage
from stretto.core.worker import Drain, Worker

LIFETIME = "maxWorkerLifetime is reached."
BUDGET = "the budget or the allocation has run out."
PREEMPTED = "a Critical stage needs it."

_LEAST_NOTICE, _MOST_NOTICE = 10.0, 120.0
# The share of a worker's life that may go on notice: when members are known to save, and when
# they may yet turn out to do so on SIGTERM.
_SHARE = {True: 0.2, False: 0.02}
# A program may write checkpoints and never read them.
_MOST_LIFETIMES = 100


def consider(stage: Stage, worker: Worker, now: float) -> None:
    if not (worker.running and worker.usable and stage.spec.store) or stage.ending is not None:
        return
    if worker.drain and worker.drain.by < math.inf:
        return
    assert worker.ready is not None
    notice = _notice(stage)
    if stage.spec.suspend and stage.saves:
        _begin(stage, worker, Drain(now + notice, None), now)
        return
    for drain in _ends(stage, worker, now):
        begin = drain.by - min(notice, _SHARE[stage.saves] * (drain.by - worker.ready))
        if now < begin:
            stage.wake_by(begin)
        elif now < drain.by:
            _begin(stage, worker, drain, now)
            return


def _notice(stage: Stage) -> float:
    return min(_LEAST_NOTICE + 4 * stage.save_seconds, _MOST_NOTICE)


def worthwhile(stage: Stage, worker: Worker) -> float:
    """The least time in which a member that cannot finish still gets somewhere."""
    return min(4 * _notice(stage), (worker.lifetime or math.inf) / 2)


def _ends(stage: Stage, worker: Worker, now: float) -> Iterator[Drain]:
    if worker.lifetime is not None:
        yield Drain(worker.expires, LIFETIME)
    if worker.granted is not None and stage.saves:
        yield Drain(grants.reach(stage, worker, now) - grants.SHUTDOWN, BUDGET)


def _begin(stage: Stage, worker: Worker, drain: Drain, now: float) -> None:
    worker.drain = drain
    grants.extend(stage, worker, drain.by + grants.SHUTDOWN, now)
    for key in worker.running:
        stage.out.append(CancelAttempt(stage.uid, worker.name, key, drain.by - now))


def give_way(stage: Stage, worker: Worker, now: float, notice: float) -> None:
    """It is released when its members have stopped, and at the latest after the notice."""
    worker.yield_by = now + notice * bool(worker.usable)
    if worker.drain is None or worker.drain.by > worker.yield_by:
        _begin(stage, worker, Drain(worker.yield_by, PREEMPTED), now)
    stage.wake_by(now)


def under_way(stage: Stage, worker: Worker, now: float) -> bool:
    if worker.drain is None or not worker.running or not now < worker.drain.by < math.inf:
        return False
    stage.wake_by(worker.drain.by)
    return True


def outlived(worker: Worker, key: AttemptId, *, saved: bool) -> Failure | None:
    """For an attempt that had nearly a whole lifetime, if trying again would get nowhere."""
    assert worker.lifetime is not None
    attempt = worker.running[key]
    advancing = (saved or attempt.saved is not None) and key.attempt < _MOST_LIFETIMES
    if advancing or worker.expires - attempt.start < 0.9 * worker.lifetime:
        return None
    message = (
        f"It needs longer than the maxWorkerLifetime of {worker.pool}, "
        f"{units.span(worker.lifetime)}. Use a pool whose workers live longer, or have it save "
        "its state in STRETTO_CHECKPOINT and go on from there."
    )
    return Failure("Timeout", None, message)


def judged(worker: Worker, event: AttemptEnded) -> AttemptEnded:
    expiring = worker.drain is not None and worker.drain.why == LIFETIME
    if expiring and event.outcome == "cancelled" and event.attempt in worker.running:
        failure = outlived(worker, event.attempt, saved=event.saved is not None)
        return replace(event, outcome="failed", failure=failure) if failure else event
    return event
