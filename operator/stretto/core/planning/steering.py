"""How much to buy: enough for the deadline at its confidence, or what finishes soonest."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stretto.core.planning.beliefs import Beliefs
from stretto.core.planning.market import Market, Purchase
from stretto.core.planning.plan import Floats
from stretto.core.planning.rollout import Recourse, Rollouts
from stretto.core.planning.schedule import Schedule, arrange

# Each plan may take this share of the risk that `confidence` allows. The rest is for the members
# that are already running, which earlier plans took their own risks on, and for surprises.
_RISK_SHARE = 0.15
# What it is worth to remove as much risk as `confidence` allows, as a share of the price of renting
# for the whole ensemble: when that only adds safety, and when it keeps the promise.
_SAFETY_WORTH, _PROMISE_WORTH = 0.05, 0.5
# When the deadline cannot be met, the last tenth of the speed is not worth paying for.
_LATE_SLACK = 1.1
# Unless it is the budget that holds the stage back, of which this share is then planned.
_SPENT = 0.7
# A member that runs is counted on to hold the end up only as long as it does in all but this share
# of futures: its tail is a guess, and time that is given up cannot be bought back.
_SURELY_RUNNING = 0.05
# With no hurry, this much more than the least cost is paid for finishing sooner.
_THRIFT = 1.05
# How many margins one plan tries; and from how many members for each slot two are enough.
_SEARCHES, _FAR_WAVES = 6, 4
# A rollout is itself off by up to this share of the time that is left.
_MODEL_ERROR = 0.05
# The share of renting stages that meet a surprise, which uses up about half of the reserve.
_SURPRISES = 0.15


@dataclass(frozen=True)
class Course:
    market: Market
    rollouts: Rollouts
    schedule: Schedule
    # By future: when the last member ends.
    finish: Floats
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
            overhang = max(0.0 if snapshot.even_odds else beliefs.last_high, beliefs.last_work) / 2
            aim = deadline - min(beliefs.reserve, (deadline - beliefs.now) / 4)
            careful = Market(beliefs, aim, overhang)
            # At the very end there may be only just the time for one more worker.
            if careful.most() > 0 or careful.need <= 0:
                market = careful
            return _Search(market, rollouts).least_sufficient()
    market, purchase = _unsteered(beliefs)
    schedule = arrange(market, purchase, None)
    finish = np.maximum(rollouts.ends(schedule, Recourse()), beliefs.running_end)
    return Course(market, rollouts, schedule, finish, strained=True)


def _unsteered(beliefs: Beliefs) -> tuple[Market, Purchase]:
    snapshot, now = beliefs.snapshot, beliefs.now
    paces, startups = beliefs.runtimes.paces, [a.ready(now) - now for a in beliefs.arrivals]
    queue = beliefs.runtimes.queue
    longest = float(beliefs.runtimes.mean[queue[0]]) if len(queue) else 0.0
    slowest = max(float(pace) / beliefs.efficiency(i) for i, pace in enumerate(paces))
    latest = max([now, *beliefs.free_at]) - now + max(startups)
    latest += 2 * (beliefs.runtimes.queued_work + longest) * slowest + 1
    # Nothing is gained by running the others faster than the longest member can end.
    running = float(np.quantile(beliefs.running_end, _SURELY_RUNNING)) - now
    earliest = max(longest * float(paces.min()), running, 1e-3)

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
    market, purchase = buy(span, budget)
    # A step that cannot keep to its share still has its workflow's deadline to save.
    pressed = snapshot.objective == "Fastest" or (hurried and snapshot.in_workflow)
    if pressed or purchase.cost > _SPENT * market.budget:
        return market, purchase
    return buy(span * _LATE_SLACK, budget)


def _least(enough: Callable[[float], bool], low: float, high: float) -> float:
    while high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


class _Search:
    """Finds the margin, in work bought beyond the expected need, that is safe at least cost."""

    def __init__(self, market: Market, rollouts: Rollouts) -> None:
        self.market, self.rollouts, self.beliefs = market, rollouts, market.beliefs
        self.most = market.most()
        self._until = max(
            (
                offer.horizon - (offer.start - market.beliefs.now) - 2 * offer.member
                for offer in market.offers
                if not offer.worker and not offer.tariff.free
            ),
            default=0.0,
        )
        self._tried: dict[tuple[float, float], tuple[Schedule, float]] = {}

    def _try(self, margin: float) -> tuple[Schedule, float]:
        market = self.market
        purchase = market.buy(market.need + margin)
        key = (purchase.work, purchase.cost)
        if key not in self._tried:
            schedule = arrange(market, purchase, market.target)
            risk = self.rollouts.risk(schedule, market.target, self._recourse(schedule))
            self._tried[key] = schedule, risk
        return self._tried[key]

    def _recourse(self, schedule: Schedule) -> Recourse:
        bought = schedule.purchase.work
        fixed = sum(
            s.workers * s.offer.work(s.end)
            for s in schedule.shifts
            if s.offer.coarse and s.offer.worker is None and s.start <= s.offer.start
        )
        # A shortfall shows only as the work goes on, when half the time to make it up has gone.
        return Recourse(max(self.most - bought, 0.0) / 2, max(bought - fixed, 0.0) / 2, self._until)

    def _penalty(self, risk: float) -> float:
        """What a risk is worth paying to be rid of. It is finite, so that a risk that no money
        can remove, such as a member that may be longer than the time left, is not chased."""
        allowed = 1 - self.beliefs.snapshot.confidence
        over_plan = max(risk - tolerated_risk(self.beliefs), 0) / allowed
        over_promise = max(risk - allowed / 2, 0) / allowed
        whole = self.market.best_price * float(self.beliefs.runtimes.mean.sum())
        if offer := self.market.best_offer:
            whole = max(whole, 2 * offer.cost(offer.start + offer.member))
        return whole * (
            _SAFETY_WORTH * math.log1p(over_plan) + _PROMISE_WORTH * math.log1p(over_promise)
        )

    def _judge(self, margin: float) -> tuple[float, float, float]:
        """Its loss, itself and its risk: the least of these is the best."""
        schedule, risk = self._try(margin)
        # No saving justifies buying less than the expected need, if that breaks the promise.
        if margin < 0 and risk > 1 - self.beliefs.snapshot.confidence:
            return math.inf, 0.0, risk
        return schedule.purchase.cost + self._penalty(risk), margin, risk

    def least_sufficient(self) -> Course:
        beliefs, need = self.beliefs, self.market.need
        slots = sum(worker.slots for worker in beliefs.snapshot.workers)
        lowest = -need
        highest = min(self.most, max(need, 0) + 2 * beliefs.runtimes.queued_work) - need
        if not any(o.tariff.free and o.work(o.horizon) for o in self.market.offers):
            # Work that is not bought falls to the last worker, which is paid for it all the same.
            lowest = max(lowest, -slots * beliefs.last_high)
        close_enough = max(beliefs.last_work / 2, need / 30)
        margin = min(max(beliefs.snapshot.margin, lowest), highest)
        step, too_little, enough = max(close_enough, margin / 2), -math.inf, math.inf
        # A large margin may be left over from a fright that has passed.
        best = self._judge(0.0) if margin > 4 * close_enough else (math.inf, 0.0, 1.0)
        # Far from the end a rough margin will do, if later plans can refine it for nothing.
        rough = len(beliefs.runtimes.queue) > _FAR_WAVES * slots and beliefs.snapshot.margin
        rough = rough and not any(offer.coarse for offer in self.market.offers)
        for _ in range(2 if rough else _SEARCHES):
            schedule, risk = self._try(margin)
            cost, best = schedule.purchase.cost, min(best, self._judge(margin))
            if risk <= tolerated_risk(beliefs) or (cost >= best[0] and margin > best[1]):
                enough = margin
            elif too_little == -math.inf and self._penalty(risk) < step * self.market.best_price:
                # More would cost more than it could save, so the question is whether less will do.
                enough = margin
            else:
                too_little = margin
            if (
                enough - too_little <= 1.01 * close_enough
                or enough <= lowest
                or too_little >= highest
            ):
                break
            if enough == math.inf:
                margin = min(too_little + step, highest)
            elif too_little == -math.inf:
                margin = max(enough - step, lowest)
            else:
                margin = (enough + too_little) / 2
            step *= 3
        return self.course(best[1], strained=best[2] > 1 - beliefs.snapshot.confidence)

    def course(self, margin: float, *, strained: bool = False) -> Course:
        market, rollouts = self.market, self.rollouts
        schedule, risk = self._try(margin)
        recourse, tolerated = self._recourse(schedule), tolerated_risk(self.beliefs)
        ends = rollouts.ends(schedule, recourse)
        metered = any(s.offer.cost(s.offer.horizon) and not s.offer.coarse for s in schedule.shifts)
        if risk < tolerated / 3 and recourse.obtainable and not metered:
            # Later plans would let the work slip this far before they paid to hold it.
            slack = max(market.target - float(np.quantile(ends, 1 - tolerated)), 0.0)
            ends = rollouts.ends(schedule, recourse._replace(slack=slack))
        # Where nothing need be bought, the margin is unknown rather than large.
        kept = margin if schedule.purchase.work else min(margin, 0.0)
        finish = np.maximum(self._relaxed(ends, schedule, recourse), self.beliefs.running_end)
        return Course(market, rollouts, schedule, finish, market.target, kept, strained)

    def _relaxed(self, ends: Floats, schedule: Schedule, recourse: Recourse) -> Floats:
        """Later plans will know more, and save money by using up margin that proves unneeded."""
        beliefs, random = self.beliefs, np.random.default_rng(self.beliefs.snapshot.seed)
        rate = sum(s.workers * s.offer.rate for s in schedule.shifts if s.end == math.inf)
        room = 2 * recourse.releasable / rate if rate else 0.0
        slip = random.random(len(ends)) * np.maximum(self.market.target - ends, 0)
        ends = ends + np.minimum(slip, room)
        error = np.minimum(beliefs.reserve / 2, _MODEL_ERROR * (ends - beliefs.now))
        noise = random.standard_normal(len(ends))
        # Something may happen that nothing has foretold. Later plans then make up just enough.
        left = 1 - (beliefs.now - beliefs.snapshot.started) / (
            self.market.target - beliefs.snapshot.started
        )
        surprised = random.random(len(ends)) < _SURPRISES * math.sqrt(left) * bool(room)
        just_enough = self.market.target + beliefs.reserve * (1 + noise / 2) / 2
        return np.maximum(ends + error * noise, np.where(surprised, just_enough, -math.inf))
