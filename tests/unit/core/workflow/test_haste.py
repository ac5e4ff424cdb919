"""What a workflow does when time is short, and what it does not spend when it is not."""

import numpy as np
import pytest

from stretto.core.planning import planner
from tests.unit.core.signalled import signals
from tests.unit.core.workflow.flows import Flow, cloud, free, group, loop, step, workflow


def varied(count):
    return (100 * np.random.default_rng(1).lognormal(0, 0.5, count)).tolist()


def test_a_first_cycle_that_the_free_pool_cannot_do_in_time_rents_an_untried_pool():
    resource = workflow(step("a", 48, repeat={"times": 10}), deadline="3300s")
    flow = Flow(resource, [free(6), cloud(48, startup="180s")], a=varied(48)).until(500)
    assert sum(each.pool == "cloud" for each in flow.attempts("a (cycle 0)")) >= 12


def test_a_later_cycle_starts_out_sure_of_how_long_members_take_at_worst():
    flow = Flow(workflow(step("a", 32, repeat={"times": 3})), [free(16)], a=varied(96))
    begun = next(t for t in range(0, 3000, 5) if "a (cycle 1)" in flow.until(t).runs)
    order = flow.until(begun + 50).runs["a (cycle 1)"].plan.order
    # In truth, one member in 200 takes 3.2 times the mean.
    assert 2.5 < (order.high / order.mean).max() < 4.5


def test_a_workflow_that_is_late_does_not_plan_without_pause(monkeypatch):
    plans, plan = [], planner.plan
    monkeypatch.setattr(planner, "plan", lambda snapshot: plans.append(1) or plan(snapshot))
    flow = Flow(workflow(loop(3), deadline="10s"), forecast=30, analysis=5).to_the_end()
    assert flow.status.phase == "Succeeded"
    assert 6 <= len(plans) < 100


@pytest.mark.parametrize(
    ("deadline", "more"),
    [("1s", [step("c", after=["a", "b"])]), ("100s", [])],
    ids=["late", "last"],
)
def test_steps_side_by_side_do_not_keep_each_other_planning(monkeypatch, deadline, more):
    plans, plan = [], planner.plan
    monkeypatch.setattr(planner, "plan", lambda snapshot: plans.append(1) or plan(snapshot))
    resource = workflow(step("a", 4), step("b", 4), *more, deadline=deadline)
    flow = Flow(resource, [free(2)], a=20, b=20).to_the_end()
    assert flow.status.phase == "Succeeded"
    assert len(plans) < 100


def test_a_step_waits_its_turn_for_the_free_worker_when_there_is_time():
    resource = workflow(step("a", 4), step("b", 4, afterEach="a"), deadline="5m")
    flow = Flow(resource, [free(1, startup="1s"), cloud()], a=1, b=1).to_the_end()
    assert (flow.status.phase, flow.status.cost) == ("Succeeded", 0)


def test_a_speed_signal_moves_the_forecast_of_steps_that_have_yet_to_begin():
    steps = step("a", 8), step("b", 8, after=["a"]), step("c", 8, after=["b"])
    resource = workflow(group("cycle", *steps, repeat={"times": 5}), deadline="2h")
    halved = {"free": {"speedChanges": [{"at": 620, "factor": 0.5}]}}
    flow = Flow(resource, [free(signals=signals("speed"))], halved, a=50, b=50, c=50)
    forecast = flow.until(700).workflow.forecast.finish
    assert forecast == pytest.approx(flow.to_the_end().trace.finished, rel=0.1)


def test_nothing_is_rented_ahead_for_a_cycle_that_is_about_to_prove_unneeded():
    resource = workflow(loop(9, until="cycleIndex == 2"), budget=90000, objective="Fastest")
    flow = Flow(resource, [cloud(4, startup="30s")], forecast=100, analysis=1).to_the_end()
    assert all(worker.ready is not None for worker in flow.trace.workers)


@pytest.mark.parametrize("seconds", [0.1, 5, 5000])
@pytest.mark.parametrize("terms", [{"objective": "Fastest"}, {"deadline": "2h"}])
def test_a_cycle_that_is_nothing_like_the_earlier_ones_is_believed(seconds, terms):
    resource = workflow(loop(3), budget=60000, **terms)
    work = [200] * 8 + [seconds] * 4
    flow = Flow(resource, [cloud(4, startup="30s")], forecast=work, analysis=1).until(15000)
    assert flow.status.phase == "Succeeded"
    assert flow.status.cost < sum(work) + 500
