"""An agent whose members are timers. Its link to the operator is the real agent's."""

import asyncio
import time
from array import array
from collections import deque
from dataclasses import dataclass, field, replace

from stretto.agent.link import Link
from stretto.agent.settings import Settings
from stretto.dispatch import protocol
from stretto.dispatch.protocol import AttemptId, Ended, Inventory, Order, Running, Welcome, Work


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
        self._queued: dict[AttemptId, None] = {}
        self._running: dict[AttemptId, tuple[float, asyncio.Handle]] = {}
        self._ended: dict[AttemptId, tuple[Ended, float]] = {}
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

    def _on_welcome(self, welcome: Welcome) -> Inventory:
        if self._name is None:
            self._name, self._work = welcome.worker, welcome.work
            self._seen.workers += 1
        self._turn_to(welcome.work)
        now = time.monotonic()
        running = [Running(each, now - began) for each, (began, _) in self._running.items()]
        return Inventory(
            (*running, *(Running(each, 0.0) for each in self._queued)),
            tuple(replace(ended, ago=now - at) for ended, at in self._ended.values()),
            store_path=self._work.store_path,
        )

    def _on_order(self, order: Order) -> None:
        match order:
            case protocol.Start(attempt):
                if attempt not in self._running and attempt not in self._ended:
                    self._queued[attempt] = None
                    self._fill()
            case protocol.Cancel(attempt):
                if attempt in self._queued:
                    del self._queued[attempt]
                    self._report(Ended(attempt, "cancelled", 0.0))
                elif attempt in self._running:
                    self._end(attempt, "cancelled")
            case protocol.Publish(winners):
                for winner in winners:
                    if winner.worker == self._name:
                        self._ended.pop(AttemptId(winner.member, winner.attempt), None)
                    self._link.send(protocol.Published(winner.member, attempt=winner.attempt))
            case protocol.Acknowledge(attempts):
                for attempt in attempts:
                    self._ended.pop(attempt, None)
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
        program, *arguments = self._work.command
        seconds = float(arguments[0]) if program == "sleep" else 0
        while self._queued and len(self._running) < self._work.slots:
            attempt, now = next(iter(self._queued)), time.monotonic()
            del self._queued[attempt]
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
        self._report(Ended(attempt, outcome, now - began, fetching=0.0, storing=0.0))
        self._fill()

    def _report(self, ended: Ended) -> None:
        self._ended[ended.attempt] = ended, time.monotonic()
        self._link.send(ended)

    def _drop_all(self) -> None:
        for _, timer in self._running.values():
            timer.cancel()
        for held in (self._queued, self._running, self._ended, self._free_since):
            held.clear()

    def _leave(self) -> None:
        if not self._left.done():
            self._left.set_result(None)
