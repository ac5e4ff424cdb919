"""A pool's series, over all stages."""

from typing import Final

from stretto.controller.metrics.families import Families, Family
from stretto.core.pool import Pool

FAMILIES: Final = {
    "workers": Family("gauge", "Workers, over all stages."),
    "max_workers": Family("gauge", "The most workers at once."),
    "core_hours_used": Family("gauge", "Core-hours of all workers that have ended."),
}


def add(families: Families, name: str, pool: Pool, now: float) -> None:
    labels = {"pool": name}
    families.add("workers", pool.workers, labels)
    families.add("max_workers", pool.resource.spec.max_workers, labels)
    families.add("core_hours_used", pool.core_hours_used, labels)
