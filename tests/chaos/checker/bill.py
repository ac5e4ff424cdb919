"""What each worker cost, by the rules of docs/decisions.md and the checker's own observations."""

import math
from dataclasses import dataclass


@dataclass
class Life:
    name: str
    owner: str
    pool: str
    created: float
    placed: float | None = None
    end: float | None = None


def lives(seen):
    """By pod. One that has run ends with its last process, whatever the API server knows."""
    found = {each.pod: Life(each.name, each.owner, each.pool, each.at) for each in seen["created"]}
    ran = {each.pod for each in seen["started"]}
    for each in seen["placed"]:
        found[each.pod].placed = each.at
    for each in seen["over"]:
        if each.pod not in ran:
            found[each.pod].end = each.time
    for each in seen["started"] + seen["stopped"]:
        if each.pod in found and each.pod in ran:
            found[each.pod].end = each.time if each.kind == "stopped" else None
    return found


def cost(life, seen, until=math.inf):
    """A worker that has not ended is billed up to the last observation."""
    [pool] = (each.spec for each in seen["pool"] if each.name == life.pool)
    if "price" not in pool:
        return 0.0
    end = min(seen["end"][-1].time if life.end is None else life.end, until)
    longest_wait = 2 * _seconds(pool["startupTime"])
    if life.placed is None and end - life.created >= longest_wait:
        return 0.0
    start = max(life.created, (life.placed or end) - longest_wait)
    price = pool["price"]
    step = _seconds(price.get("billingIncrement", "1s"))
    billed = max(end - start, _seconds(price.get("minimumBilled", "0s")))
    readings = [each for each in seen["price"] if each.pool == life.pool]

    def per_hour(time):
        earlier = (each.value for each in reversed(readings) if each.time <= min(time, end))
        return next(earlier, price["perWorkerHour"])

    return sum(per_hour(start + n * step) for n in range(math.ceil(billed / step))) * step / 3600


def _seconds(duration):
    return float(duration.removesuffix("s"))
