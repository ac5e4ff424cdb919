"""`/healthz`, `/readyz` and `/metrics`. They share the event loop, so a hung loop fails them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import hdrs, web
from prometheus_client.core import Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from stretto.controller.metrics import DEPRECATED, REGISTRY


@dataclass
class _Collected:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def application(ready: Callable[[], bool], exporter: Collector) -> web.Application:
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        if ready():
            return web.Response(text="ok\n")
        return web.Response(status=503, text="starting or stopping\n")

    async def metrics(request: web.Request) -> web.Response:
        found = [*REGISTRY.collect(), *exporter.collect()]
        if request.query.get("deprecated") == "false":
            found = [metric for metric in found if metric.name not in DEPRECATED]
        if names := request.query.getall("name[]", []):
            for metric in found:
                metric.samples = [sample for sample in metric.samples if sample.name in names]
            found = [metric for metric in found if metric.samples]
        encode, content_type = choose_encoder(",".join(request.headers.getall(hdrs.ACCEPT, [])))
        # The core may only be read on the loop. Writing it out takes longer, and need not be.
        body = await asyncio.to_thread(encode, _Collected(found))
        response = web.Response(body=body, headers={hdrs.CONTENT_TYPE: content_type})
        response.enable_compression()
        return response

    app = web.Application()
    app.router.add_get("/healthz", healthz)
    app.router.add_get("/readyz", readyz)
    app.router.add_get("/metrics", metrics)
    return app
