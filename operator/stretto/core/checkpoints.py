"""How often checkpoints are saved, and how much of a member's work is safe in them."""

import math

from stretto.api import units
from stretto.core.events import AttemptId, AttemptSaved
from stretto.core.planning.plan import Note
from stretto.core.planning.snapshot import Saved
from stretto.core.stage import Stage
from stretto.core.worker import Worker

_SHORTEST, _LONGEST = 10.0, 600.0
# Before any is lost, a worker is expected to live this long: a preemptible one, and any other.
_PRIOR_LIFE = {True: 2 * 3600.0, False: 24 * 3600.0}
# Copying may take one part in this many of the time.
_REST = 10


def interval(stage: Stage, pool_name: str) -> float:
    """Young's, which balances the time spent on copies against the work lost between two."""
    if stage.spec.checkpoint_interval:
        return units.seconds(stage.spec.checkpoint_interval)
    if (pool := stage.pools.get(pool_name)) is None:
        return _LONGEST
    lived = pool.worker_hours * 3600 + _PRIOR_LIFE[pool.resource.spec.preemptible]
    best = math.sqrt(2 * stage.save_seconds * lived / (pool.workers_lost + 1))
    return max(min(best, _LONGEST), _SHORTEST, _REST * stage.save_seconds)


def credit(stage: Stage, member: int, pool: str) -> float:
    """The seconds that the member's saved work would have taken on this pool."""
    if (saved := stage.saved.get(member)) is None:
        return 0.0
    here, there = stage.plan.paces.get(pool), stage.plan.paces.get(saved.pool)
    return saved.seconds * (here.likely / there.likely if here and there else 1.0)


def note(stage: Stage, attempt: AttemptId, pool: str, seconds: float) -> None:
    """An attempt that has outlived its rival takes over from it, as it does in the store."""
    known = stage.saved.get(attempt.member)
    if known is None or attempt.attempt >= known.attempt or seconds > known.seconds:
        stage.saved[attempt.member] = Saved(attempt.attempt, pool, seconds)
    stage.seen_saving = True


def on_attempt_saved(stage: Stage, worker: Worker, event: AttemptSaved) -> None:
    if (attempt := worker.running.get(event.attempt)) is None or event.attempt.benchmark:
        return
    if event.trouble is not None:
        message = (
            f"The checkpoint of member {event.attempt.member} cannot be saved: {event.trouble}. "
            "If its worker is lost, it goes back to the last that was."
        )
        stage.warn_once(event.time, Note("CheckpointFailed", message))
    if event.at is None:
        return
    if not stage.saves:
        stage.replan_by(event.time)
    attempt.saved = attempt.credit + min(event.at, max(event.time - attempt.start, 0.0))
    stage.save_seconds += (min(event.took, _LONGEST) - stage.save_seconds) / 2
    note(stage, event.attempt, worker.pool, attempt.saved)
