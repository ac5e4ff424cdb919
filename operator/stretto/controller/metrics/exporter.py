"""Chooses the stages that are exported, and reads them at each scrape."""

import asyncio
import contextlib
import heapq
import logging
from collections.abc import Callable, Iterator
from typing import Final

from prometheus_client.core import GaugeMetricFamily, Metric

from stretto.api import units
from stretto.api.status import EnsembleStageStatus
from stretto.controller import ledgers, metrics
from stretto.controller.client import ApiError, Client, Object
from stretto.controller.driver import Driver
from stretto.controller.metrics import pools, stages
from stretto.controller.metrics.families import Families
from stretto.controller.mirror import Mirror
from stretto.controller.tasks import wait_for
from stretto.core.ledger import Stored, UnreadableLedgerError
from stretto.core.tally import Tally

FINISHED_KEPT: Final = 200
"""The finished stages that are exported, newest first."""
TALLIES_KEPT: Final = 50
TALLY_SECONDS: Final = 900.0
"""A tally is a hundred series, so it stays only until every scraper has seen its last values."""

_REVIEW_SPACING: Final = 30.0
_LAG_SPACING: Final = 0.5

log = logging.getLogger(__name__)


class Exporter:
    """A standby has listed nothing, and so exports nothing of stages and pools."""

    def __init__(
        self,
        client: Client,
        driver: Driver,
        mirror: Mirror,
        leads: Callable[[], bool],
        workflows: Mirror | None = None,
    ) -> None:
        self._workflows = workflows
        self._client, self._driver, self._mirror, self._leads = client, driver, mirror, leads
        self._tallies: dict[str, Tally] = {}
        """Of finished stages, by UID."""
        self._finished = asyncio.Event()
        mirror.subscribe(self._on_stage)

    def collect(self) -> Iterator[Metric]:
        now, leads = self._driver.now(), float(self._leads())
        yield GaugeMetricFamily("stretto_leader", "1 if this operator is the one to act.", leads)
        of_stages = Families("stretto_stage_", stages.FAMILIES)
        for resource in self._exported():
            # A bug here is met by the stage's own run too, which tells of it.
            with contextlib.suppress(Exception):
                self._add_stage(of_stages, resource, now)
        yield from of_stages
        of_pools = Families("stretto_pool_", pools.FAMILIES)
        for name, pool in self._driver.reactor.pools.items():
            pools.add(of_pools, name, pool, now)
        yield from of_pools

    async def run(self) -> None:
        await asyncio.gather(self._keep_tallies(), _measure_lag())

    def _add_stage(self, families: Families, resource: Object, now: float) -> None:
        uid, series = resource["metadata"]["uid"], stages.StageSeries(families, resource)
        stage = self._driver.reactor.stages.get(uid)
        if stage and self._driver.follows(uid):
            series.add_running(stage, now)
        else:
            series.add_stored(EnsembleStageStatus.model_validate(resource.get("status", {})))
        if tally := stage.tally if stage else self._tallies.get(uid):
            series.add_tally(tally, stage)

    def _exported(self) -> list[Object]:
        # A stage may overlap for a moment with the one that had its name before.
        named = {
            (metadata["namespace"], metadata["name"]): resource
            for resource in self._mirror.objects.values()
            if "deletionTimestamp" not in (metadata := resource["metadata"])
        }
        finished = filter(_completion, named.values())
        unfinished = [resource for resource in named.values() if not _completion(resource)]
        return unfinished + heapq.nlargest(FINISHED_KEPT, finished, key=_completion)

    def _on_stage(self, resource: Object) -> None:
        uid = resource["metadata"]["uid"]
        if uid not in self._mirror.objects or not _completion(resource):
            self._tallies.pop(uid, None)
            return
        # Its last status is written before it leaves the core.
        if stage := self._driver.reactor.stages.get(uid):
            self._tallies[uid] = stage.tally
        self._finished.set()

    async def _keep_tallies(self) -> None:
        while True:
            await wait_for(self._finished, _REVIEW_SPACING)
            since = units.rfc3339(self._driver.now() - TALLY_SECONDS)
            recent = (each for each in self._mirror.objects.values() if _completion(each) >= since)
            newest = heapq.nlargest(TALLIES_KEPT, recent, key=_completion)
            kept = {resource["metadata"]["uid"]: resource for resource in newest}
            self._tallies = {uid: tally for uid, tally in self._tallies.items() if uid in kept}
            for uid, resource in kept.items():
                if uid not in self._tallies and "startTime" in resource["status"]:
                    await self._recall(uid, resource["metadata"]["namespace"])

    async def _recall(self, uid: str, namespace: str) -> None:
        """The operator that saw the stage end may have gone before it was scraped again."""
        try:
            objects = (await ledgers.read(self._client, namespace, uid)).objects
            tally = await asyncio.to_thread(lambda: Tally.of(Stored(uid, objects).records()))
        except ApiError as error:
            log.debug("Cannot read the ledger of the finished stage %s yet: %s", uid, error)
            return
        except UnreadableLedgerError:
            tally = Tally()
        except Exception:
            log.exception("Cannot count the ledger of the finished stage %s", uid)
            tally = Tally()
        self._tallies.setdefault(uid, tally)


def _completion(stage: Object) -> str:
    """These times sort as text."""
    return str(stage.get("status", {}).get("completionTime", ""))


async def _measure_lag() -> None:
    clock = asyncio.get_running_loop().time
    while True:
        due = clock() + _LAG_SPACING
        await asyncio.sleep(_LAG_SPACING)
        metrics.LOOP_LAG_SECONDS.observe(max(clock() - due, 0.0))
