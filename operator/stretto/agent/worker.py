"""A worker's life: it carries out the operator's orders until it has a reason to leave."""

import asyncio
import logging
import os
import signal
import time
from dataclasses import replace
from typing import Final

from stretto.agent import following
from stretto.agent.capture import Capture
from stretto.agent.context import Context
from stretto.agent.gang.door import Door
from stretto.agent.inputs import Inputs
from stretto.agent.link import Link
from stretto.agent.publisher import Publisher
from stretto.agent.redaction import Redaction
from stretto.agent.settings import Settings
from stretto.agent.slots import Slots
from stretto.dispatch.protocol import (
    Acknowledge,
    Assign,
    Assigned,
    AttemptId,
    Cancel,
    Grant,
    Inventory,
    Order,
    Outcome,
    Progress,
    Publish,
    Release,
    Report,
    Start,
    Welcome,
    Work,
)
from stretto.store.checkpoints import Checkpoints
from stretto.store.interface import Origin, Store

ORPHANED_SECONDS: Final = 600.0
PROGRESS_SECONDS: Final = 1.0
CANCEL_NOTICE: Final = 2.0
# Checkpoints are saved this long before a grant ends, in case no operator renews it.
LAST_SAVE_SECONDS: Final = 15.0
# After its members are dead: to tidy up, and then for the operator to read the last reports.
TIDY_SECONDS: Final = 2.0
FAREWELL_SECONDS: Final = 0.5
# Past its grant, a worker is spending money that nobody reserved.
HURRY_SECONDS: Final = 0.5

log = logging.getLogger(__name__)


class Worker:
    # These exist from the first welcome on, and no order comes before that.
    _context: Context
    _slots: Slots
    _publisher: Publisher

    def __init__(self, settings: Settings, redaction: Redaction) -> None:
        self._settings = settings
        self._redaction = redaction
        self._loop = asyncio.get_running_loop()
        self._link = Link(settings, self._on_welcome, self._on_order)
        self._door = Door(self._free)
        self._name: str | None = None
        self._grant: list[asyncio.TimerHandle] = []
        self._exit_code: asyncio.Future[int] = self._loop.create_future()
        self._patience = 0.0
        self._out_of_time = asyncio.Event()

    async def run(self) -> int:
        for number in (signal.SIGTERM, signal.SIGINT):
            self._loop.add_signal_handler(number, self._on_signal, number)
        self._set_grant(self._first_grant(), "no grant came in time")
        await following.serve(self._settings.work_dir, self._capture)
        if self._settings.address:
            await self._door.open(self._settings.address)
        duties = [
            asyncio.create_task(duty) for duty in (self._stay_connected(), self._keep_watch())
        ]
        for duty in duties:
            duty.add_done_callback(self._on_duty_done)
        exit_code = await self._exit_code
        if self._name:
            endings = [
                asyncio.create_task(each) for each in (self._tidy(), self._out_of_time.wait())
            ]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            self._slots.abandon()
            self._door.end("the worker is leaving")
        await self._link.close(FAREWELL_SECONDS)
        return exit_code

    def _first_grant(self) -> float | None:
        """It runs from when the node set the pod up, but half is left after the slowest start."""
        whole, directory = self._settings.first_grant, self._settings.work_dir
        if whole is None or not directory.exists():
            return whole
        # Both times are by the node's clock, so it may be wrong.
        age = time.time() - directory.stat().st_mtime
        return whole - min(max(age, 0.0), whole / 2)

    def _capture(self, member: int, attempt: int | None) -> Capture | None:
        return self._slots.capture(member, attempt) if self._name else None

    def _free(self) -> Context | None:
        free = self._name and not self._slots.running and not self._exit_code.done()
        return self._context if free else None

    def _on_welcome(self, welcome: Welcome) -> Inventory:
        if self._name is None:
            self._name, settings = welcome.worker, self._settings
            inputs, store, checkpoints = self._files_for(welcome.work)
            context = Context(
                welcome.work,
                worker=self._name,
                node=settings.node,
                work_dir=settings.work_dir,
                inherited=settings.inherited,
                inputs=inputs,
                store=store,
                checkpoints=checkpoints,
                redaction=self._redaction,
            )
            self._begin(context)
        self._turn_to(welcome.work)
        inventory = self._slots.inventory()
        if welcome.work.slots < self._context.work.slots:
            # Members now need more memory, and a queue would fill the slots that are to stay empty.
            inventory = replace(inventory, queues=False)
        return replace(inventory, leaving=self._exit_code.done(), door=self._door.described)

    def _turn_to(self, work: Work) -> None:
        before = self._context
        if work.store_path == before.work.store_path or self._exit_code.done():
            return
        log.info("Turning to %s", work.store_path)
        slots = self._slots
        self._begin(before.turned_to(work, *self._files_for(work)))
        # Something runs only if an operator was killed before its ledger had the last turn.
        slots.stop_all("cancelled", 0)
        self._door.end("the worker has turned to another step")
        before.off_loop(before.inputs.clear)

    def _files_for(self, work: Work) -> tuple[Inputs, Store | None, Checkpoints | None]:
        settings = self._settings
        cache = settings.work_dir / "inputs" / os.urandom(4).hex()
        store = settings.store.store(work.store_path) if settings.store else None
        checkpoints = settings.store.checkpoints(work.store_path) if settings.store else None
        return Inputs(work, settings.store, settings.mounted, cache), store, checkpoints

    def _begin(self, context: Context) -> None:
        def report(message: Report) -> None:
            # A late word of one step would be taken for the next one's.
            if self._context is context:
                self._link.send(message)

        self._context = context
        self._slots, self._publisher = Slots(context, report), Publisher(context, report)

    def _on_order(self, order: Order) -> None:
        assert self._name
        match order:
            case Start():
                # Answering "lost" would only bring the next Start. The operator has been told.
                if not self._exit_code.done():
                    self._door.end("the worker has an attempt of its own")
                    self._slots.start(order)
            case Cancel(attempt, recall=True):
                self._slots.recall(attempt)
            case Cancel(attempt, within, overtaken):
                notice = CANCEL_NOTICE if within is None else within / 2
                self._slots.stop(
                    attempt, "cancelled", notice * (not overtaken), overtaken=overtaken
                )
            case Grant(seconds):
                self._set_grant(seconds, "the grant has ended")
            case Publish(winners, together):
                self._publisher.together = together
                for winner in winners:
                    if winner.worker == self._name:
                        self._slots.forget(AttemptId(winner.member, winner.attempt))
                self._publisher.publish(Origin(w.member, w.attempt, w.worker) for w in winners)
            case Acknowledge(attempts):
                for attempt in attempts:
                    ended = self._slots.forget(attempt)
                    if ended and ended.outcome == "succeeded" and not attempt.benchmark:
                        self._publisher.discard(Origin(attempt.member, attempt.attempt, self._name))
            case Assign(work):
                self._turn_to(work)
                self._link.send(Assigned(self._context.work.store_path))
            case Release():
                self._leave("released by the operator", outcome="cancelled", within=None)

    def _on_signal(self, number: signal.Signals) -> None:
        """Half of the time is the members', and half is for copying what they have saved."""
        grace = self._settings.grace
        within = max(grace - TIDY_SECONDS, 0.75 * grace)
        self._leave(f"got {number.name}", notice=grace / 2, within=within)

    def _on_duty_done(self, duty: asyncio.Task[None]) -> None:
        # A worker that no longer listens would be billed for nothing.
        if not duty.cancelled() and (error := duty.exception()):
            log.error("The agent hit a bug", exc_info=error)
            self._leave(repr(error), exit_code=1)

    def _set_grant(self, seconds: float | None, why: str) -> None:
        while self._grant:
            self._grant.pop().cancel()
        if seconds is not None:
            self._grant = [
                self._loop.call_later(seconds, self._leave, why),
                self._loop.call_later(seconds - LAST_SAVE_SECONDS, self._save_soon),
            ]

    def _save_soon(self) -> None:
        if self._name:
            self._slots.save_soon()

    async def _stay_connected(self) -> None:
        self._leave(f"refused by the operator: {await self._link.maintain()}", exit_code=1)

    async def _keep_watch(self) -> None:
        while not self._exit_code.done():
            await asyncio.sleep(PROGRESS_SECONDS)
            await asyncio.to_thread(self._redaction.refresh)
            if self._name:
                await self._slots.report_progress()
            idle = not self._name or (self._slots.empty and not self._publisher.busy)
            if idle and not self._door.hosting and self._link.seconds_down > ORPHANED_SECONDS:
                self._leave(f"idle, with no operator for {ORPHANED_SECONDS:g} s", exit_code=1)

    def _leave(
        self,
        why: str,
        *,
        exit_code: int = 0,
        outcome: Outcome = "lost",
        notice: float = 0.0,
        within: float | None = HURRY_SECONDS,
    ) -> None:
        """Stop all members and exit. A second reason can make that sooner, never later."""
        if first := not self._exit_code.done():
            log.info("Leaving: %s", why)
            self._exit_code.set_result(exit_code)
            self._patience = 2 * notice + TIDY_SECONDS
        if self._name:
            self._slots.stop_all(outcome, notice)
            self._door.end(why, notice)
            if first:
                self._link.send(Progress((), leaving=self._slots.running))
        if within is not None:
            self._loop.call_later(within, self._out_of_time.set)

    async def _tidy(self) -> None:
        await self._slots.finish(self._patience)
        await self._door.finish(self._patience)
        await self._publisher.finish()
