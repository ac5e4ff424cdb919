import asyncio
import time

import pytest

from stretto.controller.driver import Driver
from stretto.core import events, ledger, workers
from stretto.core.instructions import MakePlan
from stretto.core.planning.plan import Lease, Plan
from tests.unit.controller.resources import pool, stage


class Follower:
    def __init__(self):
        self.instructions = asyncio.Queue()
        self.errors = []

    def follow(self, instructions):
        for instruction in instructions:
            self.instructions.put_nowait(instruction)

    def fail(self, error):
        self.errors.append(error)


@pytest.fixture
def driver():
    driver = Driver()
    driver.handle(events.PoolSeen(driver.now(), pool()))
    return driver


def add(driver, uid):
    follower = Follower()
    driver.add(events.StageAdded(driver.now(), uid, stage(uid=uid)))
    driver.attach(uid, follower)
    return follower


def test_the_clock_stands_still_when_the_wall_clock_is_set_back(driver, monkeypatch):
    before = driver.now()
    monkeypatch.setattr(time, "time", lambda: before - 100)
    assert driver.now() == before


async def test_a_stage_is_woken_when_it_asks_to_be(driver):
    follower = add(driver, "a")
    review_at = driver.now() + 0.3
    driver.handle(events.PlanMade(driver.now(), "a", Plan(driver.now(), review_at)))

    instruction = await asyncio.wait_for(follower.instructions.get(), 30)

    assert isinstance(instruction, MakePlan)
    assert instruction.snapshot.time >= review_at


async def test_an_exception_stops_its_own_stage_and_no_other(driver):
    broken, sound = add(driver, "a"), add(driver, "b")

    for _ in range(2):
        driver.handle(events.PlanMade(driver.now(), "a", None))
    driver.handle(events.PlanMade(driver.now(), "b", Plan(driver.now(), driver.now())))

    assert len(broken.errors) == 1
    assert isinstance(await asyncio.wait_for(sound.instructions.get(), 30), MakePlan)
    assert not sound.errors


def test_reading_a_stage_again_neither_charges_its_pool_nor_counts_its_workers_twice(driver):
    driver.add(events.StageAdded(driver.now(), "a", stage(uid="a")))
    first = driver.reactor.stages["a"]
    workers.request(first, "onprem", Lease(), driver.now() - 3600)
    first.workers["onprem-0"].placed = first.workers["onprem-0"].ready = driver.now() - 3600
    stored = {"a-head": ledger.prepare(first, driver.now()).head}

    driver.add(events.StageAdded(driver.now(), "a", stage(uid="a"), stored))

    status = driver.reactor.pools["onprem"].status()
    assert (status.workers, status.core_hours_used, status.losses) == (1, 0, None)
    driver.remove("a")
    assert driver.reactor.pools["onprem"].core_hours_used == pytest.approx(4, rel=0.05)
