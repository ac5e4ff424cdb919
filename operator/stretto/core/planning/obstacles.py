"""Says what stands between a stage and its deadline or its end, and the best that can be done."""

import math

from stretto.api import units
from stretto.core.planning.plan import Note, Outlook
from stretto.core.planning.snapshot import Snapshot
from stretto.core.planning.steering import Course, even_market

_FAR = 1e9


def nothing_to_be_had(snapshot: Snapshot) -> Note | None:
    """Why a stage with no worker can get none."""
    pools = [pool for pool in snapshot.pools if pool.limit]
    priced = [pool.tariff for pool in pools if not pool.tariff.free and pool.allowance > 0]
    if priced and snapshot.budget is not None:
        least = min(t.cost(t.longest_billed_wait + t.first_grant) for t in priced)
        return Note(
            "BudgetExhausted",
            f"{units.money(snapshot.budget_left)} of the budget is left, and starting a worker "
            f"takes up to {units.money(least)}. Raise spec.budget; the stage then goes on.",
        )
    if spent := [pool.name for pool in pools if pool.allowance < math.inf]:
        return Note(
            "AllocationExhausted",
            f"The allocation of {', '.join(spent)} is used up. Have it raised, or allow another "
            "pool; the stage then goes on.",
        )
    return None


def obstacle(course: Course, outlook: Outlook | None) -> Note | None:
    beliefs, purchase = course.market.beliefs, course.schedule.purchase
    snapshot, now = beliefs.snapshot, beliefs.now
    at_risk = outlook is not None and (outlook.probability or 0) < snapshot.confidence
    at_risk = snapshot.deadline is not None and (outlook is None or at_risk)
    if not len(snapshot.waiting) or not (at_risk or purchase.shortfall):
        return None
    span = "" if outlook is None else units.span(outlook.finish - now)
    at_best = f"At best it ends in {'about' if beliefs.runtimes.firm else 'no less than'} {span}."
    if snapshot.budget is not None and (note := _budget(course, at_best if outlook else "")):
        return note
    if outlook is None:
        return nothing_to_be_had(snapshot) if not snapshot.workers else None
    if not course.strained or not at_risk or snapshot.deadline is None:
        return None
    return Note(
        "DeadlineUnreachable",
        f"The pools have no more that would help. {at_best} The deadline is in "
        f"{units.span(max(snapshot.deadline - now, 0))}: move it, or allow more workers.",
    )


def _budget(course: Course, at_best: str) -> Note | None:
    beliefs, purchase = course.market.beliefs, course.schedule.purchase
    snapshot = beliefs.snapshot
    for target, goal in ((snapshot.deadline, "Meeting the deadline"), (_FAR, "Finishing")):
        if target is None or target <= beliefs.now:
            continue
        market = even_market(beliefs, target if target < _FAR else beliefs.now + _FAR, math.inf)
        unbounded = market.buy(market.need + max(course.margin, 0) * (target < _FAR))
        if not unbounded.shortfall and market.sunk + unbounded.cost > 0.98 * snapshot.budget_left:
            break
    else:
        return None
    if not unbounded.cost:
        return None
    total = snapshot.spent + market.sunk + unbounded.cost
    renting = any(not w.tariff.free for w in snapshot.workers) or purchase.cost > 0
    return Note(
        "BudgetTooSmall" if renting else "BudgetExhausted",
        f"{goal} would cost about {units.money(total)} in all, and the budget is "
        f"{units.money(snapshot.budget or 0)}. {at_best}{' ' * bool(at_best)}Raise spec.budget.",
    )
