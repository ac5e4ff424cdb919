"""What each worker, existing or obtainable, could do before a target time, and at what price."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from stretto.core.billing import Tariff
from stretto.core.planning.beliefs import Beliefs
from stretto.core.planning.snapshot import WorkerView

# Increments up to this long are never worth fitting members into.
_LONGEST_FINE = 59.0


@dataclass(slots=True, eq=False)
class Offer:
    """An existing worker, or up to `count` new ones alike."""

    pool: int
    worker: WorkerView | None
    count: int
    tariff: Tariff
    slots: int
    billed_from: float
    # It can start on waiting members at `start`, is paid for up to `paid`, and is of no use
    # beyond `horizon`.
    start: float
    paid: float
    horizon: float
    rate: float
    # One member's time there.
    member: float
    # Whether it is billed in increments so long that they, and not members, set its end.
    coarse: bool
    # Whether it should stop at its horizon, even if members are left.
    retreats: bool
    # Whether it is to be had only once other stages have ended.
    later: bool = False

    def work(self, end: float) -> float:
        return self.rate * max(min(end, self.horizon) - self.start, 0.0)

    def cost(self, end: float) -> float:
        """What holding one worker to this time adds to the bill."""
        if end <= self.paid:
            return 0.0
        sunk = self.tariff.cost(self.paid - self.billed_from) if self.worker else 0.0
        return self.tariff.cost(end - self.billed_from) - sunk

    def price(self, since: float, end: float) -> float:
        """The cost of each unit of the work that it does between two times."""
        work = self.work(end) - self.work(since)
        return (self.cost(end) - self.cost(since)) / work if work > 0 else math.inf

    def end_for(self, work: float) -> float:
        """The end of the shortest lease that does this work, with all the time that it pays for."""
        seconds = work / self.rate if self.worker else max(work / self.rate, self.member)
        return min(self.boundary(min(self.start + seconds, self.horizon)), self.horizon)

    def boundary(self, time: float) -> float:
        return self.billed_from + self.tariff.billed(time - self.billed_from)


class Hold(NamedTuple):
    """So many workers of an offer, until a time."""

    offer: Offer
    workers: int
    end: float


def offers(beliefs: Beliefs, target: float, overhang: float, delay: float = 0.0) -> list[Offer]:
    """`overhang` is the work by which the last member to end outlasts the average one.

    Priced workers are requested no sooner than `delay` from now.
    """
    snapshot, found = beliefs.snapshot, []
    safe = not snapshot.even_odds and any(p.limit and not p.preemptible for p in snapshot.pools)
    terms = [_Terms(beliefs, i, target, overhang, safe) for i in range(len(snapshot.pools))]
    held, spare_slots = [0] * len(terms), [0] * len(terms)
    for worker, free_at in zip(snapshot.workers, beliefs.free_at, strict=True):
        held[worker.pool] += 1
        spare_slots[worker.pool] += worker.slots - sum(not a.benchmark for a in worker.running)
        if held[worker.pool] <= snapshot.pools[worker.pool].limit:
            found.append(terms[worker.pool].existing(worker, free_at))
    for index, pool in enumerate(snapshot.pools):
        useful = math.ceil((len(snapshot.waiting) - spare_slots[index]) / pool.slots)
        count = min(pool.limit - held[index], useful)
        if pool.allowance < pool.tariff.first_reservation:
            continue
        if pool.tariff.free:
            later = min(pool.later, useful - max(count, 0))
            if later > 0 and pool.later_at < target:
                found.append(terms[index].new(later, max(pool.later_at, beliefs.now)))
                found[-1].later = True
        elif beliefs.arrivals[index].overdue:
            continue
        if count > 0:
            found.append(terms[index].new(count, beliefs.now + delay * (not pool.tariff.free)))
    return found


class _Terms:
    def __init__(
        self, beliefs: Beliefs, index: int, target: float, overhang: float, safe: bool
    ) -> None:
        self.now, self.index, self.target = beliefs.now, index, target
        self.pool, self.arrivals = beliefs.snapshot.pools[index], beliefs.arrivals[index]
        pace = float(beliefs.runtimes.paces[index])
        self.member, self.last = beliefs.member_seconds(index), beliefs.last_work * pace
        self.wary = beliefs.last_work * float(beliefs.wary_paces(target)[index])
        self.slot_rate = beliefs.efficiency(index) / pace
        self.horizon = target - overhang * pace
        # Work that is lost near the end must have time to run again on a safe pool.
        self.retreats = self.pool.preemptible and safe and not self.pool.tariff.free
        self.redone = (
            min(self.last, self.pool.save_interval + self.arrivals.startup) * self.retreats
        )
        self.horizon -= self.redone

    def existing(self, worker: WorkerView, free_at: float) -> Offer:
        offer = self._offer(worker, 1, worker.tariff, worker.slots, worker.billed_from, free_at)
        offer.paid = offer.boundary(self.now)
        # A member that would run a little past what is paid for can be stopped and run again.
        if not (offer.coarse and offer.paid + self.arrivals.startup + self.member < self.horizon):
            offer.paid = offer.boundary(free_at if worker.ready is not None else self.now)
        return offer

    def new(self, count: int, requested: float) -> Offer:
        start = self.arrivals.ready(requested)
        billed_from = max(requested, start - self.pool.tariff.longest_billed_wait)
        return self._offer(None, count, self.pool.tariff, self.pool.slots, billed_from, start)

    def _offer(
        self,
        worker: WorkerView | None,
        count: int,
        tariff: Tariff,
        slots: int,
        billed_from: float,
        start: float,
    ) -> Offer:
        # Members are not divisible: it does at least one, if it has the time, or else none.
        has_time = start + self.wary + self.redone <= self.target
        horizon = max(self.horizon, start + self.last) if has_time else start
        coarse = not tariff.free and tariff.increment > max(
            self.member / 2, (self.target - self.now) / 50, _LONGEST_FINE
        )
        rate = slots * self.slot_rate
        if coarse:
            # Members seldom fill the time that is paid for exactly.
            rate /= 1 + 0.15 * self.member / tariff.increment
        return Offer(
            *(self.index, worker, count, tariff, slots, billed_from, start, billed_from, horizon),
            *(rate, self.member, coarse, self.retreats),
        )
