"""How much to buy: enough for the deadline at its confidence, or what finishes soonest."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stretto.core.planning.beliefs import Beliefs
from stretto.core.planning.market import Market, Purchase
from stretto.core.planning.rollout import Outcome, Recourse, Rollouts
from stretto.core.planning.schedule import Schedule, arrange

# Each plan may take this share of the risk that `confidence` allows. The rest is for the members
# that are already running, which earlier plans took their own risks on, and for surprises.
_RISK_SHARE = 0.15
# When the deadline cannot be met, the last tenth of the speed is not worth paying for.
_LATE_SLACK = 1.1
_FASTEST_SLACK = 1.01
# With no hurry, this much more than the least cost is paid for finishing sooner.
_THRIFT = 1.05
_SEARCHES = 8


@dataclass(frozen=True)
class Course:
    market: Market
    schedule: Schedule
    outcome: Outcome
    # The time that it steers for; None if it does not hold back to save money.
    due: float | None = None
    margin: float = 0.0
    # Whether it bought all that would help, and that was not enough.
    strained: bool = False


def tolerated_risk(beliefs: Beliefs) -> float:
    return _RISK_SHARE * (1 - beliefs.snapshot.confidence)


def even_market(beliefs: Beliefs, target: float, budget: float | None = None) -> Market:
    """The market with no margin: the last member outlasts the average by half its length."""
    return Market(beliefs, target, beliefs.last_work / 2, budget=budget)


def steer(beliefs: Beliefs) -> Course:
    snapshot, rollouts = beliefs.snapshot, Rollouts(beliefs)
    deadline = snapshot.deadline
    if deadline is not None and deadline > beliefs.now and snapshot.objective != "Fastest":
        market = even_market(beliefs, deadline)
        if not market.buy(market.need).shortfall:
            if not beliefs.runtimes.firm:
                return _Search(market, rollouts).course(0.0)
            overhang = (beliefs.last_high + beliefs.last_work) / 2 - beliefs.last_work / 2
            return _Search(Market(beliefs, deadline, overhang), rollouts).least_sufficient()
    market, purchase = _unsteered(beliefs)
    schedule = arrange(market, purchase, None)
    outcome = rollouts.run(schedule, market.target, Recourse())
    return Course(market, schedule, outcome, strained=True)


def _unsteered(beliefs: Beliefs) -> tuple[Market, Purchase]:
    snapshot, now = beliefs.snapshot, beliefs.now
    paces, startups = beliefs.runtimes.paces, [a.ready(now) - now for a in beliefs.arrivals]
    queue = beliefs.runtimes.queue
    longest = float(beliefs.runtimes.mean[queue[0]]) if len(queue) else 0.0
    slowest = max(float(pace) / beliefs.efficiency(i) for i, pace in enumerate(paces))
    latest = max([now, *beliefs.free_at]) - now + max(startups)
    latest += 2 * (beliefs.runtimes.queued_work + longest) * slowest + 1
    # Nothing is gained by running the others faster than the longest member can end.
    earliest = max(longest * float(paces.min()), float(np.median(beliefs.running_end)) - now, 1e-3)

    def buy(span: float, budget: float | None = None) -> tuple[Market, Purchase]:
        market = even_market(beliefs, now + span, budget)
        return market, market.buy(market.need)

    hurried = snapshot.objective == "Fastest" or (snapshot.deadline or 0) > snapshot.started
    budget = None
    if not hurried and not buy(latest, 0.0)[1].shortfall:
        budget = 0.0
    leisurely = buy(latest, budget)[1]
    shortfall = leisurely.shortfall + (_THRIFT - 1) * leisurely.work * bool(leisurely.shortfall)
    cost = math.inf if hurried or snapshot.objective == "Conserve" else _THRIFT * leisurely.cost

    def enough(span: float) -> bool:
        purchase = buy(span, budget)[1]
        return purchase.shortfall <= shortfall and purchase.cost <= cost

    span = _least(enough, min(earliest, latest), latest)
    return buy(span * (_FASTEST_SLACK if snapshot.objective == "Fastest" else _LATE_SLACK), budget)


def _least(enough: Callable[[float], bool], low: float, high: float) -> float:
    while high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


class _Search:
    """Finds the least margin, in work bought beyond the expected need, that is safe enough."""

    def __init__(self, market: Market, rollouts: Rollouts) -> None:
        self.market, self.rollouts = market, rollouts
        self.most = market.buy(math.inf).work
        self._tried: dict[tuple[float, float], tuple[Schedule, Recourse, Outcome]] = {}

    def _try(self, margin: float) -> tuple[Schedule, Recourse, Outcome]:
        market = self.market
        purchase = market.buy(market.need + margin)
        key = (purchase.work, purchase.cost)
        if key not in self._tried:
            schedule = arrange(market, purchase, market.target)
            recourse = self._recourse(schedule)
            self._tried[key] = (
                schedule,
                recourse,
                self.rollouts.run(schedule, market.target, recourse),
            )
        return self._tried[key]

    def _recourse(self, schedule: Schedule) -> Recourse:
        now, bought = self.market.beliefs.now, schedule.purchase.work
        fixed = sum(
            s.workers * s.offer.work(s.end)
            for s in schedule.shifts
            if s.offer.coarse and s.offer.worker is None and s.requested <= now
        )
        # A shortfall shows only as the work goes on, when half the time to make it up has gone.
        return Recourse(max(self.most - bought, 0.0) / 2, max(bought - fixed, 0.0) / 2)

    def _risk(self, margin: float) -> float:
        return self._try(margin)[2].risk

    def least_sufficient(self) -> Course:
        beliefs, need = self.market.beliefs, self.market.need
        allowed, strained = tolerated_risk(beliefs), False
        lowest, highest = -need, max(self.most - need, -need)
        step = close_enough = max(beliefs.last_work / 2, need / 50)
        margin = min(max(beliefs.snapshot.margin, lowest), highest)
        unsafe, safe = -math.inf, math.inf
        for attempt in range(_SEARCHES):
            if attempt == 2 and safe == math.inf:
                # It may be that nothing is safe enough. Then only what helps much is bought.
                least = self._risk(min(highest, margin + beliefs.runtimes.queued_work))
                strained = least > allowed
                allowed += 1.1 * least
                unsafe = unsafe if self._risk(unsafe) > allowed else -math.inf
            if self._risk(margin) <= allowed:
                safe = margin
            else:
                unsafe = margin
            if safe - unsafe <= 1.01 * close_enough or safe <= lowest or unsafe >= highest:
                break
            if safe == math.inf:
                margin = min(unsafe + step, highest)
            else:
                margin = max(safe - step, lowest) if unsafe == -math.inf else (safe + unsafe) / 2
            step *= 3
        return self.course(
            min(safe, margin) if safe == math.inf else safe, strained or safe > highest
        )

    def course(self, margin: float, strained: bool = False) -> Course:
        market = self.market
        schedule, recourse, outcome = self._try(margin)
        safe_end = float(np.quantile(outcome.waiting_end, 1 - tolerated_risk(market.beliefs)))
        if safe_end < market.target and recourse.obtainable:
            # Later plans would let the work slip this far before they paid to hold it.
            recourse = recourse._replace(slack=market.target - safe_end)
            outcome = self.rollouts.run(schedule, market.target, recourse)
        # Where nothing need be bought, the margin is unknown rather than large.
        kept = margin if schedule.purchase.work else min(margin, 0.0)
        return Course(market, schedule, outcome, market.target, kept, strained)
