"""Tells of each decision: an Event on the stage or workflow, a line in the log, and a count."""

import asyncio
import itertools
import logging
import time
from typing import Final

from stretto.api import units
from stretto.api.base import API_VERSION
from stretto.controller import logs, metrics
from stretto.controller.client import EVENTS, ApiError, Client, Object
from stretto.controller.tasks import pauses

_BACKLOG: Final = 1000
_TRIES: Final = 8

log = logging.getLogger(__name__)


class Announcer:
    """Events are a courtesy: they are dropped rather than waited for. The ledger has them all."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._queue: asyncio.Queue[Object] = asyncio.Queue(_BACKLOG)

    def say(self, about: Object, reason: str, message: str, *, warning: bool = False) -> None:
        level = logging.WARNING if warning else logging.INFO
        fields = logs.about(about) | {"reason": reason}
        name = "{namespace}/{name}".format_map(about["metadata"])
        log.log(level, "%s %s: %s", name, reason, message, extra=fields)
        metrics.DECISIONS.labels(reason).inc()
        if self._queue.full():
            self._queue.get_nowait()
            self._queue.task_done()
        self._queue.put_nowait(_event(about, reason, message, warning))

    async def run(self) -> None:
        while True:
            await self._post(await self._queue.get())
            self._queue.task_done()

    async def flush(self) -> None:
        await self._queue.join()

    async def _post(self, event: Object) -> None:
        for pause in itertools.islice(pauses(), _TRIES):
            try:
                await self._client.create(EVENTS.path(event["metadata"]["namespace"]), event)
                return
            except ApiError as error:
                if not error.transient:
                    if error.status != 409:
                        log.warning("Cannot leave an Event: %s", error)
                    return
                await asyncio.sleep(pause)


def _event(about: Object, reason: str, message: str, warning: bool) -> Object:
    now, metadata = units.rfc3339(time.time()), about["metadata"]
    return {
        "metadata": {
            "name": f"{metadata['name'][:230].rstrip('.-')}.{time.time_ns():x}",
            "namespace": metadata["namespace"],
        },
        "involvedObject": {"apiVersion": API_VERSION, "kind": about["kind"]}
        | {key: metadata[key] for key in ("namespace", "name", "uid")},
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": message,
        "source": {"component": "stretto"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
