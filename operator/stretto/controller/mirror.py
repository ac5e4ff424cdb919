"""The newest known state of one kind of object, from watches, lists and our own writes."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Final

from stretto.controller.client import ApiError, Client, Kind, Object

# For this long a late word of a deleted object is known to be stale.
_MOURNING: Final = 600.0

log = logging.getLogger(__name__)


class Mirror:
    """Its sources overtake each other, but an object never goes back in time or returns."""

    def __init__(self, kind: Kind, labels: str = "", namespaces: Sequence[str] = ()) -> None:
        self.kind, self.labels, self.namespaces = kind, labels, namespaces
        self.objects: dict[str, Object] = {}
        """By UID."""
        self._gone: dict[str, float] = {}
        self._listeners: list[Callable[[Object], None]] = []

    def subscribe(self, listener: Callable[[Object], None]) -> None:
        """The listener gets each object that has changed, or that has left `objects`."""
        self._listeners.append(listener)

    def seen(self, resource: Object) -> None:
        uid = resource["metadata"]["uid"]
        known = self.objects.get(uid)
        if uid not in self._gone and (known is None or _version(known) < _version(resource)):
            # Which fields each writer owns is half of a pod, and nothing here reads it.
            for write in resource["metadata"].get("managedFields", ()):
                write.pop("fieldsV1", None)
            self.objects[uid] = resource
            self._tell(resource)

    def deleted(self, resource: Object) -> None:
        uid = resource["metadata"]["uid"]
        self._gone.setdefault(uid, time.monotonic())
        if self.objects.pop(uid, None) is not None:
            self._tell(resource)

    def listed(self, resources: list[Object], version: int, namespace: str | None = None) -> None:
        present = {resource["metadata"]["uid"] for resource in resources}
        for uid, known in list(self.objects.items()):
            # One that is newer than the list may have been created after it.
            covered = namespace is None or known["metadata"].get("namespace") == namespace
            if covered and uid not in present and _version(known) <= version:
                self.deleted(known)
        for resource in resources:
            self.seen(resource)
        long_ago = time.monotonic() - _MOURNING
        self._gone = {uid: since for uid, since in self._gone.items() if since > long_ago}

    async def refresh(self, client: Client) -> None:
        """A deleted namespace takes the rights in it along, which must not stop the others."""
        scopes: Sequence[str | None] = self.namespaces
        refusals = 0
        for namespace in scopes or [None]:
            try:
                self.listed(*await client.list(self.kind.path(namespace), self.labels), namespace)
            except ApiError as error:
                if error.status != 403 or (refusals := refusals + 1) >= len(scopes):
                    raise
                log.warning("The namespace %s is not served: %s", namespace, error)

    def _tell(self, resource: Object) -> None:
        for listener in self._listeners:
            listener(resource)


def _version(resource: Object) -> int:
    return int(resource["metadata"]["resourceVersion"])
