"""Which steps run, and when."""

from dataclasses import replace

import pytest

from stretto.core import events
from tests.unit.core.workflow.flows import Flow, free, group, loop, step, workflow


def run(*steps, **truths):
    return Flow(workflow(*steps), **truths).to_the_end()


def misfits(*values):
    return {"summaries": [{"misfit": value} for value in values]}


def test_a_step_waits_for_all_that_it_names_and_others_run_beside_it():
    flow = run(step("c", after=["a", "b"]), step("a"), step("b"), a=0.1, b=0.5)
    a, b, c = (flow.runs[name] for name in "abc")
    assert a.created == b.created == 0
    assert a.ending.time < b.ending.time == c.created
    assert (flow.status.phase, flow.status.workers) == ("Succeeded", 0)


def test_nested_loops_run_every_cycle_once_and_each_in_a_directory_of_its_own():
    inner = step("b", after=["a"], repeat={"times": 2})
    flow = run(group("outer", step("a"), inner, repeat={"times": 2}))
    paths = [each.store_path.removeprefix(flow.status.store_path) for each in flow.trace.steps]
    assert paths == [f"/outer/{cycle}/{rest}" for cycle in "01" for rest in ("a", "b/0", "b/1")]
    assert [each.runs for each in flow.status.steps] == [2, 4]


def test_until_ends_a_loop_after_the_cycle_that_makes_it_true():
    flow = run(loop(9, until="analysis.summary.misfit < 1.1"), analysis=misfits(5, 2, 1))
    assert flow.order[-1] == "cycle.analysis.2"
    assert "cycle 2" in flow.said("Converged")[0]


def test_times_ends_a_loop_that_does_not_converge():
    flow = run(loop(2, until="analysis.summary.misfit < 1.1"), analysis=misfits(5))
    assert (flow.order[-1], flow.status.phase) == ("cycle.analysis.1", "Succeeded")
    assert not flow.said("Converged")


@pytest.mark.parametrize(("times", "until"), [(3, None), (9, "analysis.summary.misfit < 3")])
def test_end_after_stops_the_last_cycle_at_that_step(times, until):
    flow = run(loop(times, until=until, endAfter="forecast"), analysis=misfits(5, 2))
    assert flow.order[-2:] == ["cycle.analysis.1", "cycle.forecast.2"]
    assert flow.status.phase == "Succeeded"


def test_an_inner_loop_converges_anew_in_each_outer_cycle():
    inner = step("a", repeat={"until": "a.summary.misfit < 2"})
    flow = run(group("outer", inner, repeat={"times": 2}), a=misfits(3, 1, 3, 3, 1))
    assert [each.cycles for each in flow.trace.steps] == [[0, 0], [0, 1], [1, 0], [1, 1], [1, 2]]


@pytest.mark.parametrize(
    ("when", "phase"),
    [
        ("a.members.failed == 1 && a.members.succeeded == 3 && a.members.total == 4", "Succeeded"),
        ("size(a.summaries) == 3 && a.summaries.all(s, s.misfit == 7)", "Succeeded"),
        ("a.summaries.exists(s, s.misfit < 2.5)", "Skipped"),
        ("a.phase == 'Succeeded' && a.cycles == 1", "Succeeded"),
    ],
)
def test_when_reads_summaries_and_counts_and_later_steps_run_either_way(when, phase):
    steps = step("a", 4, quorum=2), step("b", after=["a"], when=when), step("c", after=["b"])
    flow = run(*steps, a=misfits(7) | {"failing": [1]})
    assert flow.phases == {"a": "Succeeded", "b": phase, "c": "Succeeded"}


def test_when_is_asked_again_in_each_cycle():
    flow = run(group("loop", step("a", when="cycleIndex % 2 == 0"), repeat={"times": 4}))
    assert flow.order == ["loop.a.0", "loop.a.2"]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("analysis.summary.misfti < 1", "no field 'misfti' (but there is 'misfit')"),
        ("analysis.summary.misfit", "gives 5, and must give true or false"),
        ("analysis.summary.misfit / 0 > 1", "zero"),
    ],
)
def test_an_expression_that_fails_fails_the_workflow_with_itself_and_the_cause(expression, cause):
    flow = run(loop(3, until=expression), analysis=misfits(5))
    failed = flow.condition("Failed")
    assert (failed.status, failed.reason) == ("True", "ExpressionFailed")
    assert expression in failed.message
    assert cause in failed.message
    assert (flow.status.phase, flow.status.workers) == ("Failed", 0)


def test_a_slip_in_an_expression_is_amended_and_no_step_runs_again():
    flow = run(loop(9, until="analysis.summary.misfti < 4"), analysis=misfits(5, 3))
    assert 'spec.amendments["cycle"]' in flow.condition("Failed").message

    flow.edit(100, amendments={"cycle": {"until": "analysis.summary.misfit <"}}, rerun=1)
    assert "not valid CEL" in flow.said("InvalidSteps")[0]
    assert flow.to_the_end().status.phase == "Failed"
    flow.edit(200, amendments={"cycle": {"until": "analysis.summary.misfit < 4"}}, rerun=2)

    assert flow.to_the_end().status.phase == "Succeeded"
    assert [each.runs for each in flow.status.steps] == [2, 2]
    assert len(flow.order) == 4


def test_a_loop_with_no_times_fails_at_the_limit_of_cycles():
    flow = run(group("loop", step("a", when="false"), repeat={"until": "false"}))
    assert "10,000 cycles" in flow.condition("Failed").message
    assert len(flow.trace.decisions) < 20


@pytest.mark.parametrize("image", ["model", "other"])
def test_after_each_starts_a_member_when_its_namesake_ends(image):
    steps = step("a", 3), step("b", 3, image, afterEach="a")
    flow = Flow(workflow(*steps), [free(6, startup="0.1s")], a=[0.3, 1.5, 0.9]).to_the_end()
    ends = {each.member: each.end for each in flow.attempts("a")}
    waits = {each.member: each.start - ends[each.member] for each in flow.attempts("b")}
    assert sorted(waits) == [0, 1, 2]
    assert all(0 <= wait < 0.45 for wait in waits.values())


def test_after_each_never_starts_a_member_whose_namesake_is_lost():
    steps = step("a", 4, quorum=2), step("b", 4, afterEach="a"), step("c", 4, afterEach="b")
    flow = run(*steps, a={"failing": [2]})
    assert flow.members("b") == flow.members("c") == [0, 1, 3]
    assert flow.status.phase == "Succeeded"


def test_a_step_that_follows_a_skipped_one_member_by_member_is_skipped():
    flow = run(step("a", 2, when="false"), step("b", 2, afterEach="a"))
    assert flow.phases == {"a": "Skipped", "b": "Skipped"}


def test_every_member_of_an_answer_for_many_lets_its_namesake_go():
    steps = step("first", 3), step("second", 3, afterEach="first")
    flow, held = Flow(workflow(*steps), [free(2, cpu=4)], first=[10, 10, 1000], second=1), []
    schedule = flow.simulation.schedule

    def two_together(event):
        if not isinstance(event, events.PublishEnded) or len(held) == 2:
            return schedule(event)
        held.append(events.AttemptId(event.member, 0))
        return schedule(replace(event, also=(held[0],))) if len(held) == 2 else None

    flow.simulation.schedule = two_together
    assert flow.until(500).members("second") == [0, 1]
