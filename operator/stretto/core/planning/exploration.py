"""Which unmeasured pools to try, and how much to rent before their speeds are known."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from stretto.core.planning.market import Market
from stretto.core.planning.offers import Offer
from stretto.core.planning.plan import Floats
from stretto.core.planning.schedule import Shift
from stretto.core.planning.steering import Course

# A pool whose pace is less sure than this, as a logarithm, is unmeasured.
_UNMEASURED = 0.15
# A trial must promise this many times its price: the promise rests on a guess, the price does not.
_RETURN = 2.0
# The share of today's doubt that waiting will clear up.
_LEARNABLE = 0.8
# Estimates are immature while their doubt is more than this share of the work.
_IMMATURE = 0.2


class Exploration(NamedTuple):
    # The pools to rent one worker on, with what that is expected to save.
    trials: dict[int, float]
    # The work for which no workers are requested yet, since it may turn out not to need them.
    held_back: float


def explore(course: Course) -> Exploration:
    market, purchase = course.market, course.schedule.purchase
    beliefs = market.beliefs
    new = {
        offer.pool: offer
        for offer in market.offers
        if not offer.worker and not offer.tariff.free and offer.work(offer.horizon)
    }
    planned = [s for s in course.schedule.shifts if s.offer in new.values()]
    if not planned:
        return Exploration({}, 0.0)
    main = max(planned, key=lambda shift: shift.workers * shift.offer.work(shift.end))
    trials, awaited, saved_share = _trials(course, new, main)

    # What is not rented now can be rented once more is known: when the trials have reported, or
    # else when there are twice as many measurements as now.
    window = main.offer.horizon - main.offer.start
    delay = min(max(beliefs.now - beliefs.snapshot.started, main.offer.member), window / 4)
    delay = max((_time_to_learn(market, pool) for pool in awaited), default=delay)
    delayed = Market(beliefs, market.target, market.overhang, delay=delay).buy(purchase.work)
    penalty = max(delayed.cost / max(purchase.cost, 1e-12) - 1, 0)
    if delayed.shortfall or (course.due is None and not main.offer.coarse):
        penalty = 1.0
    elif awaited and penalty <= saved_share:
        return Exploration(trials, math.inf)
    elif main.offer.coarse:
        # Most of the money will be spent before they report, so only the main pool's counts.
        trials = {pool: saving for pool, saving in trials.items() if pool == main.offer.pool}
    # A worker too many wastes its price, and one too few the penalty of renting it late.
    penalty = max(penalty - saved_share, delay / max(window, delay))
    caution = -NormalDist().inv_cdf(min(penalty / (1 + penalty), 0.5))
    doubt = _doubt(course)
    held_back = caution * _LEARNABLE * doubt
    if delay < window / 2 and doubt > _IMMATURE * beliefs.runtimes.queued_work:
        # The margin is mostly for what is about to be learned, and can be bought then.
        held_back += max(course.margin, 0)
    elif main.offer.coarse:
        held_back += max(course.margin, 0) * max(1 - 2 * penalty, 0)
    return Exploration(trials, held_back)


def _doubt(course: Course) -> float:
    """The standard deviation of the work that the planned workers will get through."""
    beliefs = course.market.beliefs
    work = np.zeros(len(beliefs.snapshot.pools))
    for shift in course.schedule.shifts:
        work[shift.offer.pool] += shift.workers * shift.offer.work(shift.end)
    return float((beliefs.pace_errors @ work).std())


def _trials(
    course: Course, new: dict[int, Offer], main: Shift
) -> tuple[dict[int, float], set[int], float]:
    """The trials to start, all those that will then be under way, and the share they may save."""
    market, work = course.market, course.schedule.purchase.work
    beliefs = market.beliefs
    unmeasured = {
        index
        for index in new
        if beliefs.runtimes.relative_doubt[index] > _UNMEASURED
        and not beliefs.snapshot.pools[index].benchmarks
        and not beliefs.runtimes.finished[index]
    }
    if not unmeasured or market.need <= 0:
        return {}, set(), 0.0
    prices, measured = _prices(market, new), set(new) - unmeasured
    awaited = {worker.pool for worker in beliefs.snapshot.workers} & unmeasured
    trials: dict[int, float] = {}
    if main.offer.pool in unmeasured - awaited and (
        main.workers > 1 or main.start <= main.offer.start
    ):
        # It is needed anyway, so trying it first costs nothing.
        trials[main.offer.pool] = 0.0
    budget, candidates = market.budget / 4, sorted(unmeasured - awaited - set(trials))
    while candidates:
        known = measured | awaited | set(trials)
        before = _best(prices, known)
        savings = {
            p: work * float((before - _best(prices, known | {p})).mean()) for p in candidates
        }
        pool = max(candidates, key=lambda p: savings[p] / _outlay(market, new[p]))
        candidates.remove(pool)
        outlay, waste = _outlay(market, new[pool]), _waste(market, new[pool], prices[pool], before)
        if outlay <= budget and savings[pool] > _RETURN * waste:
            trials[pool], budget = savings[pool], budget - outlay
    awaited |= set(trials)
    informed, blind = _best(prices, measured | awaited), _best(prices, measured)
    return trials, awaited, 1 - float(informed.mean() / blind.mean())


def _prices(market: Market, new: dict[int, Offer]) -> dict[int, Floats]:
    """By pool and future: the price of a unit of work."""
    errors, doubt = market.beliefs.pace_errors, market.beliefs.runtimes.relative_doubt
    errors = errors - errors[:, [int(np.argmin(doubt))]]
    prices = {}
    for pool, offer in new.items():
        ends = (offer.horizon, offer.boundary(offer.horizon) - offer.tariff.increment)
        price = min(offer.price(-math.inf, end) for end in ends)
        prices[pool] = price * np.exp(errors[:, pool])
    return prices


def _best(prices: dict[int, Floats], known: set[int]) -> Floats:
    """The price that is paid in each future, if only these pools' speeds are known by then."""
    options = [p if pool in known else np.full_like(p, p.mean()) for pool, p in prices.items()]
    return np.asarray(np.min(options, axis=0))


def _time_to_learn(market: Market, pool: int) -> float:
    beliefs = market.beliefs
    requested = [w.requested for w in beliefs.snapshot.workers if w.pool == pool]
    ready = beliefs.arrivals[pool].ready(min(requested, default=beliefs.now))
    return ready - beliefs.now + _measuring(market, pool)


def _measuring(market: Market, pool: int) -> float:
    fraction = market.beliefs.snapshot.fraction
    return market.beliefs.member_seconds(pool) * (1.0 if fraction is None else 2 * fraction)


def _outlay(market: Market, offer: Offer) -> float:
    return offer.cost(offer.start + _measuring(market, offer.pool))


def _waste(market: Market, offer: Offer, own: Floats, best: Floats) -> float:
    """A trial's outlay, less the worth of the members that it runs for it."""
    outlay = _outlay(market, offer)
    end = offer.boundary(offer.start + _measuring(market, offer.pool))
    if market.beliefs.snapshot.fraction is not None:
        end -= _measuring(market, offer.pool)
    worth = offer.work(end) * best * np.median(own) / own
    return float(np.maximum(outlay - worth, 0).mean())
