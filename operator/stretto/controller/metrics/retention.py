"""Which stages, or workflows, are exported; and the tallies of those that have finished."""

import asyncio
import heapq
import logging
from collections.abc import Awaitable, Callable, Iterator
from itertools import accumulate
from typing import Final

from stretto.api import units
from stretto.api.workflow import WORKFLOW_UID_LABEL
from stretto.controller.client import ApiError, Object
from stretto.controller.driver import Driver
from stretto.controller.mirror import Mirror
from stretto.controller.tasks import wait_for
from stretto.core.ledger import UnreadableLedgerError
from stretto.core.tally import Tally

FINISHED_KEPT: Final = 200
"""The finished ones that are exported, newest first."""
STEPS_KEPT: Final = 1000
"""Of workflows, only as many as have this many steps between them."""
TALLIES_KEPT: Final = 50
TALLY_SECONDS: Final = 900.0
"""A tally is a hundred series, so it stays only until every scraper has seen its last values."""

_REVIEW_SPACING: Final = 30.0

log = logging.getLogger(__name__)

Recall = Callable[[str, str], Awaitable[Tally]]
"""Reads a tally from the ledger that has this namespace and UID."""


class Retention:
    def __init__(self, driver: Driver, mirror: Mirror, recall: Recall) -> None:
        self._driver, self._mirror, self._recall = driver, mirror, recall
        self.tallies: dict[str, Tally] = {}
        """By UID."""
        self._finished = asyncio.Event()
        mirror.subscribe(self._on_change)

    def exported(self) -> list[Object]:
        # One may overlap for a moment with the one that had its name before.
        named = {
            (metadata["namespace"], metadata["name"]): resource
            for resource in self._owners()
            if "deletionTimestamp" not in (metadata := resource["metadata"])
        }
        unfinished = [resource for resource in named.values() if not _completion(resource)]
        newest = heapq.nlargest(FINISHED_KEPT, filter(_completion, named.values()), key=_completion)
        steps = accumulate(len(resource["status"].get("steps", ())) for resource in newest)
        return unfinished + newest[: sum(count <= STEPS_KEPT for count in steps)]

    async def run(self) -> None:
        while True:
            await wait_for(self._finished, _REVIEW_SPACING)
            since = units.rfc3339(self._driver.now() - TALLY_SECONDS)
            recent = (each for each in self._owners() if _completion(each) >= since)
            newest = heapq.nlargest(TALLIES_KEPT, recent, key=_completion)
            kept = {resource["metadata"]["uid"]: resource for resource in newest}
            self.tallies = {uid: tally for uid, tally in self.tallies.items() if uid in kept}
            for uid, resource in kept.items():
                if uid not in self.tallies and "startTime" in resource["status"]:
                    await self._read(resource["metadata"]["namespace"], uid)

    def _owners(self) -> Iterator[Object]:
        return (resource for resource in self._mirror.objects.values() if not _is_step(resource))

    def _on_change(self, resource: Object) -> None:
        uid = resource["metadata"]["uid"]
        if uid not in self._mirror.objects or not _completion(resource) or _is_step(resource):
            self.tallies.pop(uid, None)
            return
        # Its last status is written before it leaves the core.
        if owner := self._driver.reactor.owner(uid):
            self.tallies[uid] = owner.tally
        self._finished.set()

    async def _read(self, namespace: str, uid: str) -> None:
        """The operator that saw it end may have gone before it was scraped again."""
        try:
            tally = await self._recall(namespace, uid)
        except ApiError as error:
            log.debug("Cannot read the finished ledger %s yet: %s", uid, error)
            return
        except UnreadableLedgerError:
            tally = Tally()
        except Exception:
            log.exception("Cannot count what is in the finished ledger %s", uid)
            tally = Tally()
        self.tallies.setdefault(uid, tally)


def _is_step(resource: Object) -> bool:
    """A run of a step counts in its workflow's series."""
    return WORKFLOW_UID_LABEL in resource["metadata"].get("labels", {})


def _completion(resource: Object) -> str:
    """These times sort as text."""
    return str(resource.get("status", {}).get("completionTime", ""))
