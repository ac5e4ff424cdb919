"""Whatever the world does, the core keeps its promises. Each world comes from its seed alone."""

import math
import os
from collections import Counter

import numpy as np
import pytest

from stretto.api import units
from stretto.core import events, status
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import PoolTruth, WorldSpec
from tests.unit.core import builders

WORLDS = int(os.environ.get("STRETTO_WORLDS", "24"))


class World:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        # A member takes about this long: from a second to an hour.
        self.scale = float(self.pick(1, 10, 100, 3600))
        made = [self._pool(f"pool{i}") for i in range(self.random.integers(1, 5))]
        self.pools = {pool.metadata.name: pool.spec for pool, _ in made}
        self.truths = {pool.metadata.name: truth for pool, truth in made}
        self.simulation = Simulation([pool for pool, _ in made], self.truths)
        self.stages = dict(self._stage(f"stage{i}") for i in range(self.pick(1, 1, 2, 3)))

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def sometimes(self, chance):
        return self.random.random() < chance

    def time(self, low, high):
        return self.scale * self.random.uniform(low, high)

    def _pool(self, name):
        startup, more = self.time(0.01, 1), {}
        if self.sometimes(0.65):
            more["price"] = self.random.uniform(0.2, 2) * 3600 / self.scale
            more["increment"] = self.pick("1s", "1s", f"{self.time(2, 20):.0f}s")
            more["minimum"] = self.pick("0s", f"{self.time(0, 2):.0f}s")
        if self.sometimes(0.15):
            more["maxWorkerLifetime"] = f"{self.time(2, 10):.1f}s"
        if self.sometimes(0.15):
            more["allocation"] = {"coreHours": self.time(1, 100) / 3600}
        truth = {
            "speed": self.random.lognormal(0, 0.5),
            "startupSeconds": [startup * self.pick(0.8, 1, 1, 1.3, 12) for _ in range(3)],
        }
        if self.sometimes(0.25):
            more["preemptible"] = True
            truth["lifetimeSeconds"] = [self.time(0.1, 30) for _ in range(7)]
        if self.sometimes(0.15):
            truth["outage"] = sorted([self.time(0, 10), self.time(0, 40)])
        if self.sometimes(0.15):
            truth["slowdown"] = {"at": self.time(0, 10), "factor": self.random.uniform(0.2, 1)}
        workers = int(self.pick(1, 2, 5, 30))
        pool = builders.pool(name, workers, startup=f"{startup:.3f}s", **more)
        return pool, PoolTruth.model_validate(truth)

    def _stage(self, name):
        count, spec = int(self.pick(1, 3, 12, 40)), {}
        work = self.scale * self.random.lognormal(0, self.pick(0, 0.3, 0.8), count)
        work *= self.pick(1, 1, 1, 1, 1, 0)
        if self.sometimes(0.8):
            spec["deadline"] = f"{self.time(0.5, 30):.1f}s"
        if self.sometimes(0.6):
            spec["budget"] = self.random.uniform(0, 2) * count
        if self.sometimes(0.5):
            spec["benchmark"] = {"fraction": self.pick(0.05, 0.2)}
        if self.sometimes(0.3):
            spec["weights"] = (1e-3 + work * self.random.lognormal(0, 0.3, count)).tolist()
        if self.sometimes(0.2):
            spec["maxRunning"] = int(self.random.integers(1, 6))
        spec["objective"] = self.pick("Cheapest", "Cheapest", "Fastest", "Conserve")
        spec["whenLate"] = self.pick("Continue", "Continue", "Continue", "Fail")
        created = int(self.pick(0, self.time(0, 5)))
        resource = builders.stage(count, name=name, created=created, **spec)
        uid = self.simulation.add(resource, WorldSpec(member_work=work.tolist()))
        if self.sometimes(0.2):
            at = created + self.time(0.1, 5)
            suspended = builders.edited(resource, suspend=True)
            self.simulation.schedule(events.StageEdited(at, uid, suspended))
            self.simulation.schedule(events.StageEdited(at + self.time(0, 3), uid, resource))
        return uid, resource

    def billed(self, worker):
        """A worker's cost by the documented rule, worked out apart from the core's books."""
        spec = self.pools[worker.pool]
        if spec.price is None:
            return 0.0
        wait = 2 * units.seconds(spec.startup_time)
        if worker.ready is None and worker.ended - worker.requested >= wait:
            return 0.0
        held = worker.ended - max(worker.requested, (worker.ready or worker.ended) - wait)
        increment = units.seconds(spec.price.billing_increment)
        seconds = math.ceil(max(held - 1e-4, 0) / increment) * increment
        seconds = max(seconds, units.seconds(spec.price.minimum_billed))
        return seconds * spec.price.per_worker_hour / 3600


def most_at_once(intervals):
    changes = sorted([(start, 1) for start, _ in intervals] + [(end, -1) for _, end in intervals])
    return max(np.cumsum([step for _, step in changes]), default=0)


@pytest.mark.parametrize("seed", range(WORLDS))
def test_the_promises_hold_in_any_world(seed):
    world = World(seed)
    simulation = world.simulation
    simulation.run()
    traces = {uid: simulation.trace(uid) for uid in world.stages}

    for name, spec in world.pools.items():
        workers = [w for trace in traces.values() for w in trace.workers if w.pool == name]
        lives = [(w.requested, math.inf if w.ended is None else w.ended) for w in workers]
        assert most_at_once(lives) <= spec.max_workers
        if spec.allocation:
            used = simulation.reactor.pools[name].core_hours_used
            assert used <= spec.allocation.core_hours + 1e-9

    for uid, resource in world.stages.items():
        spec, trace, stage = resource.spec, traces[uid], simulation.reactor.stages[uid]
        final = status.status(stage, simulation.now)
        ended = [worker for worker in trace.workers if worker.ended is not None]
        cost = sum(world.billed(worker) for worker in ended)
        assert cost == pytest.approx(sum(worker.cost for worker in ended))
        assert cost <= (math.inf if spec.budget is None else spec.budget + 1e-9)
        if spec.budget is None and spec.deadline is None:
            assert cost == 0
        assert most_at_once([(a.start + 1e-6, a.end) for a in trace.attempts]) <= (
            spec.max_running or math.inf
        )

        members = [a for a in trace.attempts if not a.benchmark]
        endings = Counter(a.member for a in members if a.outcome == "succeeded" or a.final)
        assert set(endings.values()) <= {1}
        assert len(endings) == final.members.succeeded + final.members.failed
        if trace.finished is None:
            holding = {c.type: c for c in final.conditions if c.status == "True"}
            assert holding["Stalled"].message
            assert all(world.pools[w.pool].price is None for w in stage.workers.values())
        else:
            assert all(w.ended is not None and w.ended <= trace.finished for w in trace.workers)
            late = stage.ending.reason == "DeadlineExceeded"
            assert late or len(endings) == spec.members.count
