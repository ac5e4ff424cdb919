"""One operator acts at a time: the one that holds the Lease.

The Kubernetes client's own election gives up when the API server is away, and never hands the Lease
back. Here a leader that cannot renew stops writing but serves its workers on, and it leaves only
when it sees that another has taken over.
"""

import asyncio
import contextlib
import logging
import math
import os
import socket
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Final

from stretto.api.base import GROUP
from stretto.controller.client import PODS, ApiError, Client, Kind, Object
from stretto.controller.errors import StartupError
from stretto.controller.settings import Settings

LEASES: Final = Kind("coordination.k8s.io/v1", "leases")
LEADER_LABEL: Final = f"{GROUP}/leader"

# With a look, the loading of the stages and a worker's next dial, a takeover fits in 20 s.
_DURATION: Final = 12
# It stops writing this long before anybody may take over, for requests that are on their way.
_MARGIN: Final = 4.0
# A request on a connection that has died in silence must not use up the Lease.
_PATIENCE: Final = 4.0
_LOOK_SPACING: Final = 1.0
_RENEW_SPACING: Final = 2.0
_LABEL_SPACING: Final = 10.0

log = logging.getLogger(__name__)


class Leadership:
    def __init__(self, client: Client, settings: Settings) -> None:
        """`client` must not be fenced by this very leadership."""
        self._client, self._settings = client, settings
        self._path = LEASES.path(settings.own_namespace, settings.lease)
        # A pod's name is unique, so its restarted container need not wait for its own Lease.
        self._identity = settings.pod_name or f"{socket.gethostname()}-{os.urandom(4).hex()}"
        self._until = -math.inf
        # The Lease's count of holders, once this operator has been one.
        self._term: int | None = None
        # Expiry is judged by how long the Lease has not changed: no other clock is trusted.
        self._seen: tuple[Object | None, float] = None, 0.0

    def holds(self) -> bool:
        return time.monotonic() < self._until

    async def acquire(self, standing_by: Callable[[], None]) -> None:
        announced = None
        while True:
            try:
                if (holder := await self._try()) == self._identity:
                    log.info("Leading, as %s.", self._identity)
                    return
                if holder != announced:
                    if self._settings.pod_name:
                        await self._label(self._settings.pod_name, leader=False)
                    log.info("Standing by: %s leads.", announced := holder)
                    standing_by()
            except ApiError as error:
                # An API server that has just started refuses everybody until it has read its roles.
                passing = error.status == 409 or (error.status == 403 and announced is not None)
                if not (error.transient or passing):
                    raise StartupError(f"Cannot use the Lease: {error}") from error
                if error.status == 403:
                    log.warning("Cannot use the Lease: %s", error)
            await asyncio.sleep(_LOOK_SPACING)

    async def keep(self) -> None:
        """Raises StartupError once the Lease is another's, or gone for good."""
        pause = _RENEW_SPACING
        while True:
            await asyncio.sleep(pause)
            try:
                pause = _RENEW_SPACING
                if (holder := await self._try()) != self._identity:
                    self._until = -math.inf
                    raise StartupError(f"{holder} has taken over as the leader, so this one stops.")
            except ApiError as error:
                log.warning("Cannot renew the Lease: %s", error)
                pause = _LOOK_SPACING if self.holds() else _RENEW_SPACING

    async def draw_workers(self) -> None:
        """The dispatch Service selects by a label, which only the leader's pod may have."""
        path, me = PODS.path(self._settings.own_namespace), self._settings.pod_name
        while me is not None:
            pause = _LABEL_SPACING
            try:
                pods, _ = await self._client.list(path, LEADER_LABEL)
                releases = {pod["metadata"]["name"]: _release_of(pod) for pod in pods}
                if self.holds() and me not in releases:
                    releases[me] = _release_of(await self._label(me, leader=True))
                # Another release in this namespace has a leader of its own.
                for name in sorted(releases.keys() - {me}):
                    if self.holds() and releases[name] == releases.get(me):
                        await self._label(name, leader=False)
            except ApiError as error:
                log.warning("Cannot label the leader's pod, so workers cannot reach it: %s", error)
                pause = _RENEW_SPACING if self.holds() else pause
            await asyncio.sleep(pause)

    async def resign(self) -> None:
        """Let a standby take over at once, and not when the Lease has run out."""
        self._until = -math.inf
        with contextlib.suppress(ApiError, TimeoutError):
            async with asyncio.timeout(_RENEW_SPACING):
                lease = await self._client.find(self._path)
                if lease and lease.get("spec", {}).get("holderIdentity") == self._identity:
                    del lease["spec"]["holderIdentity"]
                    await self._client.replace(self._path, lease)

    async def _try(self) -> str:
        """Take or renew the Lease if that is allowed. Returns who holds it."""
        try:
            async with asyncio.timeout(_PATIENCE):
                return await self._claim()
        except TimeoutError:
            raise ApiError(0, "", f"no answer in {_PATIENCE:g} s") from None

    async def _claim(self) -> str:
        lease = await self._client.find(self._path)
        if lease is None:
            lease = await self._create()
        spec, now = lease.get("spec", {}), time.monotonic()
        if spec != self._seen[0]:
            self._seen = spec, now
        holder: str = spec.get("holderIdentity", "")
        expired = now > self._seen[1] + spec.get("leaseDurationSeconds", _DURATION)
        if holder and holder != self._identity and not expired:
            return holder
        # What this one knows is out of date, even if its successor has come and gone.
        if self._term is not None and spec.get("leaseTransitions", self._term) > self._term:
            return holder if holder not in ("", self._identity) else "Another operator"
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        claim = {"holderIdentity": self._identity, "leaseDurationSeconds": _DURATION}
        if holder != self._identity:
            claim |= {
                "acquireTime": stamp,
                "leaseTransitions": spec.get("leaseTransitions", -1) + 1,
            }
        spec = spec | claim | {"renewTime": stamp}
        await self._client.replace(self._path, lease | {"spec": spec})
        self._term = spec.get("leaseTransitions", 0)
        self._until = now + _DURATION - _MARGIN
        return self._identity

    async def _create(self) -> Object:
        empty = {"metadata": {"name": self._settings.lease}}
        try:
            return await self._client.create(LEASES.path(self._settings.own_namespace), empty)
        except ApiError as error:
            if error.status != 403:
                raise
            raise StartupError(
                f"There is no Lease {self._settings.lease}, and the operator may not create it. "
                "Run helm upgrade with the same values, which restores it."
            ) from error

    async def _label(self, pod: str, *, leader: bool) -> Object:
        change = {"metadata": {"labels": {LEADER_LABEL: "true" if leader else None}}}
        return await self._client.patch(PODS.path(self._settings.own_namespace, pod), change)


def _release_of(pod: Object) -> str:
    return str(pod["metadata"].get("labels", {}).get("app.kubernetes.io/instance", ""))
