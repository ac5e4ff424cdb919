"""An agent whose members are timers. Its link and its reports of ends are the real agent's."""

import asyncio
import random
import time
from array import array
from collections import deque
from dataclasses import dataclass, field

from stretto.agent.endings import Endings
from stretto.agent.link import Link
from stretto.agent.publisher import confirmations
from stretto.agent.settings import Settings
from stretto.agent.slots import PLENTY
from stretto.dispatch import protocol
from stretto.dispatch.protocol import AttemptId, Ended, Inventory, Order, Running, Welcome, Work
from stretto.store.interface import Origin

_dice = random.Random(0)


@dataclass
class Seen:
    """By all agents together."""

    workers: int = 0
    """Those that have ever been welcomed."""
    refused: int = 0
    started: int = 0
    succeeded: int = 0
    waits: "array[float]" = field(default_factory=lambda: array("d"))
    """The seconds from each member's end until its slot began another, if it ever did."""


class Agent:
    _work: Work

    def __init__(self, settings: Settings, seen: Seen) -> None:
        self._seen = seen
        self._loop = asyncio.get_running_loop()
        self._link = Link(settings, self._on_welcome, self._on_order)
        self._name: str | None = None
        self._queued: dict[AttemptId, bool] = {}
        """Whether each was sent ahead."""
        self._running: dict[AttemptId, tuple[float, asyncio.Handle]] = {}
        self._ended = Endings(self._link.send)
        self._free_since: deque[float] = deque()
        self._grant: asyncio.TimerHandle | None = None
        self._left: asyncio.Future[None] = self._loop.create_future()

    @property
    def connected(self) -> bool:
        return self._link.seconds_down == 0

    async def run(self, deleted: asyncio.Future[None]) -> int | None:
        """Returns the exit code, or None if its pod was deleted first."""
        refusal = asyncio.create_task(self._link.maintain())
        try:
            ends: list[asyncio.Future[None] | asyncio.Task[str]] = [refusal, deleted, self._left]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            self._seen.refused += refusal.done() and bool(refusal.result())
            return None if deleted.done() else int(refusal.done())
        finally:
            refusal.cancel()
            self._drop_all()

    def stall(self) -> None:
        """The members that run now will never end."""
        for _, timer in self._running.values():
            timer.cancel()

    def _on_welcome(self, welcome: Welcome) -> Inventory:
        if self._name is None:
            self._name, self._work = welcome.worker, welcome.work
            self._seen.workers += 1
        self._turn_to(welcome.work)
        self._queued = {each: ahead for each, ahead in self._queued.items() if not ahead}
        now = time.monotonic()
        running = [Running(each, now - began) for each, (began, _) in self._running.items()]
        return Inventory(
            (*running, *(Running(each, 0.0) for each in self._queued)),
            self._ended.all(),
            store_path=self._work.store_path,
            queues=True,
        )

    def _on_order(self, order: Order) -> None:
        match order:
            case protocol.Start(attempt, ahead=ahead):
                if attempt not in self._running and attempt not in self._ended:
                    self._queued[attempt] = ahead
                    self._fill()
            case protocol.Cancel(attempt, recall=True):
                if self._queued.get(attempt):
                    del self._queued[attempt]
                    self._ended.flush()
                    self._link.send(protocol.Progress((), returned=(attempt,)))
            case protocol.Cancel(attempt):
                if attempt in self._queued:
                    del self._queued[attempt]
                    self._ended.add(Ended(attempt, "cancelled", 0.0))
                elif attempt in self._running:
                    self._end(attempt, "cancelled")
            case protocol.Publish(winners, together):
                for winner in winners:
                    if winner.worker == self._name:
                        self._ended.forget(AttemptId(winner.member, winner.attempt))
                origins = [Origin(each.member, each.attempt, each.worker) for each in winners]
                for answer in confirmations(origins, together=together):
                    self._link.send(answer)
            case protocol.Acknowledge(attempts):
                for attempt in attempts:
                    self._ended.forget(attempt)
            case protocol.Grant(seconds):
                if self._grant:
                    self._grant.cancel()
                if seconds is not None:
                    self._grant = self._loop.call_later(seconds, self._leave)
            case protocol.Assign(work):
                self._turn_to(work)
                self._link.send(protocol.Assigned(work.store_path))
            case protocol.Release():
                self._leave()

    def _turn_to(self, work: Work) -> None:
        if work.store_path != self._work.store_path:
            self._work = work
            self._drop_all()

    def _fill(self) -> None:
        least, most = map(float, self._work.command[1:])
        while self._queued and len(self._running) < self._work.slots:
            attempt, now = next(iter(self._queued)), time.monotonic()
            del self._queued[attempt]
            seconds = _dice.uniform(least, most)
            timer = self._loop.call_later(seconds, self._end, attempt, "succeeded")
            self._running[attempt] = now, timer
            self._seen.started += 1
            if self._free_since:
                self._seen.waits.append(now - self._free_since.popleft())

    def _end(self, attempt: AttemptId, outcome: protocol.Outcome) -> None:
        (began, timer), now = self._running.pop(attempt), time.monotonic()
        timer.cancel()
        self._free_since.append(now)
        self._seen.succeeded += outcome == "succeeded"
        ended = Ended(attempt, outcome, now - began, fetching=0.0, storing=0.0)
        self._ended.add(ended, can_wait=len(self._queued) >= PLENTY * self._work.slots)
        self._fill()

    def _drop_all(self) -> None:
        self.stall()
        for ended in self._ended.all():
            self._ended.forget(ended.attempt)
        for held in (self._queued, self._running, self._free_since):
            held.clear()

    def _leave(self) -> None:
        if not self._left.done():
            self._left.set_result(None)
