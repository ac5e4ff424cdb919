"""A simulated Prometheus: it answers a pool's signals from the World, whatever their queries."""

import math
import random
from dataclasses import dataclass

from stretto.api import units
from stretto.api.pool import WorkerPool, WorkerPoolSpec
from stretto.api.signals import SignalName
from stretto.core import events
from stretto.simulator.machines import Machines
from stretto.simulator.world import PoolTruth, factor_at

POLL = 15.0
_HISTORY = 60


@dataclass(frozen=True, slots=True)
class Look(events.Event):
    """The simulator's own: time to look at a pool's machines, and to `poll` its signals."""

    pool: str
    poll: bool = False


class Prometheus:
    def __init__(self, truths: dict[str, PoolTruth], machines: Machines) -> None:
        self._truths, self._machines = truths, machines
        self._noise: dict[tuple[str, SignalName], random.Random] = {}

    def poll(self, pool: WorkerPool, now: float) -> list[events.SignalEvent]:
        name, spec = pool.metadata.name, pool.spec
        truth = self._truths.get(name, PoolTruth())
        answers: list[events.SignalEvent] = []
        for signal, query in spec.signals.queries().items() if spec.signals else ():
            if truth.signal_outage and truth.signal_outage[0] <= now < truth.signal_outage[1]:
                why = "Unreachable", "Prometheus does not answer."
                answers.append(events.SignalFailed(now, name, signal, query, *why))
                continue
            first = (name, signal) not in self._noise
            if first:
                self._noise[name, signal] = random.Random(f"{name} {signal} {truth.signal_seed}")
            times = [now - POLL * back for back in range(_HISTORY * first, -1, -1)]
            *history, (_, value) = ((t, self._read(name, spec, truth, signal, t)) for t in times)
            answers.append(events.SignalRead(now, name, signal, query, value, 0.0, tuple(history)))
        return answers

    def _read(
        self, pool: str, spec: WorkerPoolSpec, truth: PoolTruth, signal: SignalName, time: float
    ) -> float:
        # What is true at time 0 has been so for long.
        time = max(time, 0.0)
        match signal:
            case "capacity":
                down = truth.outage and truth.outage[0] <= time < truth.outage[1]
                return 0.0 if down else min(self._machines.free(pool, time), spec.max_workers)
            case "speed":
                value = truth.speed_at(time) / truth.speed * factor_at(truth.speed_changes, time)
            case "price":
                declared = spec.price.per_worker_hour if spec.price else 0.0
                value = declared * factor_at(truth.price_changes, time)
            case "startup":
                waits = truth.startup_seconds or [units.seconds(spec.startup_time)]
                value = sum(waits) / len(waits) * factor_at(truth.startup_changes, time)
        return value * math.exp(self._noise[pool, signal].gauss(0, truth.signal_noise))
