"""Whole stages in the simulator, with budgets that bind and every signal on the move."""

import math
import os
import random

import pytest

from stretto.core import events
from tests.unit.core.builders import Run, pool, stage
from tests.unit.core.signalled import signals

WORLDS = int(os.environ.get("STRETTO_WORLDS", "6"))
NAMES = ("price", "capacity", "speed", "startup")
ABSURD = (0.0, -1.0, 1e-300, 1e-4, 99.0, 1e5, 1e300, math.nan, math.inf)
END = 900


def times(chance):
    return sorted(chance.sample(range(END // 2), chance.randint(1, 4)))


def changes(chance, sigma):
    return [{"at": at, "factor": chance.lognormvariate(0, sigma)} for at in times(chance)]


def restless(chance, budget):
    """A stage that would gladly spend several times its budget. A worker costs about 1 a second."""
    pools, truths = [], {}
    for name in ("a", "b"):
        increment, minimum = chance.choice([("1s", "0s"), ("1s", "60s"), ("45s", "0s")])
        terms = {"price": chance.uniform(1800, 5400), "increment": increment, "minimum": minimum}
        pools.append(pool(name, 3, signals=signals(*NAMES), **terms))
        lost = chance.uniform(0, END)
        truths[name] = {
            "priceChanges": changes(chance, 1.2),
            "speedChanges": changes(chance, 0.7),
            "startupChanges": changes(chance, 1),
            "capacityChanges": [{"at": t, "workers": chance.randint(1, 3)} for t in times(chance)],
            "signalNoise": chance.choice([0, 0.1, 1]),
            "signalOutage": [lost, lost + chance.choice([0, 60, 400])],
        }
    objective = chance.choice(["Cheapest", "Fastest"])
    resource = stage(100, deadline=f"{END}s", budget=budget, objective=objective)
    return Run(pools, resource, [chance.uniform(20, 80) for _ in range(100)], **truths)


@pytest.mark.parametrize("seed", range(WORLDS))
def test_no_signal_makes_a_stage_pass_its_budget(seed):
    chance = random.Random(seed)
    budget = chance.uniform(300, 900)
    run = restless(chance, budget)
    for _ in range(20):
        at, where, name = chance.uniform(1, END), chance.choice("ab"), chance.choice(NAMES)
        run.simulation.schedule(events.SignalRead(at, where, name, name, chance.choice(ABSURD)))

    run.until(0)
    while run.simulation.step(END):
        assert run.stage.cost(run.simulation.now) <= run.stage.committed + 1e-6 <= budget + 1e-5

    assert 0 < run.status.cost <= budget + 1e-6
