"""One pod for each worker, seen through a watch that lags: `controller/fleet.py`, `sweeper.py`."""

import math
from dataclasses import dataclass

from stretto.controller import dating
from stretto.core import events
from tests.simulation.pods import Pod, Shown


@dataclass(slots=True)
class Berth:
    worker: str
    first_grant: float | None
    pod: Pod | None = None
    released: bool = False
    placed: bool = False
    closed: bool = False
    told: str | None = None


class Fleet:
    def __init__(self, run):
        self.run, self.world = run, run.world
        self.berths = {}
        self._seen = {pod: pod.shown for pod in self.world.pods if not pod.shown.gone}
        self._due = 0.0

    def resume(self):
        named = {pod.name: pod for pod in self._seen}
        for worker in self.run.owner.workers.values():
            first_grant = None if worker.granted is None else worker.tariff.first_grant
            berth = Berth(worker.name, first_grant, named.pop(worker.name, None))
            self.berths[worker.name] = berth
            given_up = (worker.released or math.inf) < self.world.now
            if berth.pod is None and worker.placed is None and (worker.pod is None or given_up):
                self.world.promises.bills.on_untraceable(worker.name)
            had_pod = (worker.pod, worker.placed, worker.released) != (None, None, None)
            self.run.later(0, self._resume, berth, had_pod)
        for pod in named.values():
            self._delete(pod)

    def _resume(self, berth, had_pod):
        if berth.pod is None and not had_pod:
            self.world.note("pod created by a later operator")
            self.run.writer.after(self.run.call_api, self._create, berth)
        elif berth.pod is None:
            self.world.note("pod went while the operator was away")
            self._close(berth, None, "its pod went while the operator was away")
        else:
            self._take_up(berth, math.floor(berth.pod.created))

    def request(self, worker, first_grant):
        self.berths[worker] = Berth(worker, first_grant)
        self.run.call_api(self._create, self.berths[worker])

    def release(self, worker):
        if berth := self.berths.get(worker):
            berth.released = True
            if berth.pod:
                self._delete(berth.pod)

    def _create(self, berth):
        world, holder = self.world, self.run.owner.holder(berth.worker)
        pool = holder and holder.workers[berth.worker].pool
        if berth.released or holder is None or pool not in holder.pools:
            self._close(berth, 0.0, "its pod was never created")
        elif world.happens("pod refused"):
            berth.closed = True
            self.run.tell(events.WorkerRefused, berth.worker, "exceeded quota")
            self._vacate(berth)
        else:
            pod = world.create_pod(berth.worker, pool, berth.first_grant)
            self.run.may_die("killed while it creates a pod")
            self.run.later(0.01, self._created, berth, pod)

    def _created(self, berth, pod):
        berth.pod = pod
        self._seen.setdefault(pod, Shown())
        if berth.released:
            self._delete(pod)
        self._take_up(berth, pod.created)

    def _take_up(self, berth, since):
        self.run.tell(events.WorkerCreated, berth.worker, berth.worker, since)
        self._follow(berth)

    def watch(self, pod):
        world = self.world
        lag = world.draw.choice([0.5, 3, 30]) if world.happens("stale pods") else 0.005
        self._due = max(self._due, world.api.back, world.now + lag)
        self.run.at(self._due, self._on_pod, pod, pod.shown)

    def _on_pod(self, pod, shown):
        self._seen[pod] = shown
        berth = self.berths.get(pod.name)
        if berth and berth.pod is pod and not berth.closed:
            self._follow(berth)

    def _follow(self, berth):
        seen, name = self._seen[berth.pod], berth.worker
        if seen.placed is not None and not berth.placed:
            berth.placed = True
            self.run.tell(events.WorkerPlaced, name, math.floor(seen.placed), name)
        if seen.end or seen.gone:
            why = (*seen.end, math.floor(berth.pod.ended)) if seen.end else ["it was deleted"]
            self._close(berth, self._ended(berth.pod, seen), *why)
        elif seen.deleting:
            self.run.tell(events.WorkerDeleted, name)

    def _ended(self, pod, seen):
        if (holder := self.run.owner.holder(pod.name)) is None:
            return self.world.now
        at = dating.ended(pod.manifest(seen), holder.workers[pod.name], self.world.now)
        self.world.promises.bills.on_end_dated(pod, at)
        return at

    def _close(self, berth, *end):
        berth.closed = True
        self.run.tell(events.WorkerEnded, berth.worker, *end)
        self._vacate(berth)

    def _vacate(self, berth):
        self.run.gateway.drop(berth.worker)
        self.run.writer.after(self._forget, berth)

    def _forget(self, berth):
        del self.berths[berth.worker]
        if berth.pod:
            self._delete(berth.pod)

    def _delete(self, pod):
        if not (pod.shown.gone or pod.shown.deleting):
            self.run.call_api(pod.delete)
