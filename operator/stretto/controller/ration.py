"""Holds the operator to a rate of requests to the API server, and shares that rate out."""

import asyncio
import contextlib
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Final

RATE: Final = 300
"""Requests a second."""
BURST: Final = 300


class Ration:
    """Only a lane's first few requests stand in line, so a thousand of one kind hold up no other.

    The Lease is renewed by a client of its own, and so is not in this line at all.
    """

    def __init__(
        self,
        at_once: int,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._clock, self._sleep = clock, sleep
        self._lanes = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(at_once))
        self._spent_until = -math.inf

    @contextlib.asynccontextmanager
    async def turn(self, method: str, path: str) -> AsyncIterator[None]:
        async with self._lanes[_lane(method, path)]:
            now = self._clock()
            self._spent_until = max(self._spent_until, now - BURST / RATE) + 1 / RATE
            if self._spent_until > now:
                await self._sleep(self._spent_until - now)
            yield


def _lane(method: str, path: str) -> str:
    if method == "DELETE":
        # Deleting a pod ends its bill, and must not wait for a webhook that holds up new ones.
        return "deletions"
    parts = path.split("/")[3 if path.startswith("/api/") else 4 :]
    if not parts:
        return "others"
    plural, *within = parts[2:] if parts[0] == "namespaces" and len(parts) > 2 else parts
    if within[1:] == ["status"]:
        return "statuses"
    return plural if plural in ("ledgers", "pods", "tokenreviews") else "others"
