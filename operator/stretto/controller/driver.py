"""Gives the core its clock and its ticks, and hands its instructions to each stage's run."""

import asyncio
import logging
import math
import time
from typing import Final, Protocol

from stretto.controller import metrics
from stretto.core import events
from stretto.core.instructions import Instruction
from stretto.core.reactor import Reactor

# Wake-ups that fall closer together than this are served by one tick.
_SHORTEST_SLEEP: Final = 0.005

log = logging.getLogger(__name__)


class Follower(Protocol):
    def follow(self, instructions: list[Instruction]) -> None:
        """Carry them out. Any answer must come later, never from inside this call."""

    def fail(self, error: Exception) -> None:
        """The stage's state in the core can no longer be trusted."""


class Driver:
    """A stage with no follower stands still: it keeps its share of pools, and gets no events."""

    def __init__(self) -> None:
        self.reactor = Reactor()
        self._followers: dict[str, Follower] = {}
        self._timers: dict[str, tuple[float, asyncio.TimerHandle]] = {}
        self._latest = 0.0

    def now(self) -> float:
        self._latest = max(self._latest, time.time())
        return self._latest

    def add(self, event: events.StageAdded | events.WorkflowAdded) -> list[Instruction]:
        """Put a stage in the core, in place of any earlier reading of its ledger."""
        return self.reactor.handle(event)

    def remove(self, uid: str) -> None:
        try:
            self.reactor.handle(events.StageRemoved(self.now(), uid))
        except Exception:
            # It may be deleted for this very bug, and must not keep its pools from the others.
            log.exception("Removing %s hit a bug, so its last core-hours are not counted", uid)
            self.reactor.set_aside(uid, self.now())
        self._set_timers()

    def attach(self, uid: str, follower: Follower) -> None:
        self._followers[uid] = follower
        self.reactor.woken.add(uid)
        self._set_timers()

    def detach(self, uid: str) -> None:
        self._followers.pop(uid, None)
        self._set_timer(uid, math.inf)

    def follows(self, uid: str) -> bool:
        return uid in self._followers

    def handle(self, event: events.Event) -> None:
        began = time.perf_counter()
        if not isinstance(event, events.StageEvent):
            self.reactor.handle(event)
        elif (owner := self.reactor.owner(event.stage)) and owner.uid in self._followers:
            follower = self._followers[owner.uid]
            try:
                follower.follow(self.reactor.handle(event))
            except Exception as error:
                self.detach(owner.uid)
                follower.fail(error)
        self._set_timers()
        metrics.RECONCILE_SECONDS.observe(time.perf_counter() - began)

    def _set_timers(self) -> None:
        while self.reactor.woken:
            uid = self.reactor.woken.pop()
            if uid in self._followers and (owner := self.reactor.owner(uid)):
                self._set_timer(uid, owner.wake_at)

    def _set_timer(self, uid: str, wake_at: float) -> None:
        if armed := self._timers.get(uid):
            if armed[0] == wake_at:
                return
            self._timers.pop(uid)[1].cancel()
        if wake_at < math.inf:
            delay = max(wake_at - self.now(), _SHORTEST_SLEEP)
            timer = asyncio.get_running_loop().call_later(delay, self._tick, uid)
            self._timers[uid] = wake_at, timer

    def _tick(self, uid: str) -> None:
        del self._timers[uid]
        self.handle(events.Tick(self.now(), uid))
