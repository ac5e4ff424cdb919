"""How many of the members that need not run there is time and money for."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stretto.core.planning.plan import Plan
from stretto.core.planning.snapshot import Snapshot

# The count is found to this share, and a probability is short only if it is so by this much.
_PRECISION, _SLACK = 0.03, 0.02
# Those that are kept must all finish, so the rest of the budget is not planned to the last cent.
_SPENDABLE = 0.9
_OUT_OF_MEANS = {"BudgetExhausted", "BudgetTooSmall", "AllocationExhausted"}


def trimmed(snapshot: Snapshot, make: Callable[[Snapshot], Plan]) -> Plan:
    optional = snapshot.optional

    def with_only(count: int) -> Plan:
        waiting = np.union1d(snapshot.waiting, optional[:count])
        return replace(make(replace(snapshot, waiting=waiting)), kept=snapshot.certain + count)

    if snapshot.deadline is not None and snapshot.time >= snapshot.deadline:
        return with_only(0)
    whole = with_only(len(optional))
    if not _out_of_means(whole) and (whole.outlook is None or not whole.paces):
        # Nothing is known yet, or no worker is to be had for now.
        return whole
    if _holds(whole, snapshot, snapshot.confidence - _SLACK, 1.0):
        return whole
    best = with_only(0)
    # A straggler that may be late in any case is no reason to leave the other workers idle.
    chance = best.outlook.probability if best.outlook else None
    confidence = min(snapshot.confidence, max(1.0 if chance is None else chance - _SLACK, 0.5))
    most, too_many = 0, len(optional)
    while too_many - most > max(_PRECISION * too_many, 1):
        count = (most + too_many) // 2
        if _holds(plan := with_only(count), snapshot, confidence, _SPENDABLE):
            most, best = count, plan
        else:
            too_many = count
    return replace(best, review_at=min(best.review_at, whole.review_at))


def _out_of_means(plan: Plan) -> bool:
    return plan.obstacle is not None and plan.obstacle.reason in _OUT_OF_MEANS


def _holds(plan: Plan, snapshot: Snapshot, confidence: float, spendable: float) -> bool:
    if (outlook := plan.outlook) is None or _out_of_means(plan):
        return False
    in_time = outlook.probability is None or outlook.probability >= confidence
    return in_time and outlook.cost - snapshot.spent <= spendable * snapshot.budget_left + 1e-9
