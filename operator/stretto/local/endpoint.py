"""What the API server asks of a kubelet: logs and exec."""

import contextlib
from datetime import UTC, datetime, timedelta

from aiohttp import web

from stretto.local import logs
from stretto.local.container import Container
from stretto.local.execution import execute
from stretto.local.kubelet import Kubelet
from stretto.local.process import Launcher


def routes(kubelet: Kubelet, launcher: Launcher) -> list[web.RouteDef]:
    def container_of(request: web.Request) -> Container:
        if container := kubelet.find(**request.match_info):
            return container
        raise web.HTTPBadRequest(text="the pod has not run since the local cluster was started")

    async def get_logs(request: web.Request) -> web.StreamResponse:
        return await _serve_log(request, container_of(request))

    async def run(request: web.Request) -> web.StreamResponse:
        return await execute(request, container_of(request), launcher)

    return [
        web.get("/containerLogs/{namespace}/{name}/{container}", get_logs),
        web.route("*", "/exec/{namespace}/{name}/{container}", run),
    ]


async def _serve_log(request: web.Request, container: Container) -> web.StreamResponse:
    query, name, pod = request.query, container.name, request.match_info["name"]
    waiting = container.state.get("waiting")
    log = container.log
    if query.get("previous") == "true":
        log = log if waiting else container.previous_log
        if not log:
            text = f'previous terminated container "{name}" in pod "{pod}" not found'
            raise web.HTTPBadRequest(text=text)
    if not log:
        reason = waiting["reason"] if waiting else "ContainerCreating"
        text = f'container "{name}" in pod "{pod}" is waiting to start: {reason}'
        raise web.HTTPBadRequest(text=text)

    since = b""
    if "sinceTime" in query:
        since = logs.stamp(datetime.fromisoformat(query["sinceTime"]))
    elif "sinceSeconds" in query:
        since = logs.stamp(datetime.now(UTC) - timedelta(seconds=int(query["sinceSeconds"])))
    left = int(query.get("limitBytes", 2**63 - 1))
    chunks = log.read(
        tail=int(query["tailLines"]) if "tailLines" in query else None,
        since=since,
        timestamps=query.get("timestamps") == "true",
        follow=query.get("follow") == "true",
    )
    response = web.StreamResponse(headers={"Content-Type": "text/plain"})
    await response.prepare(request)
    with contextlib.suppress(ConnectionError):
        async for chunk in chunks:
            await response.write(chunk[:left])
            if (left := left - len(chunk)) <= 0:
                break
    return response
