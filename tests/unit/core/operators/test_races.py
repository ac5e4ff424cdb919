"""Operators whose writes are late, lost and repeated, and which are killed at any moment."""

import os
import random

import pytest

from stretto.core import events
from stretto.core.instructions import ReleaseWorker, RequestWorker
from stretto.core.operators import peers
from tests.unit.core.operators.site import POOL, Site

WORLDS = int(os.environ.get("STRETTO_WORLDS", "20"))


class Installation:
    """What outlasts an operator's process: its stages' ledgers, and its pods."""

    def __init__(self, site, name, draw):
        self.site, self.name, self.draw = site, name, draw
        self.scripts, self.pods, self.unmade, self.unwanted = {}, set(), set(), set()
        self.stages = self.made = self.used = 0
        self.restart()

    def restart(self):
        self.process = self.site.start(self.name, loaded=False)
        self.process.pods, self.unmade = self.pods, set()
        for uid, old in self.scripts.items():
            script = self.process.stage(stored=old.stored, resource=old.stage.resource)
            self.scripts[uid] = script
            for name, worker in list(script.stage.workers.items()):
                if (pod := f"{uid}/{name}") in self.pods:
                    self.obey(script, script.send(events.WorkerCreated, name, pod))
                elif worker.pod is None and worker.released is None:
                    self.unmade.add(pod)
                else:
                    self.obey(script, script.gone(name))
            self.obey(script, script.first)
        self.process.tell(events.OperatorLoaded)

    def obey(self, script, instructions):
        for each in instructions:
            if isinstance(each, RequestWorker):
                script.write()
                self.unmade.add(f"{script.uid}/{each.worker}")
            elif isinstance(each, ReleaseWorker):
                self.unwanted.add(f"{script.uid}/{each.worker}")

    def submit(self):
        if len(self.scripts) < 3:
            self.stages += 1
            deadline = f"{self.draw.randint(1, 9)}h"
            script = self.process.stage(f"s{self.stages}", deadline=deadline)
            self.scripts[script.uid] = script.write()

    def delete(self):
        if self.scripts and self.draw.random() < 0.3:
            script = self.scripts.pop(self.draw.choice(sorted(self.scripts)))
            self.unmade = {pod for pod in self.unmade if not pod.startswith(f"{script.uid}/")}
            self.process.tell(events.PodsSeen, POOL, frozenset(self.pods))
            script.at(self.site.now).send(events.StageRemoved)

    def plan(self):
        for script in self.scripts.values():
            self.obey(script, script.at(self.site.now).plan({POOL: self.draw.randint(1, 4)}))

    def tick(self):
        for script in self.scripts.values():
            self.obey(script, script.at(self.site.now).send(events.Tick))

    def make_pod(self):
        if self.unmade:
            self.unmade.remove(pod := self.draw.choice(sorted(self.unmade)))
            uid, worker = pod.split("/")
            script = self.scripts[uid].at(self.site.now)
            if pod in self.unwanted or self.draw.random() < 0.2:
                self.obey(script, script.send(events.WorkerRefused, worker, "quota"))
            else:
                self.pods.add(pod)
                self.made += 1
                self.obey(script, script.send(events.WorkerCreated, worker, pod))
                self.obey(script, script.send(events.WorkerPlaced, worker, self.site.now))
                script.write()

    def end_pod(self):
        if self.pods:
            self.pods.remove(pod := self.draw.choice(sorted(self.pods)))
            uid, worker = pod.split("/")
            if script := self.scripts.get(uid):
                self.obey(script, script.at(self.site.now).gone(worker))


def stir(seed, check, kills=True, **terms):
    draw = random.Random(seed)
    site = Site(draw.randint(1, 6), **terms)
    installations = [Installation(site, name, draw) for name in "abc"[: draw.randint(2, 3)]]
    site.wait()
    on_the_way = []
    for _ in range(600):
        site.now += draw.choice([0, 0.1, 0.5]) if draw.random() < 0.995 else peers.SILENCE
        each, fate = draw.choice(installations), draw.random()
        if fate < 0.2:
            each.process.look()
        elif fate < 0.35:
            on_the_way += filter(None, [each.process.prepare()])
        elif fate < 0.5 and on_the_way:
            site.write(*on_the_way.pop(draw.randrange(-min(len(on_the_way), 3), 0)))
        elif fate < 0.6:
            each.process.turn()
        elif fate < 0.615 and kills:
            each.restart()
        else:
            acts = each.submit, each.delete, each.plan, each.tick, each.end_pod
            before = each.process.pool.core_hours_used
            draw.choice([*acts, each.tick, each.make_pod, each.make_pod])()
            each.used += each.process.pool.core_hours_used - before
        check(site, installations)
    return site, installations


def test_pods_never_pass_max_workers():
    def check(site, installations):
        most = site.manifest["spec"]["maxWorkers"]
        entries = site.manifest["status"]["operators"]
        assert sum(entry["reserved"] for entry in entries.values()) <= most, seed
        for each in installations:
            assert len(each.pods | each.unmade) <= entries[each.name]["reserved"], seed

    made = 0
    for seed in range(WORLDS):
        made += sum(each.made for each in stir(seed, check)[1])
    assert made > 5 * WORLDS


def test_core_hours_are_counted_once_and_never_promised_beyond_the_allocation():
    hours = 0.06

    def check(site, installations):
        used = sum(each.used for each in installations)
        promised = sum(each.process.pool.core_hours_reserved for each in installations)
        assert used + promised <= hours + 1e-6, seed

    most = 0
    for seed in range(WORLDS // 2):
        site, installations = stir(seed, check, kills=False, allocation={"coreHours": hours})
        site.wait()
        used = sum(each.used for each in installations)
        assert site.status.core_hours_used == pytest.approx(used), seed
        most = max(most, used)
    assert most > hours / 2


def test_reservations_of_core_hours_fit_the_allocation_through_kills():
    def check(site, installations):
        status = site.manifest["status"]
        reserved = sum(entry["coreHoursReserved"] for entry in status["operators"].values())
        assert status["coreHoursUsed"] + reserved <= 0.2 + 1e-6, seed

    for seed in range(WORLDS // 2):
        stir(seed, check, allocation={"coreHours": 0.2})
