"""Reads stages, workflows and pools at each scrape."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Final, TypeVar

from prometheus_client.core import GaugeMetricFamily, Metric

from stretto.controller import metrics
from stretto.controller.client import Client, Object
from stretto.controller.driver import Driver
from stretto.controller.metrics import pools, stages, workflows
from stretto.controller.metrics.families import Families, Family
from stretto.controller.metrics.owners import OwnerSeries
from stretto.controller.metrics.retention import Retention
from stretto.controller.mirror import Mirror
from stretto.core.reactor import Owner

_LAG_SPACING: Final = 0.5

Kind = TypeVar("Kind", bound=Owner)


class Exporter:
    """A standby has listed nothing, and so exports nothing of stages, workflows and pools."""

    def __init__(
        self,
        client: Client,
        driver: Driver,
        stages_mirror: Mirror,
        leads: Callable[[], bool],
        workflows_mirror: Mirror,
    ) -> None:
        self._driver, self._leads = driver, leads
        self._stages = Retention(driver, stages_mirror, partial(stages.recall, client))
        self._workflows = Retention(driver, workflows_mirror, partial(workflows.recall, client))

    def collect(self) -> Iterator[Metric]:
        reactor, leads = self._driver.reactor, float(self._leads())
        yield GaugeMetricFamily("stretto_leader", "1 if this operator is the one to act.", leads)
        yield from self._of("stage", stages.FAMILIES, stages.add, self._stages, reactor.stages)
        yield from self._of(
            "workflow", workflows.FAMILIES, workflows.add, self._workflows, reactor.workflows
        )
        of_pools = Families("stretto_pool_", pools.FAMILIES)
        for name, pool in reactor.pools.items():
            pools.add(of_pools, name, pool, self._driver.now())
        yield from of_pools

    async def run(self) -> None:
        await asyncio.gather(self._stages.run(), self._workflows.run(), _measure_lag())

    def _of(
        self,
        noun: str,
        declared: Mapping[str, Family],
        add: Callable[[OwnerSeries, Object, Kind | None, float], None],
        retention: Retention,
        in_core: Mapping[str, Kind],
    ) -> Families:
        families, now = Families(f"stretto_{noun}_", declared), self._driver.now()
        for resource in retention.exported():
            uid, series = resource["metadata"]["uid"], OwnerSeries(families, noun, resource)
            owner = in_core.get(uid)
            # A bug here is met by the owner's own run too, which tells of it.
            with contextlib.suppress(Exception):
                add(series, resource, owner if self._driver.follows(uid) else None, now)
                if tally := owner.tally if owner else retention.tallies.get(uid):
                    series.add_tally(tally, owner)
        return families


async def _measure_lag() -> None:
    clock = asyncio.get_running_loop().time
    while True:
        due = clock() + _LAG_SPACING
        await asyncio.sleep(_LAG_SPACING)
        metrics.LOOP_LAG_SECONDS.observe(max(clock() - due, 0.0))
