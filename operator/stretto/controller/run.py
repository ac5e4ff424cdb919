"""A stage that is in the core: carries out its instructions, and keeps its status written."""

import asyncio
import logging
from dataclasses import replace
from functools import partial
from typing import Final

from stretto.controller import ledgers, logs, metrics, translation
from stretto.controller.client import STAGES, ApiError, Object
from stretto.controller.context import Context
from stretto.controller.fleet import Fleet
from stretto.controller.tasks import Tasks, wait_for
from stretto.core import events
from stretto.core.instructions import (
    Announce,
    Instruction,
    MakePlan,
    Recorded,
    ReleaseWorker,
    RequestWorker,
)
from stretto.core.planning import planner
from stretto.core.planning.snapshot import Snapshot
from stretto.core.stage import Stage
from stretto.core.status import status

_STATUS_SPACING: Final = 1.0
_LOOK_SPACING: Final = 0.1
_REVIEW_AFTER_ERROR: Final = 5.0

log = logging.getLogger(__name__)


class Run:
    """It lasts from one reading of the ledger until the stage is over, or must be read again."""

    def __init__(self, context: Context, resource: Object, stage: Stage, version: str | None):
        self.stage = stage
        self._context, self._driver, self._resource = context, context.driver, resource
        self._log = logging.LoggerAdapter(log, logs.about_stage(resource["metadata"]))
        self._tasks = Tasks()
        self._changed = asyncio.Event()
        self._planner_broken = False
        self.ledger = ledgers.Writer(
            context.client, stage, version, self._driver.now, self._on_ledger_trouble
        )
        self.fleet = Fleet(context, stage, self.ledger, self._tasks)

    async def go(self, first: list[Instruction]) -> None:
        """Return when the stage is done, and its ledger and status say so."""
        uid = self.stage.uid
        try:
            self._tasks.start(self.ledger.run())
            self._tasks.start(self._keep_status())
            self.fleet.resume()
            self._driver.attach(uid, self)
            self.follow(first)
            self._context.sweeper.sweep(uid)
            await self._tasks.wait()
        finally:
            self._tasks.end()
            self._driver.detach(uid)
            for berth in self.fleet.berths.values():
                self._context.server.drop((uid, berth.worker))

    def follow(self, instructions: list[Instruction]) -> None:
        if self._tasks.ended:
            return
        self._changed.set()
        for instruction in instructions:
            if isinstance(instruction, Recorded):
                self.ledger.after(partial(self._carry_out, instruction))
            else:
                self._carry_out(instruction)

    def fail(self, error: Exception) -> None:
        self._tasks.end(error)

    def _carry_out(self, instruction: Instruction) -> None:
        if isinstance(instruction, translation.WorkerInstruction):
            order = translation.order(self.stage, instruction, self._driver.now())
            self._context.server.send((instruction.stage, instruction.worker), order)
        match instruction:
            case RequestWorker(worker=worker, first_grant=first_grant):
                self.fleet.request(worker, first_grant)
            case ReleaseWorker(worker=worker):
                self.fleet.release(worker)
            case MakePlan(snapshot=snapshot):
                self._tasks.start(self._plan(snapshot))
            case Announce(reason=reason, message=message, warning=warning):
                self._say(reason, message, warning=warning)

    async def _plan(self, snapshot: Snapshot) -> None:
        await self._context.loaded.wait()
        loop = asyncio.get_running_loop()
        try:
            with metrics.PLAN_SECONDS.time():
                plan = await loop.run_in_executor(self._context.planners, planner.plan, snapshot)
            self._planner_broken = False
        except Exception as error:
            if not self._planner_broken:
                self._log.exception("The planner failed")
                message = f"The last plan stands, with no new workers, because of a bug: {error!r}"
                self._say("PlanningFailed", message, warning=True)
            self._planner_broken = True
            review_at = self._driver.now() + _REVIEW_AFTER_ERROR
            plan = replace(self.stage.plan, made=snapshot.time, review_at=review_at, requests=())
        self._driver.handle(events.PlanMade(self._driver.now(), self.stage.uid, plan))

    async def _keep_status(self) -> None:
        written, trouble = self._resource.get("status"), None
        while True:
            done, summary = self.stage.done, status(self.stage, self._driver.now()).manifest()
            # The status must never tell of anything that a restart could take back.
            await self.ledger.flush()
            pause = _LOOK_SPACING if summary == written else _STATUS_SPACING
            try:
                if summary != written:
                    await self._write_status(summary)
                    written, trouble = summary, None
            except ApiError as error:
                if str(error) != trouble and error.status != 404:
                    self._log.warning(
                        "Cannot write the status of %s: %s", self.stage.store_path, error
                    )
                trouble = str(error)
            if done and self.stage.done and summary == written:
                self._tasks.end()
                return
            await asyncio.sleep(pause)
            # Time alone adds to the cost, and passes the deadline.
            await wait_for(self._changed, _STATUS_SPACING)

    async def _write_status(self, summary: Object) -> None:
        path = STAGES.path_of(self._resource)
        stored = await self._context.client.set_status(path, self.stage.uid, summary)
        self._context.stages.seen(stored)

    def _on_ledger_trouble(self, error: ApiError) -> None:
        message = f"No result is published and no worker added until it can be written: {error}"
        self._say("LedgerNotWritten", message, warning=True)

    def _say(self, reason: str, message: str, *, warning: bool) -> None:
        self._context.announcer.say(self._resource["metadata"], reason, message, warning=warning)
