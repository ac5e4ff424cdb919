"""Makes a plan: estimate, decide how much to buy, choose what to measure, and say why."""

import math
from dataclasses import replace

import numpy as np

from stretto.core.planning import benchmarks, obstacles, orders, runtimes
from stretto.core.planning.arrivals import Arrivals
from stretto.core.planning.beliefs import Beliefs
from stretto.core.planning.escalation import escalated
from stretto.core.planning.exploration import explore
from stretto.core.planning.opening import opening
from stretto.core.planning.plan import Lease, Order, Outlook, Pace, Plan
from stretto.core.planning.reasons import reasons
from stretto.core.planning.snapshot import Snapshot
from stretto.core.planning.steering import Course, even_market, steer
from stretto.core.planning.trimming import trimmed

# A plan stands for this share of the time that is left, or of one member's, whichever is longer.
_REVIEWS_OF_REST = 15
_REVIEWS_OF_MEMBER = 5
_LONGEST_REVIEW = 600.0
_NEVER = 1e9


def plan(snapshot: Snapshot) -> Plan:
    urgent = snapshot.higher or snapshot.level
    return escalated(snapshot, _at_level) if urgent else _at_level(snapshot)


def _at_level(snapshot: Snapshot) -> Plan:
    made = trimmed(snapshot, _plan) if len(snapshot.optional) else _plan(snapshot)
    probes = benchmarks.references(snapshot)
    if not probes:
        return made
    # Running a benchmarked member in full shows how far its benchmark can be trusted.
    first = np.array(next(iter(probes.values())))
    order = made.order or Order.by_weight(snapshot.weights)
    members = np.concatenate([first, order.members[~np.isin(order.members, first)]])
    return replace(made, probes=probes, order=order._replace(members=members))


def _plan(snapshot: Snapshot) -> Plan:
    arrivals = [Arrivals(snapshot, index) for index in range(len(snapshot.pools))]
    estimates = runtimes.estimate(snapshot) if snapshot.pools else None
    if estimates is None or not (len(snapshot.waiting) or snapshot.workers):
        return opening(snapshot, arrivals)

    beliefs = Beliefs(snapshot, estimates, arrivals)
    if not estimates.firm and not _pressed(beliefs):
        first = opening(snapshot, arrivals)
        return replace(first, review_at=min(first.review_at, _next_look(beliefs)))
    screening = benchmarks.screening(beliefs)
    if len(screening.eventually):
        # A margin for not knowing those members would be wasted.
        beliefs = Beliefs(snapshot, estimates.once_screened(screening.eventually), arrivals)
    course = steer(beliefs)
    outlook = _outlook(course)
    if not estimates.firm and (course.due is not None or snapshot.deadline is None):
        # A lower bound is no forecast, unless even that misses the deadline.
        outlook = None

    exploration = explore(course)
    review_at = _review_at(course, outlook)
    asked = orders.requests(course, exploration)
    made = Plan(
        made=snapshot.time,
        review_at=review_at,
        requests=tuple(asked),
        reasons=reasons(course, exploration, asked, outlook),
        leases=orders.leases(course, review_at),
        screening=screening.now,
        outlook=outlook,
        obstacle=obstacles.obstacle(course, outlook),
        margin=course.margin,
        fleet=orders.fleet(course),
    )
    if not estimates.firm:
        return made
    finish_by = course.schedule.finish_by
    if not asked and all(w.ready is not None and not w.running for w in snapshot.workers):
        # Nothing faster is coming, so the best of those that stay must take any member.
        paces = estimates.paces
        staying = (w.pool for w in snapshot.workers if made.leases[w.name] == Lease())
        best = min((paces[pool] for pool in staying), default=math.inf)
        finish_by = [math.inf if p <= best else by for p, by in zip(paces, finish_by, strict=True)]
    rows = np.array([estimates.paces, course.market.wary_paces, finish_by]).T.tolist()
    compared = estimates.finished.any() and len(estimates.fit.benchmarked)
    return replace(
        made,
        order=estimates.order,
        paces={pool.name: Pace(*row) for pool, row in zip(snapshot.pools, rows, strict=True)},
        runtimes=estimates.lessons(snapshot),
        benchmark_excess=math.exp(estimates.fit.bias) if compared else None,
    )


def _pressed(beliefs: Beliefs) -> bool:
    """Whether a mere lower bound on runtimes already calls for more than the free pools."""
    deadline = beliefs.snapshot.deadline
    if beliefs.snapshot.objective == "Fastest":
        return True
    if runtimes.benchmarks_believed_at(beliefs.snapshot) < math.inf:
        return False
    return deadline is not None and even_market(beliefs, max(deadline, beliefs.now)).need > 0


def _next_look(beliefs: Beliefs) -> float:
    """When a lower bound will have grown, or the benchmarks have been borne out."""
    member = beliefs.member_seconds(int(beliefs.runtimes.finished.argmax()))
    believed = runtimes.benchmarks_believed_at(beliefs.snapshot) + 1e-3
    return min(beliefs.now + max(member / 4, 1.0), believed)


def _outlook(course: Course) -> Outlook | None:
    """None if, as things stand, the stage will not finish."""
    snapshot, finish = course.market.beliefs.snapshot, course.finish
    purchase = course.schedule.purchase
    stuck = purchase.shortfall and course.due is None
    if stuck or np.median(finish) - snapshot.time > _NEVER:
        return None
    finish = np.minimum(finish, snapshot.time + _NEVER)
    median, bound = np.quantile(finish, [0.5, snapshot.confidence]).tolist()
    probability = None if snapshot.deadline is None else float((finish <= snapshot.deadline).mean())
    # A lease that is to last to the end stops costing when the members run out.
    unused = sum(
        hold.workers * (hold.offer.cost(hold.end) - hold.offer.cost(max(median, hold.offer.start)))
        for hold in purchase.holds
        if median < hold.end < math.inf
    )
    cost = snapshot.spent + course.market.sunk + purchase.cost - unused
    return Outlook(median, bound, probability, cost)


def _review_at(course: Course, outlook: Outlook | None) -> float:
    beliefs = course.market.beliefs
    snapshot, now = beliefs.snapshot, beliefs.now
    pools = {worker.pool for worker in snapshot.workers} or {0}
    member = min(beliefs.member_seconds(pool) for pool in pools)
    rest = (course.market.target if outlook is None else outlook.finish) - now
    # Early on there is much to learn; while nothing starts or ends there is little.
    interval = max(
        min(rest / _REVIEWS_OF_REST, now - snapshot.started), member / _REVIEWS_OF_MEMBER
    )
    interval = max(interval, beliefs.reserve / 2)
    interval = min(interval, max(_LONGEST_REVIEW, member / _REVIEWS_OF_MEMBER))
    times = [now + max(interval, (now - snapshot.last_activity) / 8)]
    times += [
        shift.requested
        for shift in course.schedule.shifts
        if shift.offer.worker is None and shift.start > shift.offer.start
    ]
    times += [arrivals.overdue_at + 1e-3 for arrivals in beliefs.arrivals]
    if not beliefs.runtimes.firm:
        times.append(_next_look(beliefs))
    return min(time for time in times if time > now)
