"""Deletes finished stages and workflows when their `ttlAfterFinished` is up."""

import asyncio
import logging
from functools import partial

from pydantic import ValidationError

from stretto.controller import logs
from stretto.controller.client import ApiError, Object
from stretto.controller.context import Context
from stretto.controller.sorts import Sort, sorts
from stretto.controller.tasks import pauses
from stretto.core import endings

log = logging.getLogger(__name__)


class Expiry:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._timers: dict[str, asyncio.Task[None]] = {}
        for sort in sorts(context):
            sort.mirror.subscribe(partial(self._on_seen, sort))

    def close(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    def _on_seen(self, sort: Sort, resource: Object) -> None:
        uid = resource["metadata"]["uid"]
        if timer := self._timers.pop(uid, None):
            timer.cancel()
        finished = "completionTime" in resource.get("status", {})
        if (
            not (finished and "ttlAfterFinished" in resource["spec"])
            or uid not in sort.mirror.objects
        ):
            return
        try:
            time = endings.expiry(sort.model.model_validate(resource))
        except ValidationError:
            return
        if time is not None:
            self._timers[uid] = asyncio.create_task(self._delete(sort, resource, time))

    async def _delete(self, sort: Sort, resource: Object, time: float) -> None:
        await asyncio.sleep(time - self._context.driver.now())
        metadata, path = resource["metadata"], sort.mirror.kind.path_of(resource)
        for pause in pauses(first=1, longest=60):
            try:
                # Only as it was seen: a rerun that is on its way must not be deleted.
                version = metadata["resourceVersion"]
                await self._context.client.delete(path, metadata["uid"], version)
                return
            except ApiError as error:
                log.warning(
                    "Cannot delete the expired %s %s yet: %s",
                    sort.noun,
                    metadata["name"],
                    error,
                    extra=logs.about(resource),
                )
                await asyncio.sleep(pause)
