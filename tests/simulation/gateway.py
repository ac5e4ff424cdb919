"""Lets agents in, and passes on what they say: `controller/gateway.py`, `dispatch/server.py`."""

from stretto.core import events
from stretto.core.workflow.holders import Bench
from tests.simulation.link import Link


class Gateway:
    def __init__(self, run):
        self.run, self.world = run, run.world
        self._links, self._all = {}, []
        self.heard = set()
        """The pods that have told this operator what they run."""

    def authenticate(self, agent):
        pod = agent.pod
        berth, holder = self.run.fleet.berths.get(pod.name), self.run.owner.holder(pod.name)
        if berth is None or holder is None or berth.pod not in (None, pod):
            self.world.note("agent refused as a stranger")
            agent.leave("lost", 0, 0.5)
        elif berth.pod is None:
            agent.dial_soon(2)
        else:
            berth.told, slots = holder.store_path, holder.workers[pod.name].slots
            link = agent.link = Link(self.world, agent, self)
            self._all.append(link)
            link.send("order", agent.on_welcome, berth.told, slots, once=True)

    def on_inventory(self, link, path, running, ended, leaving):
        if not self.run.alive:
            return
        name, now = link.agent.pod.name, self.world.now
        if old := self._links.pop(name, None):
            old.cut()
            self.run.tell(events.WorkerDisconnected, name)
        self._links[name] = link
        if (found := self._find_or_drop(name)) is None:
            return
        berth, holder = found
        if {berth.told, path} != {holder.store_path}:
            self.world.note("worker changed hands during its welcome")
            self.drop(name)
            return
        if isinstance(holder, Bench):
            running, ended, leaving = (), (), False
        if ended:
            self.world.note("worker came back with results")
        self.heard.add(link.agent.pod)
        ended = tuple(events.AttemptEnded(now, self.world.uid, name, *each) for each in ended)
        queues = self.world.scenario.queues
        self.run.tell(events.WorkerConnected, name, running, ended, leaving, queues)

    def on_report(self, link, kind, fields):
        name = link.agent.pod.name
        if self._links.get(name) is not link or (found := self._find_or_drop(name)) is None:
            return
        berth, holder = found
        if isinstance(holder, Bench) or berth.told != holder.store_path:
            return
        if kind is events.WorkerAssigned:
            if not holder.workers[name].assigned and fields == (berth.told,):
                self.run.tell(kind, name)
        elif holder.workers[name].assigned:
            self.run.tell(kind, name, *fields)

    def on_link_down(self, link):
        name = link.agent.pod.name
        if self._links.get(name) is link:
            del self._links[name]
            self.run.tell(events.WorkerDisconnected, name)

    def send(self, order, detail=None):
        if link := self._links.get(order.worker):
            link.send("order", link.agent.on_order, order, detail)

    def drop(self, worker):
        if link := self._links.get(worker):
            link.cut([0])

    def hang_up(self):
        """What a dying operator has sent may yet arrive."""
        self._links.clear()
        for link in self._all:
            if self.world.draw.random() < 0.5:
                link.close("order")
            else:
                link.cut((0, 0, 0, 5))

    def _find_or_drop(self, worker):
        berth, holder = self.run.fleet.berths.get(worker), self.run.owner.holder(worker)
        if berth and holder:
            return berth, holder
        self.drop(worker)
        return None
