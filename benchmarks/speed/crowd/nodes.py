"""Does for each worker's pod what a scheduler and a kubelet would."""

import asyncio
import dataclasses
import time
from pathlib import Path

from benchmarks.speed.crowd.agent import Agent, Seen
from benchmarks.speed.crowd.plane import follow
from stretto.agent.settings import Settings
from stretto.api.units import rfc3339
from stretto.controller.mounts import AUDIENCE
from stretto.controller.pods import CONTAINER
from stretto.local.client import ApiError, Client, Object

_NODE = "crowd"
_PODS = "/api/v1/namespaces/default/pods"
_STARTING_AT_ONCE = 16


class Nodes:
    def __init__(self, client: Client, tokens: Path) -> None:
        self._client, self._tokens = client, tokens
        self._tasks = asyncio.TaskGroup()
        self._turn = asyncio.Semaphore(_STARTING_AT_ONCE)
        self._deleted: dict[str, asyncio.Future[None]] = {}
        self.agents: dict[str, Agent] = {}
        """Those that run, by their pod's UID."""
        self.seen = Seen()

    @property
    def pods(self) -> int:
        return len(self._deleted)

    @property
    def connected(self) -> int:
        return sum(agent.connected for agent in self.agents.values())

    async def run(self) -> None:
        await self._client.create("/api/v1/nodes", {"metadata": {"name": _NODE}})
        async with self._tasks:
            await follow(self._client, _PODS, self._on_pod)

    def _on_pod(self, pod: Object, present: bool) -> None:
        uid, going = pod["metadata"]["uid"], not present or "deletionTimestamp" in pod["metadata"]
        if uid not in self._deleted and not going:
            self._deleted[uid] = asyncio.get_running_loop().create_future()
            self._tasks.create_task(self._live(pod, self._deleted[uid]))
        elif going and (deleted := self._deleted.get(uid)) and not deleted.done():
            deleted.set_result(None)

    async def _live(self, pod: Object, deleted: asyncio.Future[None]) -> None:
        uid, path = pod["metadata"]["uid"], f"{_PODS}/{pod['metadata']['name']}"
        try:
            async with self._turn:
                settings = await self._start(pod, path)
        except ApiError as error:
            # It was deleted before it could start.
            if error.status not in (404, 409):
                raise
        else:
            agent = self.agents[uid] = Agent(settings, self.seen)
            exit_code = await agent.run(deleted)
            del self.agents[uid]
            settings.token_file.unlink()
            if exit_code is not None:
                ended = {"terminated": {"exitCode": exit_code}}
                phase = "Failed" if exit_code else "Succeeded"
                await self._client.patch_status(path, uid, _status(phase, ended))
        await deleted
        await self._client.delete(path, uid)
        del self._deleted[uid]

    async def _start(self, pod: Object, path: str) -> Settings:
        named = {key: pod["metadata"][key] for key in ("name", "uid")}
        await self._client.post(f"{path}/binding", {"metadata": named, "target": {"name": _NODE}})
        reference = {"apiVersion": "v1", "kind": "Pod"} | named
        bound = {"audiences": [AUDIENCE], "boundObjectRef": reference}
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        issued = await self._client.post(f"{account}/token", {"spec": bound})
        running = {"running": {"startedAt": rfc3339(time.time())}}
        await self._client.patch_status(path, named["uid"], _status("Running", running))
        (token_file := self._tokens / named["uid"]).write_text(issued["status"]["token"])
        variables = pod["spec"]["containers"][0]["env"]
        settings = Settings.read({each["name"]: each.get("value", "") for each in variables})
        return dataclasses.replace(settings, token_file=token_file)


def _status(phase: str, state: Object) -> Object:
    container = {"name": CONTAINER, "state": state, "ready": phase == "Running", "restartCount": 0}
    return {"phase": phase, "containerStatuses": [container | {"image": "any", "imageID": "any"}]}
