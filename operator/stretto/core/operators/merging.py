"""Puts what one operator has learned of a pool into a status that others write too.

Each takes three: the operator's own view as the status last accounted for it, its view now, and the
status. Only what has changed between the first two is carried over. So sums are totals, and
operators that see a thing differently do not answer each other's writes.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from stretto.api import units
from stretto.api.pool import Losses, WorkerPoolStatus
from stretto.api.prewarm import PrewarmStatus, Spending
from stretto.core.pool import PROGRAMS_REMEMBERED

Item = TypeVar("Item")

_TINY = 1e-12


def status(
    old: WorkerPoolStatus, new: WorkerPoolStatus, seen: WorkerPoolStatus, now: float
) -> WorkerPoolStatus:
    def newest(field: str, key: Callable[[Any], Hashable]) -> list[Any]:
        items = _keyed(*(getattr(each, field) or () for each in (old, new, seen)), key=key)
        return items[-PROGRAMS_REMEMBERED:]

    def latest(field: str) -> Any:
        return getattr(seen if getattr(new, field) == getattr(old, field) else new, field)

    losses = [each.losses or Losses() for each in (old, new, seen)]
    lost = Losses(**_sums(losses, "workers_lost", "worker_hours"))
    merged = {
        **_sums((old, new, seen), "core_hours_used"),
        **{field: latest(field) for field in ("startup", "agent_image")},
        "losses": lost if lost.worker_hours else None,
        "runtimes": newest("runtimes", lambda each: each.program),
        "tunings": newest("tunings", lambda each: each.key) or None,
        "waits": newest("waits", lambda each: (each.urgency, each.full)) or None,
        "phases": newest("phases", lambda each: each.program) or None,
        "conditions": newest("conditions", lambda each: each.type),
        "prewarm": _prewarm(old.prewarm, new.prewarm, seen.prewarm, now),
    }
    return seen.model_copy(update=merged)


def _prewarm(
    old: PrewarmStatus | None, new: PrewarmStatus | None, seen: PrewarmStatus | None, now: float
) -> PrewarmStatus | None:
    if new is None:
        return seen
    three = old, new, seen = old or PrewarmStatus(), new, seen or PrewarmStatus()
    by_hour = [{each.hour: each.cost for each in one.spending} for one in three]
    spent = {
        hour: _sum(*(costs.get(hour, 0.0) for costs in by_hour)) for hour in by_hour[2] | by_hour[1]
    }
    held = _keyed(old.held, new.held, seen.held, key=lambda h: (h.namespace, h.kind, h.start_time))
    merged = {
        **_sums(three, "hits", "misses", "seconds_saved", "cost", "wasted"),
        "held": held,
        "spending": [Spending(hour=h, cost=cost) for h, cost in spent.items() if cost > _TINY],
        "habits": _keyed(old.habits, new.habits, seen.habits, key=lambda each: each.namespace),
        "kinds": _keyed(old.kinds, new.kinds, seen.kinds, key=lambda each: each.kind),
    }
    current = seen.next and seen.next != old.next and now < units.timestamp(seen.next.end_time)
    theirs = seen.next if current else None
    coming = filter(None, (new.next, theirs))
    merged["next"] = min(
        coming, key=lambda each: (units.timestamp(each.start_time), each.namespace), default=None
    )
    if (found := seen.model_copy(update=merged)) == seen:
        return seen
    return found.model_copy(update={"cost_last_day": new.cost_last_day})


def _sums(three: Sequence[object], *fields: str) -> dict[str, Any]:
    return {field: _sum(*(getattr(each, field) for each in three)) for field in fields}


def _sum(old: float, new: float, seen: float) -> float:
    return new if seen == old else max(seen + (new - old), 0)


def _keyed(
    old: Sequence[Item],
    new: Sequence[Item],
    seen: Sequence[Item],
    *,
    key: Callable[[Item], Hashable],
) -> list[Item]:
    before, now = ({key(each): each for each in items} for items in (old, new))
    merged = {key(each): each for each in seen if key(each) in now or key(each) not in before}
    for name, item in now.items():
        if item not in (before.get(name), merged.get(name)):
            merged.pop(name, None)
            merged[name] = item
    return list(merged.values())
