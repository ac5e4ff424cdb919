"""Calls to the API server, with objects as plain dicts."""

import contextlib
import json
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, Final, NamedTuple, Self
from urllib.parse import urlencode

import aiohttp
from kubernetes.aio.client import ApiClient

from stretto.api.base import API_VERSION
from stretto.controller import metrics
from stretto.controller.errors import StartupError
from stretto.controller.login import Login, may_use_proxy
from stretto.controller.ration import Ration

Object = dict[str, Any]

_TIMEOUT: Final = 15.0
# No worker is answered while a page is parsed.
_PAGE: Final = 100
AT_ONCE: Final = 16
"""A cap for each of six kinds of request, which together stay within the hundred connections."""


class Kind(NamedTuple):
    api_version: str
    plural: str

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        root = "apis" if "/" in self.api_version else "api"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"/{root}/{self.api_version}{scope}/{self.plural}" + (f"/{name}" if name else "")

    def path_of(self, resource: Object) -> str:
        return self.path(resource["metadata"].get("namespace"), resource["metadata"]["name"])


POOLS: Final = Kind(API_VERSION, "workerpools")
STAGES: Final = Kind(API_VERSION, "ensemblestages")
WORKFLOWS: Final = Kind(API_VERSION, "ensembleworkflows")
LEDGERS: Final = Kind(API_VERSION, "ledgers")
PODS: Final = Kind("v1", "pods")
CONFIG_MAPS: Final = Kind("v1", "configmaps")
SECRETS: Final = Kind("v1", "secrets")
NAMESPACES: Final = Kind("v1", "namespaces")
EVENTS: Final = Kind("v1", "events")
PRIORITY_CLASSES: Final = Kind("scheduling.k8s.io/v1", "priorityclasses")
TOKEN_REVIEWS: Final = Kind("authentication.k8s.io/v1", "tokenreviews")


class ApiError(Exception):
    """`status` is 0 if no answer came, in which case the request may still have been obeyed."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason

    @property
    def transient(self) -> bool:
        return self.status in (0, 401, 408, 429) or self.status >= 500


class Client:
    def __init__(self, login: Login, api: ApiClient) -> None:
        self._login, self._api = login, api
        self._ration = Ration(AT_ONCE)
        self.may_write: Callable[[], bool] = lambda: True

    @classmethod
    async def open(cls, login: Login) -> Self:
        return cls(login, ApiClient(await login.configuration()))

    async def close(self) -> None:
        await self._api.close()  # type: ignore[no-untyped-call]

    @property
    def server(self) -> str:
        return str(self._api.configuration.host)

    async def find(self, path: str) -> Object | None:
        try:
            return await self._call("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def list(self, path: str, labels: str = "", name: str = "") -> tuple[list[Object], int]:
        """The objects, and the resource version at which they were all there were."""
        items: list[Object] = []
        query = {"labelSelector": labels, "limit": str(_PAGE)}
        if name:
            query["fieldSelector"] = f"metadata.name={name}"
        while True:
            page = await self._call("GET", path, query=query)
            items += page["items"]
            if not page["metadata"].get("continue"):
                return items, int(page["metadata"]["resourceVersion"])
            query["continue"] = page["metadata"]["continue"]

    async def create(
        self, path: str, resource: Object, query: Mapping[str, str] | None = None
    ) -> Object:
        return await self._call("POST", path, resource, query=query)

    async def patch(
        self, path: str, body: Object, query: Mapping[str, str] | None = None
    ) -> Object:
        """A merge patch. A `metadata.resourceVersion` in it is a precondition."""
        return await self._call("PATCH", path, body, "application/merge-patch+json", query)

    async def apply(self, path: str, resource: Object, query: Mapping[str, str]) -> Object:
        """Server-side apply. The query must name a `fieldManager`."""
        return await self._call("PATCH", path, resource, "application/apply-patch+yaml", query)

    async def replace(self, path: str, resource: Object) -> Object:
        return await self._call("PUT", path, resource)

    async def set_status(self, path: str, uid: str, status: Object, version: str = "") -> Object:
        """Refused if the name now belongs to another object, or that has left this version."""
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/status", "value": status},
        ]
        if version:
            patch.append({"op": "replace", "path": "/metadata/resourceVersion", "value": version})
        return await self._call("PATCH", f"{path}/status", patch, "application/json-patch+json")

    async def delete(self, path: str, uid: str, version: str | None = None) -> None:
        """Delete the object with this UID, if it is still there, and still at this version."""
        preconditions = {"uid": uid} | ({"resourceVersion": version} if version else {})
        try:
            await self._call("DELETE", path, {"preconditions": preconditions})
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    async def delete_all(self, path: str, labels: str) -> None:
        await self._call("DELETE", path, query={"labelSelector": labels})

    @contextlib.asynccontextmanager
    async def websocket(
        self, path: str, query: Sequence[tuple[str, str]], protocols: Sequence[str]
    ) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
        """A WebSocket with the same TLS, credentials and proxy as every other call."""
        configuration = self._api.configuration
        _, url, headers, *_ = await self._api.param_serialize(
            "GET", path, auth_settings=["BearerToken"]
        )
        async with aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=2 * _TIMEOUT),  # of the handshake only
            trust_env=may_use_proxy(configuration),
        ) as session:
            try:
                socket = await session.ws_connect(
                    f"{url}?{urlencode(query)}",
                    protocols=protocols,
                    headers=headers,
                    ssl=self._api.rest_client.ssl_context,
                    server_hostname=configuration.tls_server_name,
                    proxy=configuration.proxy,
                    proxy_headers=configuration.proxy_headers,
                    timeout=aiohttp.ClientWSTimeout(ws_close=1.0),
                )
            except aiohttp.WSServerHandshakeError as error:
                raise ApiError(error.status, "", f"HTTP {error.status}") from error
            except (aiohttp.ClientError, OSError) as error:
                raise ApiError(0, "", str(error) or "no answer") from error
            # Leaving the session drops the connection. A polite close could wait for ever to be
            # sent, behind data that a dead peer does not take.
            yield socket

    async def _call(
        self,
        method: str,
        path: str,
        body: object = None,
        content_type: str = "application/json",
        query: Mapping[str, str] | None = None,
    ) -> Object:
        async with self._ration.turn(method, path):
            return await self._send(method, path, body, content_type, query)

    async def _send(
        self,
        method: str,
        path: str,
        body: object,
        content_type: str,
        query: Mapping[str, str] | None,
    ) -> Object:
        if method != "GET" and not self.may_write():
            raise ApiError(0, "", "the operator could not renew its Lease, so it must not write")
        api = self._api
        request = await api.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Accept": "application/json", "Content-Type": content_type},
            auth_settings=["BearerToken"],
        )
        try:
            response = await api.call_api(*request[:3], body, _request_timeout=_TIMEOUT)
            data = await response.read()  # type: ignore[no-untyped-call]
        except (aiohttp.ClientError, OSError) as error:
            metrics.API_REQUESTS.labels(method, "none").inc()
            raise ApiError(0, "", str(error) or f"no answer in {_TIMEOUT:g} s") from error
        metrics.API_REQUESTS.labels(method, response.status).inc()
        if response.status < 300:
            answer: Object = json.loads(data)
            return answer
        if response.status == 401:
            await self._log_in_again()
        raise _refusal(response.status, data)

    async def _log_in_again(self) -> None:
        try:
            fresh = await self._login.configuration()
        except StartupError as error:
            raise ApiError(401, "Unauthorized", str(error)) from error
        self._api.configuration.api_key = fresh.api_key


def _refusal(status: int, data: bytes) -> ApiError:
    try:
        details = json.loads(data)
        return ApiError(status, details.get("reason", ""), details["message"])
    except (ValueError, KeyError, AttributeError):
        return ApiError(status, "", f"HTTP {status}: {data[:200].decode(errors='replace').strip()}")
