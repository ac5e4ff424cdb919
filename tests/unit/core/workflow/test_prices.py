"""Workers change hands between steps while their price changes and the operator is killed."""

import os
import random

import pytest

from stretto.core import events
from tests.unit.core.script import DEAR
from tests.unit.core.signalled import cloud
from tests.unit.core.workflow import flows
from tests.unit.core.workflow.rough_flow import RoughFlow

WORLDS = int(os.environ.get("STRETTO_WORLDS", "10"))


class WildPrices(RoughFlow):
    def __init__(self, seed):
        self.wild = random.Random(-seed)
        super().__init__(seed, real_plans=False)
        self.poll()

    def start_operator(self):
        if self.now == 0:
            increment, minimum = self.wild.choice([("1s", "0s"), ("30s", "0s"), ("7s", "10s")])
            terms = {"startup": "5s", "increment": increment, "minimum": minimum}
            self.pools["cloud"] = cloud(3, "price", **terms)
            self.resource = flows.edited(self.resource, budget=self.wild.choice([150, 600]))
        super().start_operator()

    def poll(self):
        absurd = self.wild.choice([0, 1e-5, 1e5])
        factor = absurd if self.wild.random() < 0.1 else self.wild.lognormvariate(-0.5, 1.2)
        if self.reactor:
            self.reactor.handle(
                events.SignalRead(self.now, "cloud", "price", "price", factor * DEAR)
            )
            if self.stage.wake_at <= self.now:
                self.tell(events.Tick)
        self.later(self.wild.expovariate(1 / 6), self.poll)


@pytest.mark.parametrize("seed", range(WORLDS))
def test_no_series_of_prices_and_restarts_takes_a_workflow_past_its_budget(seed):
    world = WildPrices(seed)
    world.run(until=300)
    if world.reactor is None:
        world.start_operator()
    assert world.stage.cost(world.now) > 0
    assert not world.overdrawn
