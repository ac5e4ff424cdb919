"""A cost that no run which meets the deadline can beat, even with hindsight.

Members may be cut into any pieces, nothing is benchmarked, and every worker starts as quickly as
any of its pool does and is never taken away. Workers and billing increments stay whole.
"""

import math

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from benchmarks.planner.sites import Site, deadline, sites
from stretto.simulator.scenario import Scenario


def floor(scenario: Scenario) -> float:
    """Infinite if not even such a run could meet the deadline."""
    due, work, pools = deadline(scenario), scenario.world.member_work, sites(scenario).values()
    free = sum(_free_work(site, due, max(work)) for site in pools if not site.per_hour)
    if free >= sum(work):
        return 0.0
    priced = [site for site in pools if site.per_hour and _quickest(site) < due]
    return _least_rent(priced, sum(work) - free, due) if priced else math.inf


def _quickest(site: Site) -> float:
    return min(site.truth.startup_seconds or [site.startup])


def _free_work(site: Site, due: float, longest: float) -> float:
    truth, wait = site.truth, _quickest(site)
    down, back = truth.outage or (due, due)
    # A member that starts just before the speed changes keeps the old one to its end.
    slowdown = truth.slowdown
    change = slowdown.at + longest / truth.speed * (slowdown.factor < 1) if slowdown else math.inf
    work = 0.0
    for start, end in ((wait, min(down, due)), (back + wait, due)):
        work += max(min(end, change) - start, 0) * truth.speed
        work += max(end - max(start, change), 0) * truth.speed_at(change)
    return site.most * site.slots * work


def _least_rent(pools: list[Site], need: float, due: float) -> float:
    """An integer programme. Each pool has three unknowns: workers, increments paid, work done."""
    size = 3 * len(pools)
    prices, most, limits = np.zeros(size), np.full(size, np.inf), []
    for index, site in enumerate(pools):
        workers, increments, work = np.eye(size)[3 * index : 3 * index + 3]
        prices += increments * site.increment * site.per_hour / 3600
        most[3 * index] = site.most
        rate = site.slots * max(site.truth.speed, site.truth.speed_at(due))
        billed_wait = min(_quickest(site), 2 * site.startup)
        longest = due - _quickest(site) + billed_wait
        whole, rest = divmod(longest, site.increment)
        # A worker's useful time grows with its increments in three straight stretches: whole
        # increments, the one that the deadline cuts short, and then no more.
        for held in (
            increments * site.increment,
            workers * whole * site.increment + (increments - workers * whole) * rest,
            workers * longest,
        ):
            limits.append(work - rate * (held - workers * billed_wait))
        limits.append(workers * max(site.minimum // site.increment, 1) - increments)
    solved = milp(
        prices,
        integrality=[1, 1, 0] * len(pools),
        bounds=Bounds(0, most),
        constraints=[
            LinearConstraint(np.array(limits), ub=0),
            LinearConstraint([0, 0, 1] * len(pools), lb=need),
        ],
    )
    return float(solved.fun) if solved.success else math.inf
