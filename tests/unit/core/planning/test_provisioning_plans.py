"""What the planner rents, seen through whole simulated runs."""

import numpy as np
import pytest

from stretto.core import events
from tests.unit.core.builders import Run, edited, pool, stage

ONPREM = pool("onprem", 2)
# A worker-second costs 0.001.
CLOUD = pool("cloud", 50, price=3.6, startup="30s")


def varied(count, seed=0):
    return 100 * np.random.default_rng(seed).lognormal(0, 0.2, count)


def test_a_loose_deadline_costs_nothing():
    run = Run([ONPREM, CLOUD], stage(40, deadline="3000s"), varied(40)).to_the_end()
    assert run.trace.finished < 3000
    assert not run.workers_on("cloud")


def test_a_tight_deadline_is_met_for_little_more_than_the_work_that_on_prem_cannot_do():
    work = varied(120)
    run = Run([ONPREM, CLOUD], stage(120, deadline="3000s"), work).to_the_end()
    assert run.trace.finished <= 3000
    assert run.trace.cost < 1.2 * 0.001 * (work.sum() - 2 * 2990)


def test_with_neither_deadline_nor_budget_nothing_is_spent():
    run = Run([ONPREM, CLOUD], stage(40, objective="Fastest"), 100).to_the_end()
    assert run.status.phase == "Succeeded"
    assert not run.workers_on("cloud")


def test_workers_are_not_released_and_rented_again():
    run = Run([ONPREM, CLOUD], stage(300, deadline="3000s"), varied(300)).to_the_end()
    rented = run.workers_on("cloud")
    most = max(sum(w.requested <= v.requested < w.ended for w in rented) for v in rented)
    assert len(rented) <= most + 2


@pytest.mark.parametrize("benchmark", [None, {"fraction": 0.05}])
def test_the_pool_with_the_best_price_for_the_work_wins_though_it_looks_dearer(benchmark):
    pools = [ONPREM, CLOUD, pool("quick", 50, price=4.5, startup="30s")]
    resource = stage(300, deadline="3000s", benchmark=benchmark)
    run = Run(pools, resource, varied(300), quick={"speed": 2.5}).to_the_end()
    assert run.succeeded_on("quick") > 5 * run.succeeded_on("cloud")


def test_a_pool_whose_trial_would_cost_more_than_it_could_save_is_left_alone():
    dear = pool("dear", 50, price=40, increment="1h", startup="30s")
    resource = stage(80, deadline="3000s", benchmark={"fraction": 0.05})
    run = Run([ONPREM, CLOUD, dear], resource, varied(80)).to_the_end()
    assert run.workers_on("cloud")
    assert not run.workers_on("dear")


def test_an_hour_that_is_paid_for_is_used_and_the_next_is_not_begun():
    hourly = pool("cloud", 50, price=1, increment="1h", startup="30s")
    run = Run([ONPREM, hourly], stage(190, deadline="6000s"), 100).to_the_end()
    assert run.trace.finished <= 6000
    rented = run.workers_on("cloud")
    assert [worker.cost for worker in rented] == [1] * len(rented)
    assert len(rented) <= 3


def test_fastest_finishes_sooner_with_a_larger_budget():
    finishes = []
    for budget in (2, 6):
        resource = stage(80, objective="Fastest", budget=budget)
        run = Run([ONPREM, CLOUD], resource, varied(80)).to_the_end()
        assert 0.8 * budget < run.trace.cost <= budget
        finishes.append(run.trace.finished)
    assert finishes[1] < 0.6 * finishes[0]


def test_conserve_spends_the_budget_to_spare_the_allocation():
    granted = pool("onprem", 4, allocation={"coreHours": 100})
    used = {}
    for objective in ("Cheapest", "Conserve"):
        resource = stage(60, deadline="3000s", budget=4, objective=objective)
        run = Run([granted, CLOUD], resource, 100).to_the_end()
        assert run.trace.finished <= 3000
        assert run.trace.cost <= 4
        used[objective] = run.simulation.reactor.pools["onprem"].core_hours_used
    assert used["Conserve"] < 0.55 * used["Cheapest"]


def test_the_cloud_takes_over_what_the_allocation_cannot_cover():
    granted = pool("onprem", 4, allocation={"coreHours": 0.5})
    run = Run([granted, CLOUD], stage(60, deadline="3000s"), 100).to_the_end()
    assert run.trace.finished <= 3000
    assert 0.35 < run.simulation.reactor.pools["onprem"].core_hours_used <= 0.5


@pytest.mark.parametrize(
    "fault",
    [
        {"outage": [1000, 1e6]},
        {"startupSeconds": [1e6]},
        {"slowdown": {"at": 800, "factor": 0.4}},
    ],
)
def test_the_deadline_survives_trouble_on_prem(fault):
    run = Run([pool("onprem", 5), CLOUD], stage(120, deadline="3000s"), varied(120), onprem=fault)
    assert run.to_the_end().trace.finished <= 3000


def test_work_moves_on_from_a_pool_with_no_machines_which_cost_nothing():
    empty = pool("empty", 50, price=1, startup="30s")
    resource = stage(120, deadline="3000s")
    run = Run([ONPREM, empty, CLOUD], resource, varied(120), empty={"startupSeconds": [1e6]})
    assert run.to_the_end().trace.finished <= 3000
    assert run.workers_on("empty")
    assert sum(worker.cost for worker in run.workers_on("empty")) < 0.02


def test_spot_does_the_bulk_but_not_the_last_members():
    spot = pool("spot", 50, price=1, startup="30s", preemptible=True)
    lives = (1 + np.random.default_rng(0).exponential(1500, 40)).tolist()
    resource = stage(200, deadline="3000s")
    run = Run([ONPREM, spot, CLOUD], resource, varied(200), spot={"lifetimeSeconds": lives})
    trace = run.to_the_end().trace
    assert trace.finished <= 3000
    assert run.succeeded_on("spot") > 5 * run.succeeded_on("cloud")
    assert max(a.end for a in trace.attempts if a.pool == "spot") < 3000 - 50


def test_workers_are_replaced_before_their_lifetime_cuts_a_member_short():
    brief = pool("onprem", 2, maxWorkerLifetime="380s")
    trace = Run([brief], stage(30), 100).to_the_end().trace
    assert all(w.ended - w.ready <= 380 for w in trace.workers if w.ready)
    assert [a.outcome for a in trace.attempts] == ["succeeded"] * 30


def test_few_licences_go_to_the_pool_that_is_fast_enough():
    resource = stage(100, deadline="2000s", maxRunning=3)
    pools = [pool("onprem", 3), pool("cloud", 50, price=3.6, cpu=4)]
    run = Run(pools, resource, 100, cloud={"speed": 3}).to_the_end()
    assert run.trace.finished <= 2000
    assert len(run.workers_on("cloud")) <= 5


def test_long_members_start_first():
    weights = [1, 5, 2, 4, 3]
    run = Run([pool("onprem", 1)], stage(5, weights=weights), [10 * w for w in weights])
    assert [a.member for a in run.to_the_end().trace.attempts] == [1, 3, 4, 2, 0]


def test_a_slow_worker_leaves_the_last_members_to_a_fast_one():
    pools = [pool("fast", 1), pool("slow", 1)]
    run = Run(pools, stage(30, deadline="2900s"), 100, slow={"speed": 0.1}).to_the_end()
    assert run.succeeded_on("slow") == 2
    assert run.trace.finished <= 2900


def test_an_earlier_deadline_takes_effect_at_once():
    resource = stage(100, deadline="3h")
    run = Run([ONPREM, CLOUD], resource, 100)
    run.simulation.schedule(events.StageEdited(1000, run.uid, edited(resource, deadline="2000s")))
    assert run.to_the_end().trace.finished <= 2000
    assert run.workers_on("cloud")[0].requested == pytest.approx(1000, abs=1)


def test_a_later_deadline_lets_the_rented_workers_go():
    resource = stage(200, deadline="2000s")
    run = Run([ONPREM, CLOUD], resource, 100)
    run.simulation.schedule(events.StageEdited(700, run.uid, edited(resource, deadline="9h")))
    assert max(w.ended for w in run.to_the_end().workers_on("cloud")) <= 700 + 101


def test_a_stage_waits_at_its_budget_and_goes_on_when_it_is_raised():
    resource = stage(40, deadline="2h", budget=2)
    run = Run([CLOUD], resource, 100).until(6000)
    assert run.condition("BudgetExhausted").status == "True"
    assert 1.7 < run.status.cost <= 2
    run.simulation.schedule(events.StageEdited(6000, run.uid, edited(resource, budget=10)))
    assert run.to_the_end().trace.finished <= 7200


def test_at_its_budget_a_stage_carries_on_with_free_pools():
    run = Run([ONPREM, CLOUD], stage(100, deadline="1500s", budget=1), 100).until(300)
    risk = run.condition("DeadlineAtRisk")
    assert (risk.status, risk.reason) == ("True", "BudgetTooSmall")
    assert "would cost about 7." in risk.message
    assert run.to_the_end().status.phase == "Succeeded"
    assert run.trace.cost <= 1


def test_an_impossible_deadline_is_said_before_any_member_ends():
    run = Run([ONPREM], stage(100, deadline="200s"), 100).until(30)
    risk = run.condition("DeadlineAtRisk")
    assert (risk.status, risk.reason) == ("True", "DeadlineUnreachable")
    assert "At best it ends in no less than" in risk.message


def test_a_pool_that_never_delivers_is_named():
    run = Run([ONPREM], stage(3, deadline="1h"), 100, onprem={"startupSeconds": [1e9]}).until(600)
    assert run.condition("Stalled").reason == "PoolUnavailable"
    assert "onprem" in run.condition("Stalled").message


@pytest.mark.parametrize(("members", "work"), [(1, 100), (1, 0), (500, 0)])
def test_one_member_or_members_of_no_length_need_no_cloud(members, work):
    resource = stage(members, deadline="1h", benchmark={"fraction": 0.05})
    run = Run([ONPREM, CLOUD], resource, work).to_the_end()
    assert run.status.members.succeeded == members
    assert run.trace.cost == 0
