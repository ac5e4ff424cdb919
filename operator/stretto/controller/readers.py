"""Gets a table out of a store, through a pod: the operator mounts no claim and holds no key."""

import asyncio
import contextlib
import time
from typing import Final

from stretto.api.stage import EnsembleStageSpec
from stretto.controller import pod_states, pod_troubles
from stretto.controller.client import PODS, ApiError, Client, Object
from stretto.controller.errors import RefusedError, StalledError
from stretto.controller.pods import Agent, Applied, reader_pod
from stretto.dispatch.protocol import Fetch, Unreadable
from stretto.dispatch.server import Errand
from stretto.parameters.table import MAX_BYTES

_LOOK_SPACING: Final = 1.0
# Long enough for an autoscaler to bring a node.
_PATIENCE: Final = 600.0


class Readers:
    def __init__(self, client: Client, agent: Agent, errands: dict[str, Errand]) -> None:
        """`errands` is what the gateway gives to pods that dial in, by their UID."""
        self._client, self._agent, self._errands = client, agent, errands

    async def read(self, owner: Applied, step: str, spec: EnsembleStageSpec, path: str) -> bytes:
        pod = await self._create(reader_pod(owner, step, spec, self._agent))
        uid = pod["metadata"]["uid"]
        answers: asyncio.Queue[bytes | Unreadable] = asyncio.Queue()
        self._errands[uid] = Errand(Fetch(path, MAX_BYTES), answers.put_nowait)
        try:
            answer = await self._await(pod, answers)
        finally:
            del self._errands[uid]
            # If this fails, the pod still goes with its stage.
            with contextlib.suppress(ApiError):
                await self._client.delete(PODS.path_of(pod), uid)
        if isinstance(answer, bytes):
            return answer
        message = f"The table {path} cannot be read: {answer.message.rstrip('.')}."
        if answer.final:
            raise RefusedError("InvalidTable", message)
        raise StalledError("StoreError", f"{message} It is tried again.")

    async def _create(self, wanted: Object) -> Object:
        try:
            return await self._client.create(PODS.path(wanted["metadata"]["namespace"]), wanted)
        except ApiError as error:
            if error.reason == "AlreadyExists":
                # It is left from an earlier try. The next one finds its name free.
                if old := await self._client.find(PODS.path_of(wanted)):
                    await self._client.delete(PODS.path_of(old), old["metadata"]["uid"])
                raise
            if error.transient:
                raise
            raise _stalled("WorkerRefused", f"the API server refused it: {error}") from error

    async def _await(
        self, pod: Object, answers: asyncio.Queue[bytes | Unreadable]
    ) -> bytes | Unreadable:
        began = time.monotonic()
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SPACING):
                    return await answers.get()
            now = await self._client.find(PODS.path_of(pod))
            waited = time.monotonic() - began
            if not answers.empty():
                continue
            if now is None or pod_states.end(now):
                raise _stalled("WorkerFailed", pod_states.last_words(now or pod) or "it is gone")
            if waited > pod_troubles.GRACE and (
                block := pod_states.block(now) or await pod_troubles.unmounted(self._client, now)
            ):
                raise _stalled(*block)
            if waited > _PATIENCE:
                raise _stalled("WorkerFailed", "it has not answered in 10 minutes")


def _stalled(reason: str, cause: str) -> StalledError:
    return StalledError(reason, f"The pod that reads the table cannot run: {cause}")
