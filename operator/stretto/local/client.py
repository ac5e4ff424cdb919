"""A small client of the API server. The official one would double the supervisor's memory."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

import aiohttp

from stretto.api.units import rfc3339

Object = dict[str, Any]
logger = logging.getLogger(__name__)


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Requests wait for as long as the API server is away; only its refusals are raised."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def get(self, path: str) -> Object:
        return await self._request("GET", path)

    async def find(self, path: str) -> Object | None:
        try:
            return await self.get(path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    async def post(self, path: str, body: Object) -> Object:
        return await self._request("POST", path, body)

    async def create(self, path: str, body: Object) -> None:
        """Create an object, unless one has its name."""
        with _tolerating(409):
            await self.post(path, body)

    async def apply(self, path: str, body: Object) -> None:
        query = "?fieldManager=stretto-local&force=true"
        await self._request("PATCH", path + query, body, "application/apply-patch+yaml")

    async def patch_status(self, path: str, uid: str, status: Object) -> None:
        """Patch the object's status, unless the object has gone."""
        body = {"metadata": {"uid": uid}, "status": status}
        with _tolerating(404, 409):
            await self._request(
                "PATCH", f"{path}/status", body, "application/strategic-merge-patch+json"
            )

    async def delete(self, path: str, uid: str) -> None:
        """Delete this very object at once, unless it has gone."""
        with _tolerating(404, 409):
            body = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}
            await self._request("DELETE", path, body)

    async def warn(self, about: Object, reason: str, message: str) -> None:
        metadata, now = about["metadata"], rfc3339(time.time())
        event = {
            "metadata": {"generateName": f"{metadata['name'][:50].rstrip('.-')}-"},
            "involvedObject": {key: about[key] for key in ("apiVersion", "kind")}
            | {key: metadata.get(key) for key in ("namespace", "name", "uid")},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": {"component": "stretto-local"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        # A namespace that is being deleted takes no more events.
        with _tolerating(403, 404, 409):
            namespace = metadata.get("namespace", "default")
            await self.post(f"/api/v1/namespaces/{namespace}/events", event)

    async def watch(self, path: str, version: str) -> AsyncIterator[Object]:
        """Events after `version`, until the stream ends for whatever reason."""
        query = {"watch": "true", "resourceVersion": version}
        timeout = aiohttp.ClientTimeout(total=None)
        with contextlib.suppress(aiohttp.ClientError, OSError):
            async with self._session.get(path, params=query, timeout=timeout) as response:
                pending = b""
                async for chunk in response.content.iter_any():
                    *lines, pending = (pending + chunk).split(b"\n")
                    for event in map(json.loads, lines):
                        if event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                            return
                        yield event

    async def _request(
        self, method: str, path: str, body: Object | None = None, kind: str = "application/json"
    ) -> Object:
        data = None if body is None else json.dumps(body)
        while True:
            try:
                async with self._session.request(
                    method, path, data=data, headers={"Content-Type": kind}
                ) as response:
                    text = await response.text()
                if response.ok:
                    answer: Object = json.loads(text)
                    return answer
                if response.status not in (429, 503, 504):
                    with contextlib.suppress(ValueError, KeyError):
                        text = json.loads(text)["message"]
                    raise ApiError(response.status, text)
            except (aiohttp.ClientError, OSError) as error:
                logger.debug("%s %s: %s", method, path, error)
            await asyncio.sleep(0.5)


@contextlib.contextmanager
def _tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status not in statuses:
            raise
