"""Prometheus's query API, with each way in which it can fail put into words."""

import asyncio
import json
import os
import urllib.request
from typing import Any, Final, NamedTuple
from urllib.parse import urlsplit

import aiohttp

from stretto.controller.errors import StartupError
from stretto.controller.prometheus_access import Access

_LARGEST_ANSWER: Final = 2**20
_LONGEST_MESSAGE: Final = 500
_LOOPBACK: Final = ("127.0.0.1", "::1", "localhost")
AGGREGATE: Final = "Narrow it by labels, or put it in sum(), avg(), min() or max()."


class QueryError(Exception):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Series(NamedTuple):
    labels: dict[str, str]
    points: list[tuple[float, float]]
    """Times by Prometheus's clock, and values."""


class Prometheus:
    """Its calls raise QueryError, and take as long as the caller lets them."""

    def __init__(self, access: Access) -> None:
        self._access, self.url = access, access.url
        self._proxy = _proxy_for(access.url)
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(), connector=aiohttp.TCPConnector(limit=0)
        )

    async def close(self) -> None:
        await self._session.close()

    async def instant(self, query: str) -> list[Series]:
        """A scalar comes as one series without labels."""
        return await self._ask("query", ("scalar", "vector"), query=query)

    async def range(self, query: str, start: float, end: float, step: float) -> list[Series]:
        span = {"start": f"{start:.3f}", "end": f"{end:.3f}", "step": f"{step:.3f}"}
        return await self._ask("query_range", ("matrix",), query=query, **span)

    async def _ask(self, endpoint: str, kinds: tuple[str, ...], **form: str) -> list[Series]:
        try:
            headers, tls = await asyncio.to_thread(
                lambda: (self._access.headers(), self._access.tls())
            )
        except StartupError as error:
            raise QueryError("UnreadableFile", str(error)) from None
        try:
            async with self._session.post(
                f"{self.url}/api/v1/{endpoint}",
                # Thanos would otherwise answer with the sum over those stores that are up.
                data=form | {"partial_response": "false"},
                headers=headers,
                ssl=tls,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                status, answer = response.status, _decode(await _body(response))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise self._unreached(error) from None
        if status != 200 or answer.get("status") == "error":
            words = answer.get("error") if answer.get("status") == "error" else None
            said = self._access.redact(str(words or ""), headers)[:_LONGEST_MESSAGE]
            raise self._refused(status, answer.get("errorType"), said)
        try:
            return _series(answer["data"], kinds)
        except (LookupError, TypeError, ValueError, OverflowError):
            raise QueryError(
                "BadAnswer",
                f"{self.url} answers, but not as Prometheus does. Check --prometheus-url.",
            ) from None

    def _unreached(self, error: Exception) -> QueryError:
        # Never the error's own text, which may quote a request or an answer.
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = getattr(error.certificate_error, "verify_message", "").rstrip(".")
            return QueryError(
                "Untrusted",
                f"The certificate of {self.url} is not trusted: {cause}. Check the host's name, "
                "and give its authority with --prometheus-ca-file.",
            )
        if isinstance(error, aiohttp.ClientSSLError):
            cause = "it does not speak TLS, or wants a client certificate"
        elif isinstance(error, aiohttp.ClientConnectorDNSError):
            cause = "its name is not found"
        elif isinstance(error, OSError) and error.errno and error.errno > 0:
            cause = os.strerror(error.errno)
        else:
            cause = f"the exchange broke off ({type(error).__name__})"
        route = " through the proxy" if self._proxy else ""
        return QueryError(
            "Unreachable",
            f"Cannot reach {self.url}{route}: {cause}. Check that it is up, and --prometheus-url.",
        )

    def _refused(self, status: int, kind: object, said: str) -> QueryError:
        answers = f"{self.url} answers with HTTP {status}" + (f": {said}" if said else "")
        if status in (401, 403):
            way_out = "Check --prometheus-token-file and --prometheus-header."
            return QueryError("Unauthorized", f"{answers}. {way_out}")
        if 300 <= status < 400:
            way_out = "Redirects are not followed: give --prometheus-url the final address."
            return QueryError("Redirected", f"{answers}. {way_out}")
        if said and kind == "bad_data":
            return QueryError("BadQuery", f"Prometheus refuses the query: {said}. Correct it.")
        if said and kind == "execution":
            return QueryError("QueryFailed", f"Prometheus cannot evaluate the query: {said}.")
        if status in (400, 404, 405):
            way_out = "Check the scheme and path of --prometheus-url; Mimir's ends in /prometheus."
        else:
            way_out = "Look at that server's health and load."
        return QueryError("HttpError", f"{answers}. {way_out}")


async def _body(response: aiohttp.ClientResponse) -> bytearray:
    body = bytearray()
    async for chunk in response.content.iter_chunked(2**16):
        body += chunk
        if len(body) > _LARGEST_ANSWER:
            raise QueryError("TooLarge", f"The answer is over 1 MiB, for one number. {AGGREGATE}")
    return body


def _decode(body: bytearray) -> dict[str, Any]:
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _series(data: Any, kinds: tuple[str, ...]) -> list[Series]:
    kind, result = data["resultType"], data["result"] or []
    if kind not in kinds:
        problem = {
            "matrix": "a range of samples, not a number. Put it in avg_over_time() or rate()",
            "string": "a string, not a number. Take its quotes off",
        }[kind]
        raise QueryError("WrongType", f"The query gives {problem}.")
    if kind == "scalar":
        result = [{"metric": {}, "value": result}]
    if any("histogram" in each for each in result):
        raise QueryError(
            "WrongType", "The query gives a histogram, not a number. Use histogram_quantile()."
        )
    return [
        Series(
            dict(each["metric"]),
            [(float(time), float(value)) for time, value in each.get("values") or [each["value"]]],
        )
        for each in result
    ]


def _proxy_for(url: str) -> str | None:
    """As in Prometheus's own tools. aiohttp's way would also send what ~/.netrc holds."""
    parts = urlsplit(url)
    if parts.hostname in _LOOPBACK or urllib.request.proxy_bypass(parts.netloc):
        return None
    return urllib.request.getproxies().get(parts.scheme)
