"""A proxy before the test's own API server, which throttles, and meddles with watches."""

import asyncio
import contextlib
import json
import ssl
from collections import Counter

import aiohttp
import yaml
from aiohttp import web
from yarl import URL

from tests.cluster.controller.serving import certificates, serving

_PASSED = ("Authorization", "Accept", "Content-Type")


def _status(code, reason):
    failure = {"status": "Failure", "code": code, "reason": reason, "message": reason}
    return {"apiVersion": "v1", "kind": "Status"} | failure


class Front:
    def __init__(self, server, authority):
        self._server, self._trust = server, ssl.create_default_context(cafile=authority)
        self.kubeconfig = None
        self.throttling = False
        self.watches = {}
        """By a kind's plural: whether its events are to be "lost", "held" or "expired"."""
        self.meddled = Counter()

    async def handle(self, request):
        if self.throttling:
            refusal = _status(429, "TooManyRequests")
            return web.json_response(refusal, status=429, headers={"Retry-After": "1"})
        url = URL(self._server + request.raw_path, encoded=True)
        headers = {name: request.headers[name] for name in _PASSED if name in request.headers}
        body = await request.read() or None
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(), read_bufsize=2**21) as session,
            session.request(
                request.method, url, headers=headers, data=body, ssl=self._trust
            ) as answer,
        ):
            like = {"status": answer.status, "headers": {"Content-Type": "application/json"}}
            if "watch" not in request.query:
                return web.Response(body=await answer.read(), **like)
            stream = web.StreamResponse(**like)
            await stream.prepare(request)
            with contextlib.suppress(ConnectionError):
                await self._pass_events(url.name, answer.content, stream)
            return stream

    async def _pass_events(self, kind, events, stream):
        async for event in events:
            fate = self.watches.get(kind)
            self.meddled[fate] += 1
            if fate == "expired":
                error = {"type": "ERROR", "object": _status(410, "Expired")}
                await stream.write(json.dumps(error).encode() + b"\n")
                return
            while self.watches.get(kind) == "held":
                await asyncio.sleep(0.05)
            if fate != "lost":
                await stream.write(event)


@contextlib.contextmanager
def front_of(cluster, directory):
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    entry = config["clusters"][0]["cluster"]
    front = Front(entry["server"], certificates(cluster).authority)
    with serving(cluster, front.handle) as entry["server"]:
        front.kubeconfig = directory / "fronted-kubeconfig"
        front.kubeconfig.write_text(yaml.safe_dump(config))
        yield front
