"""Picks, from the offers, the cheapest that do a given amount of work.

It is a knapsack, filled greedily by price per unit of work. Whenever the next lease is more than
is still needed, ending with a part of it is one candidate, and going on to smaller ones another.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from stretto.core.planning import long_members
from stretto.core.planning.beliefs import Beliefs
from stretto.core.planning.offers import Hold, Offer, offers

# A worker that exists is kept unless a new one is cheaper by more than this.
_LOYALTY = 0.97
# The share of the remaining budget that is planned; the rest is for members that run long.
_BUDGET_SHARE = 0.98
_PRICE_CAUTION = 0.25
# Under `maxRunning`, the seats must be able to do this many times the expected work.
_HEADROOM = 1.15
# Work that an increment has room for beyond the need is worth this share of its price: the need
# may yet grow.
_SPARE_WORTH = 0.6
# Billing may round a lease's end down by up to this many seconds, which leaves no work undone.
_ROUNDED_OFF = 1e-3


@dataclass(frozen=True)
class Purchase:
    holds: list[Hold]
    work: float
    cost: float
    # The work that was asked for and could not be had.
    shortfall: float


class _Step(NamedTuple):
    """Holding a worker longer: from `since` (minus infinity for a new one) to `end`."""

    rank: tuple[int, float]
    offer: Offer
    since: float
    end: float
    work: float
    cost: float
    # Whether it is the offer's first, so that the worker needs a seat.
    first: bool

    def work_to(self, end: float) -> float:
        return self.work if end == self.end else self.offer.work(end) - self.offer.work(self.since)

    def cost_to(self, end: float) -> float:
        return self.cost if end == self.end else self.offer.cost(end) - self.offer.cost(self.since)


@dataclass
class _Basket:
    budget: float
    seats: float
    allowances: list[float]
    work: float = 0.0
    cost: float = 0.0
    taken: list[tuple[_Step, int, float]] = field(default_factory=list)
    at: dict[tuple[Offer, float], int] = field(default_factory=lambda: defaultdict(int))


class Market:
    def __init__(
        self,
        beliefs: Beliefs,
        target: float,
        overhang: float,
        *,
        delay: float = 0.0,
        budget: float | None = None,
    ) -> None:
        snapshot = beliefs.snapshot
        self.beliefs, self.target, self.overhang = beliefs, target, overhang
        self.wary_paces = beliefs.wary_paces(target)
        self.offers = offers(beliefs, target, overhang, delay)
        now, existing = beliefs.now, [offer for offer in self.offers if offer.worker]
        self.sunk = sum(
            o.tariff.cost(o.paid - o.billed_from) - o.tariff.cost(now - o.billed_from)
            for o in existing
        )
        """What finishing the running attempts will add to the bill."""
        budget = snapshot.budget_left if budget is None else budget
        # Prices that have been hard to foretell may well be higher than they are forecast.
        doubt = max((pool.errors.get("price", 0.0) for pool in snapshot.pools), default=0.0)
        self.budget = _BUDGET_SHARE * max(budget - self.sunk, 0.0) / (1 + _PRICE_CAUTION * doubt)
        self._allowances = [pool.allowance for pool in snapshot.pools]
        for offer in existing:
            self._allowances[offer.pool] -= offer.start - now

        self._given: list[Hold] = []
        self._seats = snapshot.max_running
        self._free_seats = self._seats_for_free_workers()
        self._steps: list[_Step] = []
        by_speed = sorted(self.offers, key=lambda o: (o.worker is None, -o.rate / o.slots, o.later))
        self.long = long_members.holds(beliefs, self.offers, target, self.budget)
        self._long_cost = sum(h.workers * h.offer.cost(h.end) for h in self.long.values())
        self.budget -= self._long_cost
        for offer in by_speed:
            self._enter(offer)
        self._steps.sort(key=lambda step: step.rank)
        priced = [step for step in self._steps if step.cost > 0]
        self.best_price = min((step.cost / step.work for step in priced), default=1.0)
        self.best_offer = next((step.offer for step in priced if not step.offer.worker), None)
        self.need = beliefs.runtimes.queued_work - sum(
            hold.workers * hold.offer.work(hold.end) for hold in self._given
        )
        """The work that is left over by free workers, and by time that is already paid for."""

    def _enter(self, offer: Offer) -> None:
        snapshot = self.beliefs.snapshot
        allowance = self._allowances[offer.pool]
        conserved = snapshot.objective == "Conserve" and allowance < math.inf and self.budget > 0
        ample = allowance > 1.2 * self.beliefs.runtimes.queued_work / offer.rate
        rationed = not offer.tariff.free and self._crowded_out(offer)
        if offer.tariff.free and ample and not conserved:
            count = min(offer.count, _workers_for(self._free_seats, offer.slots))
            if count:
                self._given.append(Hold(offer, count, math.inf))
                self._seats -= count * offer.slots
                self._free_seats -= count * offer.slots
            return
        since = -math.inf
        long = self.long.get(offer)
        if offer.worker:
            since = max(offer.paid, offer.start) if not offer.coarse else offer.paid
            since = max(since, long.end) if long else since
            self._given.append(Hold(offer, 1, since))
        elif long:
            self._given.append(long)
            offer.count -= long.workers
        if offer.work(offer.horizon) <= offer.work(since):
            return
        ends = [offer.horizon]
        whole_increments = offer.boundary(offer.horizon) - offer.tariff.increment
        if offer.coarse and offer.cost(offer.horizon) > offer.cost(whole_increments) > 0:
            ends = [whole_increments, offer.horizon]
            if offer.price(since, ends[0]) >= offer.price(since, ends[1]):
                del ends[0]
        ends = [end for end in ends if offer.work(end) > offer.work(since)]
        for end in ends:
            price = offer.price(since, end) * (_LOYALTY if offer.worker else 1)
            rank = (2, 1 / offer.rate) if conserved else (0, price)
            if rationed:
                rank = (1, offer.slots / offer.rate)
            work, cost = offer.work(end) - offer.work(since), offer.cost(end) - offer.cost(since)
            self._steps.append(_Step(rank, offer, since, end, work, cost, end == ends[0]))
            since = end

    def _crowded_out(self, offer: Offer) -> bool:
        """With few seats, a pool is no use if they would not suffice even were all of them its."""
        most = self.beliefs.snapshot.max_running * _per_seat(offer)
        return most < self.beliefs.runtimes.queued_work

    def _seats_for_free_workers(self) -> float:
        """Under `maxRunning`, free workers give up as many seats as faster ones need."""
        seats = self.beliefs.snapshot.max_running
        free = max((_per_seat(o) for o in self.offers if o.tariff.free), default=0.0)
        priced = max((_per_seat(o) for o in self.offers if not o.tariff.free), default=0.0)
        if seats == math.inf or not self.budget or priced <= free:
            return seats
        surplus = seats * priced - _HEADROOM * self.beliefs.runtimes.queued_work
        return min(max(math.floor(surplus / (priced - free)), 0), seats)

    def most(self) -> float:
        """All the work that is to be had."""
        return self.buy(math.inf).work

    def buy(self, work: float) -> Purchase:
        basket = _Basket(self.budget, self._seats, list(self._allowances))
        best: tuple[float, int, tuple[_Step, int, float]] | None = None
        for step in self._steps:
            left = work - basket.work
            if left <= 0 or (best is not None and (step.rank[0] or basket.cost >= best[0])):
                break
            offer, gain = step.offer, step.work
            whole = int(min(self._available(basket, step, step.end), left / gain))
            _take(basket, step, whole, step.end)
            left -= whole * gain
            if left <= 0 or whole == offer.count:
                continue
            end = min(offer.end_for(offer.work(step.since) + left), step.end)
            if left < gain and self._available(basket, step, end):
                spare = max(step.work_to(end) - left, 0) * offer.coarse
                cost = basket.cost + step.cost_to(end) - _SPARE_WORTH * self.best_price * spare
                if best is None or cost < best[0]:
                    best = (cost, len(basket.taken), (step, 1, end))
            elif best is None:
                end = self._affordable_end(basket, step)
                if end - max(step.since, offer.start) >= offer.member:
                    _take(basket, step, int(min(self._available(basket, step, end), 1)), end)
        if best is not None and (basket.work < work or best[0] < basket.cost):
            return self._purchase([*basket.taken[: best[1]], best[2]], work)
        return self._purchase(basket.taken, work)

    def _available(self, basket: _Basket, step: _Step, end: float) -> float:
        """How many workers can take this step as far as `end`."""
        offer, first = step.offer, step.first
        count: float = basket.at[offer, step.since]
        if first:
            count = min(offer.count - count, _workers_for(basket.seats, offer.slots))
        cost = step.cost_to(end)
        if offer.worker is None and first:
            # It cannot even be requested without the first grant's worth.
            tariff = offer.tariff
            least = tariff.first_reservation
            if tariff.cost(least) * _BUDGET_SHARE > basket.budget:
                return 0
            if least > basket.allowances[offer.pool]:
                return 0
        seconds = end - max(step.since, offer.billed_from)
        by_budget = basket.budget / cost + 1e-9 if cost > 0 else math.inf
        by_allowance = basket.allowances[offer.pool] / seconds + 1e-9 if seconds > 0 else math.inf
        return max(math.floor(min(count, by_budget, by_allowance)), 0)

    def _affordable_end(self, basket: _Basket, step: _Step) -> float:
        offer, since = step.offer, max(step.since, step.offer.billed_from)
        sunk = offer.tariff.cost(since - offer.billed_from) if step.since > -math.inf else 0.0
        by_budget = offer.billed_from + offer.tariff.affordable(sunk + basket.budget)
        return min(step.end, by_budget, since + basket.allowances[offer.pool])

    def _purchase(self, taken: list[tuple[_Step, int, float]], wanted: float) -> Purchase:
        counts: dict[tuple[Offer, float], int] = defaultdict(int)
        for offer, count, end in self._given:
            counts[offer, end] += count
        work, cost = 0.0, self._long_cost
        for step, count, end in taken:
            counts[step.offer, step.since] -= count
            counts[step.offer, end] += count
            work += count * step.work_to(end)
            cost += count * step.cost_to(end)
        holds = [Hold(offer, count, end) for (offer, end), count in counts.items() if count > 0]
        shortfall = wanted - work
        rounding = 1e-6 + (_ROUNDED_OFF * taken[-1][0].offer.rate if taken else 0.0)
        return Purchase(holds, work, cost, shortfall if shortfall > rounding else 0.0)


def _take(basket: _Basket, step: _Step, count: int, end: float) -> None:
    if not count:
        return
    offer = step.offer
    cost = count * step.cost_to(end)
    basket.work += count * step.work_to(end)
    basket.cost += cost
    basket.budget -= cost
    basket.allowances[offer.pool] -= count * (end - max(step.since, offer.billed_from))
    # For a first step, `at` counts those that have taken it; for a later one, those that can.
    basket.at[offer, step.since] += count if step.first else -count
    basket.at[offer, end] += count
    basket.seats -= count * offer.slots * step.first
    basket.taken.append((step, count, end))


def _per_seat(offer: Offer) -> float:
    return offer.work(offer.horizon) / offer.slots


def _workers_for(seats: float, slots: int) -> int:
    return max(math.ceil(min(seats, 1e9) / slots), 0)
