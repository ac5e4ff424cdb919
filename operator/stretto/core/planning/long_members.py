"""Finds faster workers for members that are too long for the cheapest pool.

The market counts work as a fluid, so it would buy more of the cheap workers, none of which can
finish such a member in time.
"""

import math

import numpy as np

from stretto.core.planning.beliefs import Beliefs
from stretto.core.planning.offers import Hold, Offer

_MOST = 64
# A member is long if it has this many times the work of the average one that waits.
_LONG = 2.0


def holds(beliefs: Beliefs, offers: list[Offer], target: float, budget: float) -> dict[Offer, Hold]:
    runtimes = beliefs.runtimes
    longest = runtimes.queue[:_MOST]
    longest = longest[runtimes.mean[longest] > _LONG * beliefs.member_work]
    if not budget or not len(longest):
        return {}
    new = [o for o in offers if not o.worker and not o.tariff.free and o.work(o.horizon)]
    new.sort(key=lambda offer: offer.price(-math.inf, offer.horizon))

    def room(offer: Offer) -> float:
        return float((target - offer.start) / runtimes.paces[offer.pool])

    lengths = np.sqrt(runtimes.mean[longest] * runtimes.high[longest])
    left = sorted(lengths[lengths > room(new[0])].tolist(), reverse=True) if new else []
    at_hand = sorted((o for o in offers if o.worker or o.tariff.free), key=lambda o: o.tariff)
    found = {}
    for offer in [*at_hand, *new[1:]]:
        if not left or beliefs.arrivals[offer.pool].overdue:
            continue
        loads, rest = _pack(left, offer.count * offer.slots, room(offer))
        if loads and not offer.tariff.free:
            workers = math.ceil(len(loads) / offer.slots)
            hold = Hold(offer, workers, offer.end_for(offer.slots * max(loads)))
            if workers * offer.cost(hold.end) > budget:
                continue
            found[offer], budget = hold, budget - workers * offer.cost(hold.end)
        left = rest
    return found


def _pack(lengths: list[float], slots: int, room: float) -> tuple[list[float], list[float]]:
    """First fit: the work in each slot that is used, and the members that found none."""
    loads: list[float] = []
    rest = []
    for length in lengths:
        slot = next((i for i, load in enumerate(loads) if load + length <= room), None)
        if slot is not None:
            loads[slot] += length
        elif length <= room and len(loads) < slots:
            loads.append(length)
        else:
            rest.append(length)
    return loads, rest
