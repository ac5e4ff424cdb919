"""What follows when a plan has chosen a stage's level."""

import math

from stretto.api.urgency import NORMAL, URGENCIES
from stretto.core import workers
from stretto.core.planning.plan import Plan
from stretto.core.stage import Stage
from stretto.core.urgency import prospects, rights

_FIRST_STAY = 60.0


def apply(stage: Stage, plan: Plan, now: float) -> None:
    before, stage.level = stage.level, min(plan.level, rights.ceiling(stage))
    now_at, was_at = URGENCIES[stage.level], URGENCIES[before]
    if stage.level < before:
        stage.announce(
            now, "UrgencyLowered", f"Runs at {now_at}: {was_at} is no longer called for."
        )
    elif stage.level > before:
        # Two stages that each would do with less if the other did must not take turns for ever.
        stage.level_kept_until = now + _FIRST_STAY * 2 ** min(stage.times_raised, 20)
        stage.times_raised += 1
        why = "at a lower level it cannot count on meeting its deadline"
        why = "it has no deadline that would let it wait" if stage.deadline is None else why
        stage.announce(now, "UrgencyRaised", f"Runs at {now_at}: {why}.")


def review(stage: Stage, now: float) -> None:
    """A pod's priority cannot change, so one that waits with too low a one is asked for again."""
    if rights.ceiling(stage) == NORMAL or not stage.active:
        return
    for worker in list(stage.workers.values()):
        pool = stage.pools.get(worker.pool)
        if pool is None or (late_at := prospects.late_at(worker)) == math.inf:
            continue
        level = rights.on(stage, pool)
        if now < late_at:
            stage.replan_by(late_at)
        elif level > worker.level and rights.class_name(pool, level):
            workers.release(
                stage, worker, now, f"it waits, and is asked for as {URGENCIES[level]}."
            )
            stage.replan_by(now)
