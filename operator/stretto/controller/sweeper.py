"""Deletes every worker pod that nobody wants."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable

from stretto.api.ledger import STAGE_UID_LABEL
from stretto.controller.client import PODS, ApiError, Client, Object
from stretto.controller.mirror import Mirror
from stretto.controller.tasks import Tasks, pauses

log = logging.getLogger(__name__)


def stage_of(pod: Object) -> str:
    return str(pod["metadata"].get("labels", {}).get(STAGE_UID_LABEL, ""))


class Sweeper:
    def __init__(
        self, client: Client, pods: Mirror, tasks: Tasks, wanted: Callable[[Object], bool]
    ) -> None:
        self._client, self._pods, self._tasks, self._wanted = client, pods, tasks, wanted
        self._by_stage: dict[str, set[str]] = defaultdict(set)
        self._deleting: set[str] = set()
        pods.subscribe(self._on_pod)

    def pods_of(self, stage: str) -> list[Object]:
        uids = self._by_stage.get(stage, ())
        return [self._pods.objects[uid] for uid in uids if uid in self._pods.objects]

    def sweep(self, stage: str) -> None:
        for pod in self.pods_of(stage):
            self.consider(pod)

    def consider(self, pod: Object) -> None:
        uid = pod["metadata"]["uid"]
        going = uid in self._deleting or pod["metadata"].get("deletionTimestamp")
        if uid in self._pods.objects and not going and not self._wanted(pod):
            self._deleting.add(uid)
            self._tasks.start(self._delete(pod))

    def _on_pod(self, pod: Object) -> None:
        uid, stage = pod["metadata"]["uid"], stage_of(pod)
        if uid in self._pods.objects:
            self._by_stage[stage].add(uid)
            self.consider(pod)
            return
        self._deleting.discard(uid)
        self._by_stage[stage].discard(uid)
        if not self._by_stage[stage]:
            del self._by_stage[stage]

    async def _delete(self, pod: Object) -> None:
        for pause in pauses(first=0.5, longest=30):
            try:
                await self._client.delete(PODS.path_of(pod), pod["metadata"]["uid"])
                return
            except ApiError as error:
                log.warning("Cannot delete the pod %s yet: %s", pod["metadata"]["name"], error)
                await asyncio.sleep(pause)
