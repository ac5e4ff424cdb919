"""A stage's series."""

import asyncio
import copy
from typing import Final

from stretto.api.status import EnsembleStageStatus
from stretto.controller import ledgers
from stretto.controller.client import Client, Object
from stretto.controller.metrics import owners
from stretto.controller.metrics.families import Family
from stretto.core.ledger import Stored
from stretto.core.stage import Stage
from stretto.core.status import status
from stretto.core.tally import Tally

FAMILIES: Final = owners.FAMILIES | {"members": Family("gauge", "Members by state.")}


def add(series: owners.OwnerSeries, resource: Object, running: Stage | None, now: float) -> None:
    if running:
        # Making a status stamps the conditions, and a scrape must leave no mark.
        summary = status(copy.copy(running), now)
        series.add_running(running, summary, now)
    else:
        summary = EnsembleStageStatus.model_validate(resource.get("status", {}))
        series.add_stored(summary)
    for state, count in summary.members or ():
        if state != "total":
            series.add("members", count, state=state)


async def recall(client: Client, namespace: str, uid: str) -> Tally:
    objects = (await ledgers.read(client, namespace, uid)).objects
    return await asyncio.to_thread(lambda: Tally.of(Stored(uid, objects).records()))
