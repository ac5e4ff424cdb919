"""A worker's pod, as it truly is, and what befalls it."""

import math
from typing import NamedTuple

from stretto.api import units
from stretto.controller.pods import CONTAINER
from stretto.core.events import Failure
from tests.simulation.agent import Agent
from tests.simulation.link import TIMEOUT
from tests.simulation.scenario import STARTUP

_DEFECTS = {
    "node fails every member": Failure("ExitCode", 132),
    "node cannot run members": Failure("WorkerError", None, "the disk is read-only"),
}


class Shown(NamedTuple):
    """What the API server says of a pod. `end` is why it ended, as in a `WorkerEnded`."""

    placed: float | None = None
    deleting: bool = False
    end: tuple | None = None
    gone: bool = False


class Pod:
    def __init__(self, world, name, pool, first_grant):
        self.world, self.name, self.pool = world, name, pool
        self.created = world.now
        self.placed = self.ended = self.agent = self.defect = None
        self.shown, self.slots = Shown(), []
        self.cut_off_until = 0.0
        self.grant_end, self.grant_delay = math.inf, 0.0
        self._mute = False
        wait = world.draw.choice([0.1, 0.1, STARTUP])
        if world.happens("pod waits for a node"):
            wait = world.draw.choice([2 * STARTUP, 3 * STARTUP, 100])
        world.later(wait, self._place, first_grant)

    def _show(self, **changes):
        self.shown = self.shown._replace(**changes)
        if run := self.world.run:
            run.fleet.watch(self)

    def manifest(self, shown):
        """As much of it as tells when it ended."""
        if shown.end is None:
            return {"spec": {}}
        began, ended = units.rfc3339(shown.placed), units.rfc3339(self.ended)
        state = {"terminated": {"startedAt": began, "finishedAt": ended}}
        status = {"startTime": began, "containerStatuses": [{"name": CONTAINER, "state": state}]}
        return {
            "metadata": {"creationTimestamp": began},
            "spec": {"nodeName": self.name},
            "status": status,
        }

    def _place(self, first_grant):
        if self.ended is not None:
            return
        world = self.world
        self.placed = world.now
        world.promises.on_placed(self)
        self._show(placed=world.now)
        self.agent = Agent(world, self, first_grant)
        self.defect = next((each for fault, each in _DEFECTS.items() if world.happens(fault)), None)
        for fault in _MISHAPS:
            if fault in world.rates and world.draw.random() < world.rates[fault]:
                world.later(world.draw.expovariate(1 / 10), self._befall, fault)

    def _befall(self, fault):
        if self.ended is None and self.world.now < self.world.calm:
            self.world.note(fault, self.name)
            _MISHAPS[fault](self)

    def on_grant(self, until, seconds):
        if until is not None:
            self.grant_end, self.grant_delay = until, self.world.now + seconds - until

    def partition(self):
        self.cut_off_until = self.world.now + self.world.draw.choice([3, 20, 65, 100])
        if self.agent.link:
            self.agent.link.cut([TIMEOUT])

    def delete(self):
        if self.shown.gone or self.shown.deleting:
            return
        if self.placed is None:
            self.ended = self.world.now
        if self.ended is not None and not self._mute:
            self._show(deleting=True, gone=True)
            return
        self._show(deleting=True)
        if self.ended is None:
            self.agent.on_signal()

    def exit(self):
        if self._stop():
            if self.agent.link:
                self.agent.link.close("report")
            self._show_end("it left by itself", None, False)

    def die(self, message, failure=None, *, crashed=False):
        if self._stop():
            if self.agent.link:
                self.agent.link.cut()
            self._show_end(message, failure, crashed and not self.shown.deleting)

    def evict(self):
        self.die("it was preempted")
        self.delete()

    def crash(self):
        self.world.promises.on_crash(self)
        self.die("container worker exited with code 2", crashed=True)

    def vanish(self):
        """Nobody is left to tell of its end, so the pod lingers."""
        self._stop()
        self._mute = True
        if self.agent.link:
            self.agent.link.cut([TIMEOUT])
        self.world.later(self.world.draw.choice([40, 300]), lambda: self._show(gone=True))

    def _stop(self):
        if self.ended is not None:
            return False
        self.ended = self.world.now
        self.world.trace("pod ends:", self.name)
        for slots in self.slots:
            slots.waiting.clear()
            slots.running.clear()
        self.world.promises.on_pod_ended(self)
        return True

    def _show_end(self, *why):
        self._show(end=why, gone=self.shown.deleting)


_MISHAPS = {
    "partition": Pod.partition,
    "eviction with notice": Pod.delete,
    "eviction without notice": Pod.evict,
    "node vanishes": Pod.vanish,
    "agent crashes": Pod.crash,
}
