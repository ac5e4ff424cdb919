"""Keeps the status of a stage or workflow written, at most once a second."""

import asyncio
import logging
from typing import Final

from stretto.controller import ledgers, logs
from stretto.controller.client import ApiError, Object
from stretto.controller.context import Context
from stretto.controller.mirror import Mirror
from stretto.controller.projector import Projector
from stretto.controller.tasks import wait_for
from stretto.core import pacing
from stretto.core import status as stage_status
from stretto.core.reactor import Owner
from stretto.core.workflow import status as workflow_status
from stretto.core.workflow.state import Workflow

_STATUS_SPACING: Final = 1.0
_LOOK_SPACING: Final = 0.1

log = logging.getLogger(__name__)


class Reporter:
    def __init__(
        self,
        context: Context,
        mirror: Mirror,
        resource: Object,
        owner: Owner,
        ledger: ledgers.Writer,
    ) -> None:
        self._context, self._mirror, self._resource = context, mirror, resource
        self._owner, self._ledger = owner, ledger
        self._log = logging.LoggerAdapter(log, logs.about(resource))
        self._written: Object | None = resource.get("status")
        self._trouble: str | None = None
        self._looked_at = 0.0
        self._projector = None
        if isinstance(owner, Workflow):
            self._projector = Projector(context, resource, owner, ledger)
        self.changed = asyncio.Event()

    async def run(self) -> None:
        """Return when the owner is done, and its ledger and status say so."""
        while True:
            done, revision, pause = self._owner.done, self._owner.revision, _STATUS_SPACING
            try:
                if not await self._report():
                    pause = _LOOK_SPACING
                self._trouble = None
                # A rerun may have come and gone meanwhile.
                if done and self._owner.done and revision == self._owner.revision:
                    return
            except ApiError as error:
                if str(error) != self._trouble and error.status != 404:
                    name = self._owner.store_path
                    self._log.warning("Cannot write the status of %s: %s", name, error)
                self._trouble = str(error)
            await asyncio.sleep(pause)
            await wait_for(self.changed, _STATUS_SPACING if self._trouble else self._quiet())

    def _quiet(self) -> float:
        driver, deadline = self._context.driver, self._owner.deadline
        stages = len(driver.reactor.stages)
        seconds = pacing.quiet_seconds(stages, deadline, self._looked_at, driver.now())
        return max(seconds, _STATUS_SPACING)

    async def _report(self) -> bool:
        """Whether anything had to be written."""
        summary, looks = self._summary(), self._projector.look() if self._projector else []
        # A status must never tell of anything that a restart could take back.
        await self._ledger.flush()
        # Steps first, so that the stages that a workflow's status names are there.
        shown = await self._projector.show(looks) if self._projector else False
        if summary == self._written:
            return shown
        path = self._mirror.kind.path_of(self._resource)
        self._mirror.seen(await self._context.client.set_status(path, self._owner.uid, summary))
        self._written = summary
        return True

    def _summary(self) -> Object:
        owner, now = self._owner, self._context.driver.now()
        self._looked_at = now
        if isinstance(owner, Workflow):
            return workflow_status.status(owner, now).manifest()
        return stage_status.status(owner, now).manifest()
