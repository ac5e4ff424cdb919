"""A stage or workflow that is in the core: carries out its instructions."""

import asyncio
import logging
from dataclasses import replace
from functools import partial
from typing import Final

from stretto.controller import ledgers, logs, metrics, step_tables, translation
from stretto.controller.client import ApiError, Object
from stretto.controller.context import Context
from stretto.controller.fleet import Fleet
from stretto.controller.mirror import Mirror
from stretto.controller.pods import label_value
from stretto.controller.reporter import Reporter
from stretto.controller.tasks import Tasks
from stretto.core import events
from stretto.core.instructions import (
    Announce,
    Assign,
    GrantTime,
    Instruction,
    MakePlan,
    Publish,
    ReadTable,
    Recorded,
    ReleaseWorker,
    RequestWorker,
    StartAttempt,
)
from stretto.core.planning import planner
from stretto.core.planning.snapshot import Snapshot
from stretto.core.reactor import Owner
from stretto.core.stage import Stage
from stretto.core.workflow.state import Workflow
from stretto.dispatch import protocol

_REVIEW_AFTER_ERROR: Final = 5.0

log = logging.getLogger(__name__)


class Run:
    """It lasts from one reading of the ledger until the stage is over, or must be read again."""

    def __init__(
        self, context: Context, mirror: Mirror, resource: Object, stage: Owner, version: str | None
    ) -> None:
        self.stage = stage
        self._context, self._driver, self._resource = context, context.driver, resource
        self._log = logging.LoggerAdapter(log, logs.about(resource))
        self._tasks = Tasks()
        self._planner_broken = False
        self._winners: dict[str, list[protocol.Winner]] = {}
        self.ledger = ledgers.Writer(
            context.client, stage, version, self._driver.now, self._on_ledger_trouble
        )
        self.fleet = Fleet(context, stage, self.ledger, self._tasks)
        self._reporter = Reporter(context, mirror, resource, stage, self.ledger)

    async def go(self, first: list[Instruction]) -> None:
        """Return when the stage is done, and its ledger and status say so."""
        uid = self.stage.uid
        try:
            self._tasks.start(self.ledger.run())
            self._tasks.start(self._report())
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
        self._reporter.changed.set()
        for instruction in instructions:
            if isinstance(instruction, Recorded):
                can_wait = isinstance(instruction, Publish) and instruction.can_wait
                self.ledger.after(partial(self._carry_out, instruction), can_wait=can_wait)
            else:
                self._carry_out(instruction)

    def fail(self, error: Exception) -> None:
        self._tasks.end(error)

    async def _report(self) -> None:
        await self._reporter.run()
        self._tasks.end()

    def _carry_out(self, instruction: Instruction) -> None:
        if isinstance(instruction, translation.AboutWork):
            self._pass_on(instruction)
            return
        match instruction:
            case RequestWorker(worker=worker, first_grant=first_grant):
                self.fleet.request(worker, first_grant)
            case GrantTime(worker=worker, until=until):
                left = None if until is None else max(until - self._driver.now(), 0.0)
                self._send(worker, protocol.Grant(left))
            case Assign():
                self._assign(instruction)
            case ReleaseWorker(worker=worker):
                self._send(worker, protocol.Release())
                self.fleet.release(worker)
            case MakePlan(stage=uid, snapshot=snapshot):
                if stage := self._driver.reactor.stages.get(uid):
                    self._tasks.start(self._plan(stage, snapshot))
            case ReadTable():
                assert isinstance(self.stage, Workflow)
                self._tasks.start(step_tables.read(self._context, self.stage, instruction))
            case Announce(reason=reason, message=message, warning=warning):
                self._say(reason, message, warning=warning)

    def _pass_on(self, instruction: translation.AboutWork) -> None:
        """Not to an agent that has turned to another step, where the numbers mean others."""
        stage = self._driver.reactor.stages.get(instruction.stage)
        berth = self.fleet.berth(instruction.worker)
        if stage and berth and berth.told == stage.store_path:
            order = translation.order(stage, instruction)
            if isinstance(instruction, StartAttempt) and isinstance(order, protocol.Start):
                berth.started[order.attempt] = False
                if instruction.mates:
                    mates = tuple(map(self._mate, instruction.mates))
                    now = self._driver.now()
                    order = replace(order, mates=mates, address=berth.address, issued=now)
            elif isinstance(order, protocol.Cancel) and order.attempt in berth.started:
                berth.started[order.attempt] |= not order.recall
            self._send(instruction.worker, order)

    def _mate(self, worker: str) -> protocol.Mate:
        """If it has no door, the lead says so."""
        berth = self.fleet.berth(worker)
        address, door = (berth.address, berth.door) if berth else ("", None)
        return protocol.Mate(label_value(worker), address, door or protocol.Door())

    def _assign(self, instruction: Assign) -> None:
        name = instruction.worker
        holder, berth = self.stage.holder(name), self.fleet.berth(name)
        # While the ledger was being written, it may have changed hands again.
        if holder and berth and holder.uid == instruction.stage:
            berth.told = holder.store_path
            self._send(name, protocol.Assign(translation.work_of(holder, holder.workers[name])))

    def _send(self, worker: str, order: protocol.Order) -> None:
        """The winners that one write of the ledger lets go are ordered published together."""
        if not isinstance(order, protocol.Publish):
            self._send_winners(worker)
            self._context.server.send((self.stage.uid, worker), order)
        elif worker in self._winners:
            self._winners[worker] += order.winners
        else:
            self._winners[worker] = list(order.winners)
            asyncio.get_running_loop().call_soon(self._send_winners, worker)

    def _send_winners(self, worker: str) -> None:
        if winners := self._winners.pop(worker, None):
            order = protocol.Publish(tuple(winners), together=True)
            self._context.server.send((self.stage.uid, worker), order)

    async def _plan(self, stage: Stage, snapshot: Snapshot) -> None:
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
            plan = replace(stage.plan, made=snapshot.time, review_at=review_at, requests=())
        self._driver.handle(events.PlanMade(self._driver.now(), stage.uid, plan))

    def _on_ledger_trouble(self, error: ApiError) -> None:
        message = f"No result is published and no worker added until it can be written: {error}"
        self._say("LedgerNotWritten", message, warning=True)

    def _say(self, reason: str, message: str, *, warning: bool) -> None:
        self._context.announcer.say(self._resource, reason, message, warning=warning)
