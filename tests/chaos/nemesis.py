"""Kills, freezes and restarts the parts of a run, in an order and at times that the seed gives."""

import contextlib
import time
from random import Random
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

import psutil

from tests.chaos.api import DEFAULT, Away, Refused
from tests.chaos.checker.pods import short

_SERVERS = {
    "api-server": "kube-apiserver",
    "etcd": "etcd",
    "s3": "weed",
    "prometheus": "prometheus",
}
_SIGNALS = {"kill": SIGKILL, "restart": SIGTERM, "freeze": SIGSTOP}
# The deck is dealt out and shuffled again, so a long run has every fault in these proportions.
_DECK = [
    *((server, how) for server in _SERVERS for how in _SIGNALS),
    *[("operator", how) for how in ("kill", "kill", "kill", "restart", "freeze", "freeze")],
    *[("worker", how) for how in ("kill", "freeze", "delete", "evict") * 2],
    *[("worker", how) for how in ("kill", "freeze", "preempt", "preempt")],
]
# Most are brief. The longest outlast a Lease, and the silence after which a worker is given up.
_SECONDS = {"operator": (0, 2, 5, 10, 20), "worker": (2, 5, 10, 20, 70), None: (0, 2, 4, 8, 14)}


class Nemesis:
    def __init__(self, supervisor, api, operators, pods, processes, record):
        self._supervisor = psutil.Process(supervisor)
        self._api, self._operators, self._record = api, operators, record
        self._pods, self._processes = pods, processes
        self._busy = set()

    def run(self, random, seconds, spacing):
        """Faults overlap. Returns when the time is up and all of them have been mended."""
        began, deck, strikes = time.monotonic(), [], []
        self._end = began + seconds
        for index in range(int(seconds / spacing)):
            deck = deck or random.sample(_DECK, len(_DECK))
            due = began + (index + random.random()) * spacing
            time.sleep(max(due - time.monotonic(), 0))
            strikes.append(self._record.start(self._strike, *deck.pop(), Random(random.random())))
        time.sleep(max(self._end - time.monotonic(), 0))
        for strike in strikes:
            strike.join()

    def _strike(self, target, how, random):
        """A fault that finds no victim waits for one, and counts only once it has struck."""
        seconds = random.choice(_SECONDS.get(target, _SECONDS[None])) + random.random()
        fault = {"operator": self._operator, "worker": self._worker}.get(target, self._server)
        while time.monotonic() < self._end and not self._record.over.is_set():
            with contextlib.suppress(psutil.NoSuchProcess, Away, Refused, _NoVictim):
                fault(target, how, min(seconds, self._end - time.monotonic()), random)
                return
            time.sleep(0.5)

    @contextlib.contextmanager
    def _taking(self, victim):
        if victim is None or victim in self._busy:
            raise _NoVictim
        self._busy.add(victim)
        try:
            yield
        finally:
            self._busy.discard(victim)

    def _hold(self, target, how, seconds, **facts):
        self._record.note("fault", target=target, how=how, seconds=seconds, **facts)
        self._record.over.wait(seconds)

    def _server(self, target, how, seconds, random):
        found = (p for p in self._supervisor.children(True) if p.name() == _SERVERS[target])
        if (server := next(found, None)) is None:
            raise _NoVictim
        # The cluster starts a server again as soon as its shim tells of its end.
        with self._taking(target), _frozen([server if how == "freeze" else server.parent()]):
            server.send_signal(_SIGNALS[how])
            self._hold(target, how, seconds + 2 * (how == "restart"))
            if how == "restart":
                _signal([server], SIGKILL)

    def _operator(self, target, how, seconds, random):
        name = self._operators.leader()
        with self._taking(name):
            replica = self._operators.replicas[name]
            if not replica.running:
                raise _NoVictim
            process = psutil.Process(replica.process.pid)
            self._operators.held.add(name)
            try:
                process.send_signal(_SIGNALS[how])
                self._hold(target, how, seconds, victim=name)
            finally:
                _signal([process], SIGCONT)
                self._operators.held.discard(name)

    def _worker(self, target, how, seconds, random):
        running = [
            pod
            for pod in self._pods.workers()
            if self._processes.agents.get(short(pod["metadata"]["uid"])) in self._processes.pod_of
            and (how != "preempt" or pod["metadata"]["labels"]["stretto.dev/pool"] == "spot")
        ]
        if not running:
            raise _NoVictim
        pod = random.choice(running)
        name, key = pod["metadata"]["name"], short(pod["metadata"]["uid"])
        with self._taking(name):
            agent = psutil.Process(self._processes.agents[key])
            if how == "freeze":
                whole = random.random() < 0.5
                with _frozen([*map(psutil.Process, self._processes.of(key))] if whole else [agent]):
                    self._hold(target, how, seconds, victim=name, pod=key)
                return
            if how == "kill":
                agent.kill()
            elif how == "delete":
                grace = random.choice([0, 30])
                self._api.ask("DELETE", f"{DEFAULT}/pods/{name}?gracePeriodSeconds={grace}")
            elif how == "evict":
                eviction = {
                    "apiVersion": "policy/v1",
                    "kind": "Eviction",
                    "metadata": {"name": name},
                }
                self._api.ask("POST", f"{DEFAULT}/pods/{name}/eviction", eviction)
            else:
                self._api.ask("DELETE", f"/api/v1/nodes/{pod['spec']['nodeName']}")
            self._hold(target, how, 0, victim=name, pod=key)


class _NoVictim(Exception):
    pass


@contextlib.contextmanager
def _frozen(processes):
    _signal(processes, SIGSTOP)
    try:
        yield
    finally:
        _signal(processes, SIGCONT)


def _signal(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)
