"""The stand-in for a node autoscaler: it makes and removes Node objects."""

import asyncio
import time
from collections import defaultdict

from aiohttp import web

from stretto.api.pool import WorkerPool
from stretto.local import nodes
from stretto.local.client import ApiError, Client, Object
from stretto.local.mirror import Mirror, reconcile
from stretto.local.scaling import is_waiting, scale

_CAP = "local.stretto.dev/nodes"


class Autoscaler:
    def __init__(self, client: Client, port: int, pods: Mirror, nodes: Mirror, pools: Mirror):
        self._client = client
        self._endpoint = {"daemonEndpoints": {"kubeletEndpoint": {"Port": port}}}
        self._pods, self._nodes, self._pools = pods, nodes, pools
        self._parsed: dict[tuple[str, int], WorkerPool | None] = {}
        self._since: dict[tuple[str, bool], float] = {}
        self._complaints: dict[tuple[str, str], str] = {}

    async def run(self) -> None:
        await self._nodes.listed.wait()
        # Nodes from before the last `down` still name the port of that time.
        for node in self._nodes.all():
            await self._client.patch_status(_path(node), node["metadata"]["uid"], self._endpoint)
        await reconcile(self._step, self._pods, self._nodes, self._pools)

    async def filter(self, request: web.Request) -> web.Response:
        """The scheduler's extender: of the nodes that suit a pod, which may it have?"""
        question = await request.json()
        pools = [pool for _, pool in self._current_pools()]
        allowed, refused = [], {}
        for node in question["Nodes"]["items"]:
            if why := nodes.refusal(question["Pod"], node, pools):
                refused[node["metadata"]["name"]] = why
            else:
                allowed.append(node)
        return web.json_response(
            {"Nodes": {"items": allowed}, "FailedAndUnresolvableNodes": refused}
        )

    async def preempt(self, request: web.Request) -> web.Response:
        """Likewise, so that no pod is evicted from a node that the other may not have."""
        question = await request.json()
        pools = [pool for _, pool in self._current_pools()]
        named = {node["metadata"]["name"]: node for node in self._nodes.all()}
        allowed = {
            name: victims | {"Pods": [{"UID": pod["metadata"]["uid"]} for pod in victims["Pods"]]}
            for name, victims in question["NodeNameToVictims"].items()
            if name in named and not nodes.refusal(question["Pod"], named[name], pools)
        }
        return web.json_response({"NodeNameToMetaVictims": allowed})

    async def _step(self) -> float | None:
        pools, pods, present = self._current_pools(), self._pods.all(), self._nodes.all()
        busy = {pod["spec"].get("nodeName") for pod in pods if not nodes.has_ended(pod)}
        ages = self._ages(pods, [node for node in present if node["metadata"]["name"] not in busy])
        nodes_in: dict[str | None, list[Object]] = defaultdict(list)
        pods_in: dict[str | None, list[Object]] = defaultdict(list)
        home = {node["metadata"]["name"]: nodes.pool_of_node(node) for node in present}
        for node in present:
            nodes_in[nodes.pool_of_node(node)].append(node)
        for pod in pods:
            bound = home.get(pod["spec"].get("nodeName"))
            pods_in[bound or nodes.pool_of_pod(pod, (pool for _, pool in pools))].append(pod)

        if nodes.GENERAL not in home:
            await self._add(nodes.general_node())
        delays = []
        for raw, pool in pools:
            name = pool.metadata.name
            scaling = scale(pool, await self._cap(raw), nodes_in.pop(name, []), pods_in[name], ages)
            delays += scaling.look_again_in
            await asyncio.gather(*map(self._remove, scaling.remove))
            try:
                for node in scaling.add:
                    await self._add(node)
            except ApiError as error:
                await self._complain(raw, "NodeRefused", f"Cannot add a node: {error}")
                delays.append(5)

        for deleted_pool in nodes_in.keys() - {None}:
            for node in nodes_in[deleted_pool]:
                if node["metadata"]["name"] not in busy:
                    await self._remove(node)
        return min(delays, default=None)

    def _current_pools(self) -> list[tuple[Object, WorkerPool]]:
        known, self._parsed, pools = self._parsed, {}, []
        for raw in self._pools.all():
            key = raw["metadata"]["uid"], raw["metadata"]["generation"]
            pool = self._parsed[key] = known[key] if key in known else _parse(raw)
            if pool:
                pools.append((raw, pool))
        return pools

    def _ages(self, pods: list[Object], empty: list[Object]) -> dict[str, float]:
        # By our own clock, as a creationTimestamp is rounded down to the second.
        now = time.monotonic()
        states = [
            (pod["metadata"]["uid"], nodes.has_ended(pod))
            for pod in pods
            if is_waiting(pod) or nodes.has_ended(pod)
        ]
        states += [(node["metadata"]["uid"], True) for node in empty]
        self._since = {state: self._since.get(state, now) for state in states}
        return {uid: now - since for (uid, _), since in self._since.items()}

    async def _cap(self, pool: Object) -> int | None:
        text = pool["metadata"].get("annotations", {}).get(_CAP)
        if text is None:
            return None
        if text.isdecimal():
            return int(text)
        message = f'{_CAP} is {text!r}, and is ignored. Write a whole number, such as "2".'
        await self._complain(pool, "InvalidAnnotation", message)
        return None

    async def _complain(self, pool: Object, reason: str, message: str) -> None:
        key = pool["metadata"]["uid"], reason
        if self._complaints.get(key) != message:
            self._complaints[key] = message
            await self._client.warn(pool, reason, message)

    async def _add(self, node: Object) -> None:
        status = node["status"] | self._endpoint
        await self._client.create("/api/v1/nodes", node | {"status": status})

    async def _remove(self, node: Object) -> None:
        await self._client.delete(_path(node), node["metadata"]["uid"])


def _parse(raw: Object) -> WorkerPool | None:
    try:
        return WorkerPool.model_validate(
            {"metadata": {"name": raw["metadata"]["name"]}}
            | {key: raw[key] for key in ("apiVersion", "kind", "spec")}
        )
    except (KeyError, ValueError):
        return None


def _path(node: Object) -> str:
    return f"/api/v1/nodes/{node['metadata']['name']}"
