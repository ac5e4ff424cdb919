"""What a step takes from earlier ones: files, a table, and the loss of members."""

from tests.unit.core.workflow.flows import Flow, group, loop, step, workflow

ROOT = "default/flow/flow"


def paths(flow, label):
    return [given.path.removeprefix(f"{ROOT}/") for given in flow.runs[label].spec.inputs]


def test_own_all_and_the_only_member_each_give_their_directory():
    inputs = [
        {"step": "many"},
        {"step": "many", "members": "All", "to": "all"},
        {"step": "one", "path": "out/{{ member }}", "to": "mine"},
    ]
    gather = step("gather", inputs=[{"step": "many"}])
    steps = step("b", 3, inputs=inputs), gather, step("many", 3), step("one")
    flow = Flow(workflow(*steps)).to_the_end()
    own, everyone = "many/members/{{ member }}", "many/members"
    assert paths(flow, "b") == [own, everyone, "one/members/0/out/{{ member }}"]
    assert paths(flow, "gather") == [everyone]
    assert flow.runs["b"].created >= flow.runs["many"].ending.time


def test_previous_is_the_first_cycles_stand_in_and_then_the_cycle_before():
    taken = {"step": "analysis", "cycle": "Previous", "firstCycle": "prior"}
    forecast = step("forecast", 2, inputs=[taken, {"step": "forecast", "cycle": "Previous"}])
    analysis = step("analysis", inputs=[{"step": "forecast"}])
    cycle = group("cycle", forecast, analysis, repeat={"times": 3, "endAfter": "forecast"})
    report = step("report", inputs=[{"step": "cycle.analysis"}])
    flow = Flow(workflow(cycle, step("prior"), report)).to_the_end()
    assert paths(flow, "cycle.forecast (cycle 0)") == ["prior/members/0"]
    assert paths(flow, "cycle.forecast (cycle 2)") == [
        "cycle/1/analysis/members/0",
        "cycle/1/forecast/members/{{ member }}",
    ]
    assert paths(flow, "cycle.analysis (cycle 1)") == ["cycle/1/forecast/members"]
    assert paths(flow, "report") == ["cycle/1/analysis/members/0"]


def test_a_skipped_step_gives_nothing_as_current_and_its_last_run_as_previous():
    taker = step("b", inputs=[{"step": "a"}, {"step": "a", "cycle": "Previous", "to": "old"}])
    steps = step("a", when="cycleIndex == 0"), taker
    flow = Flow(workflow(group("loop", *steps, repeat={"times": 3}))).to_the_end()
    taken = [[given.to for given in run.spec.inputs] for run in flow.runs.values()]
    assert taken == [[], [None], ["old"], ["old"]]
    assert paths(flow, "loop.b (cycle 2)") == ["loop/0/a/members/0"]
    assert "loop.a was skipped" in flow.said("InputLeftOut")[0]


def test_an_inner_loop_starts_from_its_stand_in_in_each_outer_cycle():
    taken = {"step": "b", "cycle": "Previous", "firstCycle": "a"}
    steps = step("a"), step("b", inputs=[taken], repeat={"times": 2})
    flow = Flow(workflow(group("outer", *steps, repeat={"times": 2}))).to_the_end()
    assert paths(flow, "outer.b (cycle 1.0)") == ["outer/1/a/members/0"]
    assert paths(flow, "outer.b (cycle 1.1)") == ["outer/1/b/0/members/0"]


def tabled(*after, **fields):
    table = {"step": "analysis", "cycle": "Previous", "firstCycle": "prior", "path": "next.csv"}
    steps = step("forecast", {"table": table}, **fields), step("analysis", after=["forecast"])
    return workflow(step("prior"), group("cycle", *steps, *after, repeat={"times": 3}))


def test_an_ensemble_grows_and_shrinks_with_the_table_that_a_step_writes():
    flow = Flow(tabled(), forecast={"members": [3, 6, 2]}).to_the_end()
    assert [run.succeeded for run in flow.trace.steps if run.step.endswith("forecast")] == [3, 6, 2]
    table = flow.runs["cycle.forecast (cycle 2)"].spec.members.table
    assert table.path == f"{ROOT}/cycle/1/analysis/members/0/next.csv"


def test_a_new_table_is_a_new_ensemble_that_has_lost_nobody():
    flow = Flow(tabled(quorum=1), forecast={"members": [3], "failing": [1]}).to_the_end()
    assert flow.members("cycle.forecast (cycle 2)") == [0, 1, 2]


def test_after_each_fails_the_workflow_when_a_table_makes_the_sizes_differ():
    resource = tabled(step("extract", 3, afterEach="forecast"))
    flow = Flow(resource, forecast={"members": [3, 5]}).to_the_end()
    assert "cycle.extract has 3 and cycle.forecast has 5" in flow.condition("Failed").message
    assert flow.status.workers == 0


def test_a_member_lost_under_a_quorum_is_left_out_of_later_cycles_and_steps():
    cycle = loop(2)
    cycle["steps"][0]["spec"]["quorum"] = "70%"
    steps = cycle, step("last", 4, after=["cycle"]), step("other", 3, after=["cycle"])
    flow = Flow(workflow(*steps), forecast={"failing": [2]}).to_the_end()
    assert flow.members("cycle.forecast (cycle 0)") == [0, 1, 2, 3]
    assert flow.members("cycle.forecast (cycle 1)") == flow.members("last") == [0, 1, 3]
    assert flow.members("other") == [0, 1, 2]
    assert flow.status.phase == "Succeeded"


def test_a_quorum_that_is_a_count_fails_once_too_many_are_lost():
    steps = step("a", 4, quorum=2), step("b", 4, after=["a"], quorum=3)
    flow = Flow(workflow(*steps), a={"failing": [0, 1]}).to_the_end()
    assert "b: Earlier steps left 2 of 4 members" in flow.condition("Failed").message
