"""Suspending, amending and rerunning a workflow, and moving its deadline and budget."""

import pytest

from stretto.core import events
from tests.unit.core.workflow.flows import Flow, cloud, free, group, loop, step, workflow

QUICK = {"startup": "0.1s"}


def chain(**spec):
    return workflow(step("a"), step("b", 4, after=["a"]), step("c", after=["b"]), **spec)


def wins(flow, label):
    return sorted(each.member for each in flow.attempts(label) if each.outcome == "succeeded")


def test_suspending_lets_every_worker_go_and_resuming_repeats_nothing_that_finished():
    flow = Flow(chain(), [free(2, **QUICK)], b=0.5).edit(0.9, suspend=True).until(50)
    assert (flow.status.phase, flow.status.workers) == ("Suspended", 0)
    assert flow.phases == {"a": "Succeeded", "b": "Suspended", "c": "Pending"}
    assert 0 < len(wins(flow, "b")) < 4
    flow.edit(100, suspend=False).to_the_end()
    assert (flow.order, wins(flow, "b")) == (["a", "b", "c"], [0, 1, 2, 3])


def test_a_workflow_that_is_created_suspended_starts_nothing():
    flow = Flow(chain(suspend=True)).until(100)
    assert (flow.status.phase, flow.trace.workers) == ("Suspended", [])
    assert flow.edit(100, suspend=False).to_the_end().status.phase == "Succeeded"


def test_a_rerun_goes_on_from_the_failed_step_with_its_failed_members_only():
    flow = Flow(chain(deadline="1h"), b={"failing": [2]}).to_the_end()
    assert flow.phases == {"a": "Succeeded", "b": "Failed", "c": "Pending"}
    assert flow.condition("Failed").message.startswith("b: 1 of 4 members failed")
    assert len(flow.said("MembersFailed")) == 1
    flow.world.steps["b"].failing.clear()
    flow.edit(7200, rerun=1).to_the_end()
    assert (flow.order, wins(flow, "b")) == (["a", "b", "c"], [0, 1, 2, 3])
    assert flow.condition("DeadlineMet").status == "True"


def test_a_failure_stops_the_steps_beside_it_and_a_rerun_takes_them_up():
    steps = step("a", 2), step("b", 2, afterEach="a"), step("long")
    flow = Flow(workflow(*steps), [free(**QUICK)], a={"failing": [1]}, long=2).to_the_end()
    assert (flow.status.phase, flow.status.workers, wins(flow, "long")) == ("Failed", 0, [])
    flow.world.steps["a"].failing.clear()
    flow.edit(100, rerun=1).to_the_end()
    assert (flow.status.phase, wins(flow, "b"), wins(flow, "long")) == ("Succeeded", [0, 1], [0])


def test_a_rerun_leaves_a_workflow_that_has_succeeded_alone():
    flow = Flow(chain()).to_the_end().edit(100, rerun=1).to_the_end()
    assert (flow.order, flow.status.phase, flow.status.rerun) == (["a", "b", "c"], "Succeeded", 1)


def test_an_amended_quorum_lets_a_rerun_go_on_without_the_member_that_always_fails():
    flow = Flow(workflow(loop(2)), forecast={"failing": [2]}).to_the_end()
    flow.edit(100, rerun=1, amendments={"forecast": {"quorum": 3}}).to_the_end()
    assert flow.status.phase == "Succeeded"
    assert flow.members("cycle.forecast (cycle 1)") == [0, 1, 3]


def test_an_amendment_holds_for_the_running_step_and_later_cycles():
    flow = Flow(workflow(loop(2)))
    flow.edit(5, amendments={"cycle.forecast": {"memory": "3Gi"}, "forcast": {"retries": 9}})
    flow.to_the_end()
    memory = [run.spec.template.memory for run in flow.runs.values()]
    assert memory == ["3Gi", None, "3Gi", None]
    assert 'There is no step "forcast"' in flow.said("InvalidSteps")[0]


def test_a_deadline_that_is_moved_closer_is_met_by_renting():
    resource = workflow(step("a", 12, repeat={"times": 2}), deadline="1h")
    flow = Flow(resource, [free(1, **QUICK), cloud(**QUICK)], a=1).until(2)
    assert flow.status.cost == 0
    flow.edit(2, deadline="14s").to_the_end()
    assert flow.status.cost > 0
    assert flow.condition("DeadlineMet").status == "True"


def test_a_workflow_that_has_run_out_of_money_says_so_and_goes_on_with_more():
    resource = workflow(step("a", 4, repeat={"times": 4}), budget=14)
    flow = Flow(resource, [cloud(**QUICK)], a=1).until(200)
    assert flow.condition("BudgetExhausted").status == "True"
    assert (flow.status.workers, flow.status.phase) == (0, "Running")
    assert flow.status.cost <= 14
    flow.edit(200, budget=500).to_the_end()
    assert (flow.status.phase, len(flow.order)) == ("Succeeded", 4)


def test_a_step_whose_share_cannot_start_a_worker_draws_on_the_rest_without_a_warning():
    flow = Flow(workflow(step("a", repeat={"times": 4}), budget=14), [cloud(**QUICK)]).to_the_end()
    assert (flow.status.phase, flow.said("BudgetExhausted")) == ("Succeeded", [])


def test_a_small_step_that_finds_the_free_pool_taken_rents_without_a_warning():
    steps = step("a"), step("b"), step("wide", 64, after=["a", "b"], repeat={"times": 6})
    resource = workflow(*steps, budget=600, deadline="1h", objective="Fastest")
    flow = Flow(resource, [free(1, **QUICK), cloud(1, **QUICK)], a=5, b=5).until(4)
    assert flow.status.workers == 2
    assert not [each for each in flow.trace.decisions if each.warning]


def test_a_budget_below_what_is_spent_stops_the_spending_with_a_warning():
    resource = workflow(step("a"), step("b", image="other", after=["a"]), budget=5000)
    flow = Flow(resource, [cloud(**QUICK)], a=2).edit(1, budget=1).until(100)
    assert flow.said("BudgetLowered")
    assert (flow.status.workers, flow.attempts("b")) == (0, [])


@pytest.mark.parametrize(("budget", "phase"), [(0, "Running"), (30, "Succeeded")])
def test_a_steps_own_budget_holds_when_a_paid_worker_is_waiting_for_it(budget, phase):
    steps = step("a"), step("b", after=["a"], budget=budget)
    flow = Flow(workflow(*steps, budget=5000), [cloud(1, **QUICK)], a=1, b=2).until(1000)
    assert (flow.status.phase, flow.status.workers) == (phase, 0)
    assert flow.status.steps[1].cost <= budget


def test_a_steps_own_budget_stops_a_member_that_would_run_on_a_longer_grant():
    steps = step("a"), step("b", after=["a"], budget=30)
    flow = Flow(workflow(*steps, budget=5000), [cloud(1, **QUICK)], a=1, b=60).until(100)
    assert 0 < flow.status.steps[1].cost <= 30


def test_later_steps_carry_on_with_the_pools_that_are_left():
    steps = step("a"), step("b", image="other", after=["a"])
    flow = Flow(workflow(*steps, pools=["free", "cloud"]), [free(**QUICK), cloud()], a=8).until(1)
    flow.simulation.schedule(events.PoolRemoved(1, "cloud"))
    assert flow.to_the_end().status.phase == "Succeeded"


def test_a_step_that_no_pool_is_left_for_says_so_and_waits_for_an_edit():
    flow = Flow(chain(), [free(**QUICK)], a=8).edit(1, amendments={"b": {"memory": "9Ti"}})
    assert flow.until(100).status.phase == "Running"
    assert "b: No WorkerPool" in flow.condition("Stalled").message
    assert flow.edit(100, amendments={}).to_the_end().status.phase == "Succeeded"


@pytest.mark.parametrize(("late", "phase"), [("Continue", "Succeeded"), ("Fail", "Failed")])
def test_only_the_workflows_deadline_and_not_a_share_of_it_fails_a_step(late, phase):
    steps = step("a", whenLate=late), step("b", after=["a"], whenLate=late)
    flow = Flow(workflow(group("g", *steps), deadline="2s"), [free(**QUICK)], a=1.5, b=1)
    assert flow.to_the_end().phases == {"g.a": "Succeeded", "g.b": phase}
