"""How often the costly passes are made, so that they take a fixed share of the operator's time.

A small stage among few others is never held back.
"""

import math

from stretto.core import views
from stretto.core.billing import Tariff
from stretto.core.planning.plan import Plan
from stretto.core.stage import Stage
from stretto.core.urgency import rights

# Plans are made no closer together than this, however much happens.
_PLAN_SPACING = 0.2
# Each of these is about ten times what the pass takes for one worker, or for one member.
_PLAN_FOR_WORKER, _PLAN_FOR_MEMBER, _SWEEP_FOR_WORKER = 2e-3, 2e-6, 2e-4
_FEW_WORKERS = 100
# Plans that only bring forecasts up to date: the seconds between two of them, over all stages.
_ROUTINE_SPACING, _LONGEST_ROUTINE = 0.5, 600.0
FEW_STAGES = 8
# The seconds between two looks at the statuses of stages in which nothing happens, over them all.
_QUIET_SPACING = 0.2
_WRITE_SPACING, _WRITE_FOR_WORKER = 0.1, 1e-3
_LIST_SPACING, _LIST_FOR_OBJECT, _LONGEST_LIST = 30.0, 0.25, 120.0
_COLLECTION_FOR_POD, _LONGEST_COLLECTION = 0.1, 120.0


def next_plan(stage: Stage) -> float:
    size = _PLAN_FOR_WORKER * len(stage.workers) + _PLAN_FOR_MEMBER * stage.members.size
    return stage.planned_at + max(size, _PLAN_SPACING)


def next_sweep(stage: Stage) -> float:
    """A sweep looks at every worker, and each of them asks for one as it comes and as it goes."""
    if len(stage.workers) <= _FEW_WORKERS:
        return -math.inf
    return stage.swept_at + _SWEEP_FOR_WORKER * len(stage.workers)


def write_seconds(workers: int) -> float:
    """Between writes of a ledger. Its head holds every worker, and none is answered meanwhile."""
    return max(_WRITE_SPACING, _WRITE_FOR_WORKER * workers)


def list_seconds(objects: int) -> float:
    """Between lists of everything, which only make up for what a watch has missed."""
    return min(max(_LIST_SPACING, _LIST_FOR_OBJECT * objects), _LONGEST_LIST)


def collection_seconds(pods: int) -> float:
    """Between full collections of garbage, each of which stops all else for 0.1 ms a pod."""
    return min(_COLLECTION_FOR_POD * pods, _LONGEST_COLLECTION)


def quiet_seconds(stages: int, deadline: float | None, looked_at: float, now: float) -> float:
    """Until a status is looked at unasked: time alone adds to the cost, and passes the deadline."""
    seconds = _QUIET_SPACING * stages
    return seconds if deadline is None or deadline < looked_at else min(seconds, deadline - now)


def review_at(stage: Stage, plan: Plan, stages: int) -> float:
    if stages <= FEW_STAGES or not _has_no_choice(stage, plan):
        return plan.review_at
    pause = min(_ROUTINE_SPACING * (stages - FEW_STAGES), _LONGEST_ROUTINE)
    if stage.deadline is not None and stage.deadline > plan.made:
        pause = min(pause, (stage.deadline - plan.made) / 4)
    return max(plan.review_at, plan.made + pause)


def _has_no_choice(stage: Stage, plan: Plan) -> bool:
    """Whether time alone cannot change what it does. Room on a pool, or a result, has it replan."""
    if rights.ceiling(stage) or stage.spec.tuning or stage.bench is not None:
        return False
    names = views.usable_pools(stage)
    if not (stage.workers or any(stage.uses[name].offered for name in names)):
        return True
    free = [name for name in names if Tariff.of(stage.pools[name].resource.spec).free]
    may_rent = views.may_rent(stage) and len(free) < len(names)
    # A pool that is slow to deliver is given up for another.
    may_switch = len(free) > 1 and any(w.ready is None for w in stage.workers.values())
    return not (plan.paces or may_rent or may_switch or stage.spec.benchmark)
