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
    usable = [pool for pool in pools if pool.allowance >= pool.tariff.first_reservation]
    prices = [p.tariff.cost(p.tariff.first_reservation) for p in usable if not p.tariff.free]
    if prices and snapshot.budget is not None and min(prices) > snapshot.budget_left:
        return Note(
            "BudgetExhausted",
            f"{units.money(snapshot.budget_left)} of the budget is left, and starting a worker "
            f"takes up to {units.money(min(prices))}. Raise spec.budget; the stage then goes on.",
        )
    if spent := [pool.name for pool in pools if pool.allowance < math.inf]:
        return Note(
            "AllocationExhausted",
            f"The allocation of {', '.join(spent)} is used up, or too nearly so for a member. "
            "Have it raised, or allow another pool; the stage then goes on.",
        )
    if full := [pool.name for pool in snapshot.pools if pool.full]:
        return Note(
            "NoCapacity",
            f"The capacity signal of {', '.join(full)} says that no worker can be had. The stage "
            "goes on when it rises; or allow another pool.",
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
        return None if snapshot.workers or purchase.work else nothing_to_be_had(snapshot)
    if not course.strained or not at_risk or snapshot.deadline is None:
        return None
    if outlook.finish <= snapshot.deadline:
        return None
    return Note(
        "DeadlineUnreachable",
        f"The pools have no more that would help. {at_best} The deadline is in "
        f"{units.span(max(snapshot.deadline - now, 0))}: move it, or allow more workers.",
    )


def _budget(course: Course, at_best: str) -> Note | None:
    snapshot, purchase = course.market.beliefs.snapshot, course.schedule.purchase
    goal, price = "Meeting the deadline", _unaffordable(course, snapshot.deadline, course.margin)
    if price is None:
        goal, price = "Finishing", _unaffordable(course, snapshot.time + _FAR, 0.0)
    if price is None:
        return None
    renting = any(not w.tariff.free for w in snapshot.workers) or purchase.cost > 0
    return Note(
        "BudgetTooSmall" if renting else "BudgetExhausted",
        f"{goal} would cost about {units.money(snapshot.spent + price)} in all, and the budget is "
        f"{units.money(snapshot.budget or 0)}. {at_best}{' ' * bool(at_best)}Raise spec.budget.",
    )


def _unaffordable(course: Course, target: float | None, margin: float) -> float | None:
    """What finishing by then would still cost, if the budget is what rules it out."""
    beliefs = course.market.beliefs
    if target is None or target <= beliefs.now:
        return None
    market = even_market(beliefs, target, math.inf)
    unbounded = market.buy(market.need + max(margin, 0))
    if unbounded.shortfall or not unbounded.cost:
        return None
    affordable = not even_market(beliefs, target).buy(unbounded.work).shortfall
    return None if affordable else market.sunk + unbounded.cost
