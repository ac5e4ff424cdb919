"""Says why workers are requested."""

import math

import numpy as np

from stretto.api import units
from stretto.core.planning.exploration import Exploration
from stretto.core.planning.opening import FREE
from stretto.core.planning.plan import Note, Outlook, Request
from stretto.core.planning.rollout import Recourse
from stretto.core.planning.schedule import arrange
from stretto.core.planning.steering import Course


def reasons(
    course: Course, exploration: Exploration, asked: list[Request], outlook: Outlook | None
) -> dict[str, Note]:
    pools = course.market.beliefs.snapshot.pools
    found = {pool.name: FREE for pool in pools if pool.tariff.free}
    for index, saving in exploration.trials.items():
        why = "renting is needed, and the pool's speed is not yet known."
        if saving:
            why = (
                f"to time it, in case it is cheaper; knowing is worth about {units.money(saving)}."
            )
        if sum(r.workers for r in asked if r.pool == pools[index].name) == 1:
            found[pools[index].name] = Note("TrialAdded", why)
    if rest := {request.pool for request in asked} - set(found):
        found |= dict.fromkeys(rest, Note("WorkersRented", _why_rent(course, outlook)))
    return found


def _why_rent(course: Course, outlook: Outlook | None) -> str:
    market, schedule = course.market, course.schedule
    beliefs = market.beliefs
    if outlook is None and beliefs.runtimes.firm:
        return "what can be afforded will not finish the stage, but it gets furthest this way."
    if outlook is None:
        return (
            "no member has ended yet, but they have run long enough to show that more are needed."
        )
    price = f"for about {units.money(outlook.cost)} in all."
    if beliefs.snapshot.objective == "Conserve" and any(
        pool.allowance < math.inf for pool in beliefs.snapshot.pools
    ):
        return f"this spares the allocation, {price}"
    shifts = [s for s in schedule.shifts if s.offer.worker or s.offer.tariff.free]
    without = schedule._replace(shifts=shifts)
    if not any(shift.end == math.inf for shift in shifts):
        without = arrange(market, market.buy(0), course.due)
    if course.due is None or outlook.probability is None:
        slower = float(np.median(course.rollouts.ends(without, Recourse()))) - beliefs.now
        instead = (
            f" instead of {units.span(slower)}"
            if 1.05 * (outlook.finish - beliefs.now) < slower < 1e9
            else ""
        )
        return f"that way it ends in {units.span(outlook.finish - beliefs.now)}{instead}, {price}"
    deadline = beliefs.snapshot.deadline or course.due
    without_them = 1 - course.rollouts.risk(without, deadline, Recourse())
    if without_them >= min(beliefs.snapshot.confidence, outlook.probability):
        return f"the margin before the deadline was wearing thin, and this restores it, {price}"
    return (
        f"that raises the chance of finishing in the {units.span(deadline - beliefs.now)} that "
        f"are left from {units.percent(without_them)} to {units.percent(outlook.probability)}, "
        f"{price}"
    )
