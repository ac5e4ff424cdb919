"""A pool's series, over all stages and workflows."""

from typing import Final

from stretto.controller.metrics.families import Families, Family
from stretto.core.pool import Pool

FAMILIES: Final = {
    "workers": Family("gauge", "Workers, over all stages and workflows."),
    "max_workers": Family("gauge", "The most workers at once."),
    "reserved_workers": Family("gauge", "The part of maxWorkers that an operator has reserved."),
    "operator_away": Family("gauge", "1 for an operator that keeps room and does not write."),
    "core_hours_used": Family("gauge", "Deprecated: stretto_pool_used_core_seconds, in hours."),
    "used_core_seconds": Family("gauge", "Core-seconds of all workers that have ended."),
    "allocation_core_seconds": Family("gauge", "The size of the pool's allocation."),
    "startup_seconds": Family("gauge", "The median of how long recent workers took to start."),
    "signal_state": Family("gauge", "1 for the signal's state."),
    "signal_value": Family("gauge", "The signal's last good value."),
    "signal_age_seconds": Family("gauge", "How long ago the last good value was read."),
    "signal_forecast": Family("gauge", "The value that plans count on."),
    "signal_error_ratio": Family("gauge", "How far forecasts have been off, of the value."),
    "wait_bound_seconds": Family("gauge", "The 95% bound on the newest request's wait."),
    "placeholders": Family("gauge", "Nodes that are held for an expected stage."),
    "prewarm_hits": Family("counter", "Times that an expected stage took nodes held for it."),
    "prewarm_misses": Family("counter", "Times that nodes were held in vain."),
    "prewarm_saved_seconds": Family("counter", "How much sooner stages had workers for that."),
    "prewarm_cost": Family("counter", "The cost of placeholders that have ended."),
    "prewarm_wasted_cost": Family("counter", "The part of it whose nodes were not taken."),
    "prewarm_cap_used_ratio": Family("gauge", "The share of maxCostPerDay that is committed."),
}


def add(families: Families, name: str, pool: Pool, now: float) -> None:
    labels, spec, status = {"pool": name}, pool.resource.spec, pool.status(now)
    families.add("workers", status.workers, labels)
    families.add("max_workers", spec.max_workers, labels)
    if reservation := pool.reservation:
        for operator, entry in (reservation.seen.operators or {}).items():
            families.add("reserved_workers", entry.reserved, labels, operator=operator)
        for operator in reservation.peers.absent(now):
            families.add("operator_away", 1, labels, operator=operator)
    families.add("core_hours_used", status.core_hours_used, labels)
    families.add("used_core_seconds", 3600 * status.core_hours_used, labels)
    if spec.allocation:
        families.add("allocation_core_seconds", 3600 * spec.allocation.core_hours, labels)
    if status.startup:
        families.add("startup_seconds", status.startup.median_seconds, labels)
    for waits in status.waits or ():
        full = str(waits.full).lower()
        families.add(
            "wait_bound_seconds", waits.bound_seconds, labels, urgency=waits.urgency, full=full
        )
    if (prewarm := status.prewarm) and spec.prewarm and pool.prewarming:
        own = sum(len(held.wanted) for held in prewarm.held)
        families.add("placeholders", own + pool.prewarming.held_by_others, labels)
        families.add("prewarm_hits", prewarm.hits, labels)
        families.add("prewarm_misses", prewarm.misses, labels)
        families.add("prewarm_saved_seconds", prewarm.seconds_saved, labels)
        families.add("prewarm_cost", prewarm.cost, labels)
        families.add("prewarm_wasted_cost", prewarm.wasted, labels)
        if cap := spec.prewarm.max_cost_per_day:
            families.add("prewarm_cap_used_ratio", prewarm.cost_last_day / cap, labels)
    for signal in status.signals:
        its = labels | {"signal": signal.name}
        families.add("signal_state", 1, its, state=signal.state, reason=signal.reason or "")
        families.add("signal_value", signal.value, its)
        families.add("signal_age_seconds", signal.age_seconds, its)
        families.add("signal_forecast", signal.forecast, its)
        families.add("signal_error_ratio", signal.error, its)
