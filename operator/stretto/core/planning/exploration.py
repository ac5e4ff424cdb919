"""Which unmeasured pools to try, and how much to rent before their speeds are known."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from stretto.core.planning.market import Market
from stretto.core.planning.offers import Offer
from stretto.core.planning.plan import Floats
from stretto.core.planning.steering import Course

# A pool whose pace is less sure than this, as a logarithm, is unmeasured.
_UNMEASURED = 0.15
# A trial must promise this many times its price: the promise rests on a guess, the price does not.
_RETURN = 2.0


class Exploration(NamedTuple):
    # The pools to rent one worker on, with what that is expected to save.
    trials: dict[int, float]
    # The share of the planned new workers to request now.
    share: float


def explore(course: Course) -> Exploration:
    market, purchase = course.market, course.schedule.purchase
    beliefs = market.beliefs
    snapshot, doubt = beliefs.snapshot, beliefs.runtimes.relative_doubt
    new = {
        o.pool: o for o in market.offers if not o.worker and not o.tariff.free and o.work(o.horizon)
    }
    unmeasured = {
        index
        for index in new
        if doubt[index] > _UNMEASURED
        and not snapshot.pools[index].benchmarks
        and not beliefs.runtimes.finished[index]
    }
    planned = [s for s in course.schedule.shifts if s.offer in new.values()]
    if not unmeasured or not planned or market.need <= 0:
        return Exploration({}, 1.0)

    prices = _prices(market, new)
    under_way = {w.pool for w in snapshot.workers} & unmeasured
    known = (set(new) - unmeasured) | under_way
    blind = _best(prices, set(new) - unmeasured)
    trials: dict[int, float] = {}
    main = max(planned, key=lambda shift: shift.workers * shift.offer.work(shift.end))
    if main.offer.pool not in known and (main.workers > 1 or main.requested <= beliefs.now):
        # It is needed anyway, so trying it first costs nothing.
        trials[main.offer.pool] = 0.0
        known.add(main.offer.pool)
    budget = market.budget / 4
    while candidates := sorted(set(new) - known):
        before = _best(prices, known)
        gains = {p: float((before - _best(prices, known | {p})).mean()) for p in candidates}
        pool = max(candidates, key=lambda p: gains[p] * purchase.work / _outlay(market, new[p]))
        outlay, saving = _outlay(market, new[pool]), gains[pool] * purchase.work
        if outlay > budget or saving < _RETURN * _waste(market, new[pool], prices[pool], before):
            known.add(pool)
            del prices[pool]
            continue
        trials[pool], budget = saving, budget - outlay
        known.add(pool)

    awaited = under_way | set(trials)
    if not awaited:
        return Exploration({}, 1.0)
    delay = max(_time_to_learn(market, pool) for pool in awaited)
    later = Market(beliefs, market.target, market.overhang, delay=delay)
    delayed = later.buy(purchase.work)
    penalty = 1.0 if delayed.shortfall or course.due is None else 0.0
    penalty = max(penalty, delayed.cost / max(purchase.cost, 1e-12) - 1)
    penalty -= 1 - float(_best(prices, known & set(prices)).mean() / blind.mean())
    if penalty <= 0:
        return Exploration(trials, 0.0)
    if main.offer.coarse:
        # Most of the money will be spent before they report, so only the main pool's counts.
        trials = {pool: saving for pool, saving in trials.items() if pool == main.offer.pool}
    # A worker too many wastes its price, and one too few the penalty of renting it late.
    z = NormalDist().inv_cdf(min(penalty / (1 + penalty), 0.5))
    return Exploration(trials, math.exp(z * doubt[main.offer.pool]))


def _prices(market: Market, new: dict[int, Offer]) -> dict[int, Floats]:
    """By pool and future: the price of a unit of work."""
    errors, doubt = market.beliefs.pace_errors, market.beliefs.runtimes.relative_doubt
    errors = errors - errors[:, [int(np.argmin(doubt))]]
    prices = {}
    for pool, offer in new.items():
        ends = (offer.horizon, offer.boundary(offer.horizon) - offer.tariff.increment)
        price = min(offer.cost(end) / offer.work(end) for end in ends if offer.work(end))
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
