"""What runs in a worker's pod, after `agent/worker.py`, `link.py` and `publisher.py`."""

import math

from stretto.core import events, instructions
from tests.simulation.slots import Slots

GRACE = 30.0
_HURRY = 0.5
_CANCEL_NOTICE = 2.0


class Agent:
    def __init__(self, world, pod, first_grant):
        self.world, self.pod = world, pod
        self.slots = self.link = None
        self.leaving, self.dialling = False, False
        self._welcomed, self._publishing, self._store_free_at = False, 0, 0.0
        self._grant_end = math.inf
        self._grant(first_grant)
        self.dial_soon(0)

    def dial_soon(self, pause):
        if not (self.dialling or self.link or self.pod.ended is not None):
            self.dialling = True
            back = max(self.pod.cut_off_until, self.world.api.back) - self.world.now
            self.world.later(max(back, 0) + self.world.draw.uniform(0, pause), self._dial)

    def _dial(self):
        """While there is no operator it does not try: the next one has it dial."""
        self.dialling, run = False, self.world.run
        if self.pod.ended is not None or run is None:
            return
        if max(self.pod.cut_off_until, self.world.api.back) > self.world.now:
            self.dial_soon(2)
        else:
            run.gateway.authenticate(self)

    def on_link_down(self, link):
        if link is self.link:
            self.link, self._welcomed = None, False
            self.dial_soon(2)

    def on_welcome(self, link, path, slots):
        if self.pod.ended is None:
            self._turn_to(path, slots)
            self._welcomed = True
            inventory = self.slots.path, *self.slots.inventory(), self.leaving
            link.send("report", link.gateway.on_inventory, *inventory, once=True)

    def report(self, slots, kind, *fields):
        if self._welcomed and slots is self.slots and self.pod.ended is None:
            self.link.send("report", self.link.gateway.on_report, kind, fields)

    def on_order(self, _, order, detail):
        if self.pod.ended is not None:
            return
        slots, name = self.slots, self.pod.name
        match order:
            case instructions.StartAttempt():
                if not self.leaving:
                    slots.start(order.attempt, detail, ahead=order.ahead)
            case instructions.RecallAttempt():
                slots.recall(order.attempt)
            case instructions.Publish():
                if order.author == name:
                    slots.forget(order.attempt)
                self._publish_soon(slots, order)
            case instructions.GrantTime():
                self.pod.on_grant(order.until, detail)
                self._grant(detail)
            case instructions.ReleaseWorker():
                self.leave("cancelled", 0, math.inf)
            case instructions.Acknowledge():
                if slots.forget(order.attempt):
                    self.world.store.discard(slots.path, order.attempt, name)
            case instructions.CancelAttempt():
                notice = _CANCEL_NOTICE if order.within is None else order.within / 2
                slots.stop(order.attempt, "cancelled", notice * (not order.overtaken))
            case instructions.Assign():
                self._turn_to(*detail)
                self.report(self.slots, events.WorkerAssigned, self.slots.path)

    def _turn_to(self, path, count):
        before = self.slots
        if before is None or (before.path != path and not self.leaving):
            self.slots = Slots(self, path, count)
            self.pod.slots.append(self.slots)
            if before:
                self.world.note("worker turned to another step")
                before.stop_all("cancelled", 0)

    def _publish_soon(self, slots, order):
        world = self.world
        self._publishing += 1
        takes = world.draw.choice([0.01, 0.01, 1.0, 3.0])
        self._store_free_at = max(self._store_free_at, world.now) + takes
        world.at(self._store_free_at, self._publish, slots, order)

    def _publish(self, slots, order):
        if self.pod.ended is None:
            self._publishing -= 1
            result = self.world.store.publish(slots.path, order.attempt, order.author)
            if order.author != self.pod.name:
                self.world.note("published by another worker")
            member, number, _ = order.attempt
            self.report(slots, events.PublishEnded, member, result, "", number)
            self.exit_if_tidy()

    def _grant(self, seconds):
        self._grant_end = math.inf if seconds is None else self.world.now + seconds
        if seconds is not None:
            self.world.at(self._grant_end, self._on_grant_end)

    def _on_grant_end(self):
        if self.world.now >= self._grant_end and self.pod.ended is None:
            self.world.note("worker left as its grant ended")
            self.leave("lost", 0, _HURRY)

    def on_signal(self):
        self.leave("lost", GRACE / 2, GRACE - 2)

    def leave(self, outcome, notice, within):
        first, self.leaving = not self.leaving, True
        if self.slots:
            self.slots.stop_all(outcome, notice)
            if first:
                self.report(self.slots, events.WorkerLeaving, tuple(self.slots.running))
        self.exit_if_tidy()
        if within < math.inf and self.pod.ended is None:
            self.world.later(within, self.pod.exit)

    def exit_if_tidy(self):
        if self.leaving and not (self._publishing or (self.slots and self.slots.running)):
            self.pod.exit()
