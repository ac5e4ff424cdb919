from dataclasses import replace

import numpy as np
import pytest

from stretto.core.events import SignalRead
from stretto.simulator import assumptions, preview
from stretto.simulator.scenario import Scenario
from stretto.simulator.simulation import Simulation
from tests.unit.core import builders
from tests.unit.core.script import cluster
from tests.unit.simulator import small


def knowing(scenario, means, spread=None):
    snapshot = preview.admit(scenario.pools, scenario.stage)[1]
    pools = assumptions.with_runtimes(scenario.pools, snapshot, means, spread)
    return replace(scenario, pools=pools)


def assumed(scenario, given=()):
    return assumptions.assumed(preview.admit(scenario.pools, scenario.stage)[1], given)


@pytest.mark.parametrize("deadline", ["20m", "40m"])
def test_a_preview_is_close_to_the_simulated_run(deadline):
    work = np.random.default_rng(1).lognormal(4.6, 0.2, 200)
    scenario = small.scenario(
        members={"count": 200}, world={"memberWork": work.tolist()}, deadline=deadline
    )
    scenario = knowing(scenario, dict.fromkeys(["onprem", "cloud"], work.mean()), 0.2)

    outlook = preview.option(scenario.pools, scenario.stage).outlook
    trace = scenario.run().trace

    assert outlook.finish == pytest.approx(trace.finished, rel=0.15)
    # It includes a margin for doubt about the runtime, which a run sheds as it learns.
    assert 0.9 * trace.cost < outlook.cost < 1.4 * trace.cost


def test_a_given_runtime_is_the_average_whatever_the_weights_and_the_spread():
    scenario = small.scenario(members={"count": 24, "weights": [1.0] * 12 + [9.0] * 12})
    scenario = knowing(scenario, {"onprem": 100.0}, 0.5)
    [runtime] = scenario.pools[0].status.runtimes
    # The weights' geometric mean is 3, and their mean 5.
    assert runtime.median_seconds * 5 / 3 * np.exp(0.5**2 / 2) == pytest.approx(100)


def test_what_a_run_leaves_in_the_pools_is_what_the_next_preview_assumes():
    scenario = small.scenario(world={"pools": {"cloud": {"speed": 2}}})
    simulation = Simulation(scenario.pools, scenario.world.pools)
    simulation.add(scenario.stage, scenario.world)
    simulation.run()
    pools = [
        pool.resource.model_copy(update={"status": pool.status()})
        for pool in simulation.reactor.pools.values()
    ]

    assert assumed(scenario) == ([], 0)
    found, _ = assumed(replace(scenario, pools=pools))
    assert {a.source for a in found} == {"measured"}
    assert {a.pool: a.mean_seconds for a in found} == pytest.approx(
        {"onprem": 100, "cloud": 50}, rel=0.1
    )


def test_a_spread_alone_keeps_the_average_of_earlier_runs():
    earlier = knowing(small.scenario(), {"onprem": 100.0, "cloud": 50.0}, 0.1)
    found, spread = assumed(knowing(earlier, {}, 0.8))
    assert spread == 0.8
    assert [a.mean_seconds for a in found] == pytest.approx([50, 100])


def test_a_preview_goes_by_the_signals_in_the_status_of_a_pool():
    onprem = builders.pool("onprem", 2, signals={"speed": "q"})
    reactor = cluster(onprem, time=1e9)
    reactor.handle(SignalRead(1e9, "onprem", "speed", "q", 0.5))
    slowed = onprem.model_copy(update={"status": reactor.pools["onprem"].status()})
    normal, slow = (
        knowing(Scenario([pool], builders.stage(40), None), {"onprem": 100.0})
        for pool in (onprem, slowed)
    )
    finishes = [preview.option(each.pools, each.stage).outlook.finish for each in (normal, slow)]
    assert finishes[1] == pytest.approx(2 * finishes[0], rel=0.02)
    assert assumed(slow)[0][0].signals == ("runs at 50% of normal speed",)
