"""Whole stages in the simulator, on pools that change."""

from dataclasses import replace

import pytest

from stretto.core import events, views
from stretto.core.planning import planner, runtimes
from stretto.simulator.world import PoolTruth, WorldSpec
from tests.unit.core.builders import Run, pool, stage
from tests.unit.core.signalled import signals

HALVED = {"speedChanges": [{"at": 310, "factor": 0.5}]}


def slowing(told, **truth):
    pools = [pool("onprem", 4, signals=told), pool("cloud", 20, price=1)]
    return Run(pools, stage(32, deadline="1100s"), 100, onprem=HALVED | truth)


def snapshot(run):
    return views.snapshot(run.stage, run.simulation.now, {})


def test_workers_are_rented_before_any_slow_member_has_finished():
    told, blind = slowing(signals("speed")).until(400), slowing(None).until(400)
    assert 310 < min(w.requested for w in told.workers_on("cloud") if w.ready) < 330
    assert not [w for w in blind.workers_on("cloud") if w.ready]
    assert not [a for a in told.trace.attempts if a.pool == "onprem" and a.end > 311]


def test_a_slowdown_counts_once_and_pools_remember_runtimes_at_normal_speed():
    run = slowing(signals("speed"))
    for time in (330, 800):
        paces = runtimes.estimate(snapshot(run.until(time))).paces
        assert paces[1] == pytest.approx(200, rel=0.08)
    assert run.to_the_end().condition("DeadlineMet").status == "True"
    [remembered] = run.simulation.reactor.pools["onprem"].runtimes.values()
    assert remembered.median_seconds == pytest.approx(100, rel=0.08)


def test_a_running_member_is_expected_to_do_what_is_left_at_the_new_speed():
    onprem = pool("onprem", 4, signals=signals("speed"))
    run = Run([onprem], stage(16), 100, onprem={"speedChanges": [{"at": 360, "factor": 0.5}]})
    assert run.until(361).stage.forecast.finish == pytest.approx(460, abs=25)


def test_a_signal_that_has_been_hard_to_forecast_widens_the_bound():
    calm = snapshot(Run([pool("onprem", 4)], stage(32), 100).until(330))
    wild = replace(calm, pools=(replace(calm.pools[0], errors={"speed": 0.4}),))
    assert planner.plan(wild).outlook.bound > planner.plan(calm).outlook.bound + 80


def test_the_stage_finishes_when_prometheus_goes_away():
    run = slowing(signals("speed"), signalOutage=[100, 1e6]).to_the_end()
    assert run.status.phase == "Succeeded"
    assert [d.reason for d in run.trace.decisions].count("SignalLost") == 1


@pytest.mark.parametrize("cause", ["lost", "taken off"])
def test_without_its_signal_a_slow_pool_is_as_slow_as_it_was_measured(cause):
    truth = {"speedChanges": [{"at": 0, "factor": 0.5}], "signalOutage": [700, 1e6]}
    run = Run([pool("onprem", 4, signals=signals("speed"))], stage(32), 100, onprem=truth)
    if cause == "taken off":
        run.until(690).simulation.reactor.handle(events.PoolSeen(690, pool("onprem", 4)))
    [pace] = runtimes.estimate(snapshot(run.until(1020 if cause == "lost" else 690))).paces
    assert pace == pytest.approx(200, rel=0.08)


def two_clouds(told, **truth):
    pools = [pool("a", 10, price=1, signals=told), pool("b", 10, price=1.5)]
    return Run(pools, stage(40, deadline="1200s"), 100, a=truth).to_the_end()


def test_work_moves_away_from_a_price_that_triples_which_is_billed_either_way():
    tripled = [{"at": 300, "factor": 3}]
    told, blind = (two_clouds(s, priceChanges=tripled) for s in (signals("price"), None))
    assert not [a for a in told.trace.attempts if a.pool == "a" and a.start > 420]
    assert told.status.cost == pytest.approx(told.trace.cost, rel=0.01)
    assert blind.trace.cost > 2 * blind.status.cost
    assert told.trace.cost < 0.7 * blind.trace.cost


def test_nothing_is_asked_of_a_pool_without_capacity():
    run = two_clouds(signals("capacity"), capacityChanges=[{"at": 0, "workers": 0}])
    assert not run.workers_on("a")
    assert run.condition("DeadlineMet").status == "True"


def test_a_stage_says_that_it_waits_for_capacity_and_goes_on_when_there_is_some():
    changes = [{"at": 0, "workers": 0}, {"at": 500, "workers": 2}]
    onprem = pool("onprem", 4, signals=signals("capacity"))
    run = Run([onprem], stage(4), 100, onprem={"capacityChanges": changes})
    assert run.until(400).condition("Stalled").reason == "NoCapacity"
    assert run.to_the_end().status.phase == "Succeeded"
    assert len(run.trace.workers) == 2


def test_an_urgent_stage_gets_its_share_of_a_pool_that_another_stage_has_filled():
    machines = {"capacityChanges": [{"at": 0, "workers": 4}]}
    onprem = pool("onprem", 4, signals=signals("capacity"))
    run = Run([onprem], stage(100), 50, onprem=machines).until(120)
    urgent = stage(12, name="urgent", deadline="500s")
    uid = run.simulation.add(urgent, WorldSpec(member_work=[50.0] * 12))
    assert run.until(500).simulation.reactor.stages[uid].ending.succeeded


def test_a_long_queue_is_not_waited_for_before_renting():
    def first_rented(told):
        pools = [pool("onprem", 4, startup="100s", signals=told), pool("cloud", 20, price=1)]
        queue = {"startupChanges": [{"at": 0, "factor": 20}]}
        run = Run(pools, stage(16, deadline="900s"), 100, onprem=queue).until(500)
        return run.workers_on("cloud")[0].requested

    assert first_rented(signals("startup")) < 30 < 200 < first_rented(None)


def test_a_world_lists_its_changes_in_order():
    with pytest.raises(ValueError, match="in the order of their times"):
        PoolTruth(price_changes=[{"at": 9, "factor": 2}, {"at": 1, "factor": 3}])


def test_a_lone_worker_with_time_to_spare_is_forecast_in_full_and_leaves_a_price_that_triples():
    pools = [pool("a", 2, price=36, signals=signals("price")), pool("b", 2, price=72)]
    tripled = {"priceChanges": [{"at": 400, "factor": 3}]}
    run = Run(pools, stage(100, deadline="2h"), 10, a=tripled)
    assert run.until(399).stage.forecast.cost == pytest.approx(10, rel=0.1)
    assert run.to_the_end().succeeded_on("a") < 45


def test_work_that_ends_on_a_billing_boundary_does_not_go_back_to_the_dear_pool():
    pools = [
        pool("a", 2, price=3600, startup="1s", signals=signals("price")),
        pool("b", 2, price=7200, startup="1s"),
    ]
    run = Run(pools, stage(150, deadline="2h"), 10, a={"priceChanges": [{"at": 90, "factor": 3}]})
    assert len(run.to_the_end().workers_on("a")) == 1
