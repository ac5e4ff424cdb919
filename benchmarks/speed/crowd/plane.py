"""The local cluster without its scheduler and nodes, whose work grows faster than its pods."""

import asyncio
import contextlib
import resource
import tempfile
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import aiohttp

from stretto.local.client import Client, Object
from stretto.local.cluster import install
from stretto.local.container import Host
from stretto.local.control_plane import ControlPlane, free_ports
from stretto.local.layout import Cluster
from stretto.local.process import Launcher
from stretto.local.service import Services
from stretto.local.startup import Startup


@contextlib.asynccontextmanager
async def bare_plane() -> AsyncIterator[tuple[Cluster, Client]]:
    """Its programs end with this process, and are started again if they are killed."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    async with contextlib.AsyncExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="stretto-bench-"))
        cluster = Cluster(Path(directory))
        cluster.log("operator").parent.mkdir()
        cluster.state.mkdir(mode=0o700)
        launcher = Launcher(stack.enter_context(cluster.lock.open("ab")).fileno())
        plane = ControlPlane(cluster, install() / "bin", free_ports())
        plane.write_files()
        connector = aiohttp.TCPConnector(ssl=plane.certificates.client_context(), limit=32)
        session = aiohttp.ClientSession(plane.server, connector=connector)
        client = Client(await stack.enter_async_context(session))
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        services = Services(cluster, launcher, tasks)
        for name in ("etcd", "kube-apiserver", "kube-controller-manager", "operator"):
            stack.push_async_callback(services.stop, name, 0)
        host = Host(client, cluster, launcher, "", plane.ports.api)
        startup = Startup(plane, host, services, tasks)
        await startup.api_server()
        services.start("kube-controller-manager", plane.controller_manager(), {})
        await startup.operator(None)
        while not await client.find("/api/v1/namespaces/default/serviceaccounts/default"):
            await asyncio.sleep(0.1)
        services.restart = True
        yield cluster, client


async def follow(client: Client, path: str, tell: Callable[[Object, bool], None]) -> None:
    """Tells of each object as it changes, and whether it is still there."""
    known: dict[str, Object] = {}
    while True:
        listing = await client.get(path)
        before, known = known, {item["metadata"]["uid"]: item for item in listing["items"]}
        for uid, item in (before | known).items():
            tell(item, uid in known)
        async for event in client.watch(path, listing["metadata"]["resourceVersion"]):
            item, present = event["object"], event["type"] != "DELETED"
            known[item["metadata"]["uid"]] = item
            if not present:
                del known[item["metadata"]["uid"]]
            tell(item, present)
