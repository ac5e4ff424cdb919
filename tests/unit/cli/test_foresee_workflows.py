"""`plan` and `simulate`, given a workflow."""

import json
from pathlib import Path

import pytest
import yaml

from stretto.api.workflow import EnsembleWorkflow
from stretto.core.stage import program
from stretto.core.workflow import graph
from tests.unit.cli.workflow_cases import EXAMPLE, POOLS, step, workflow, world, written

LOOP = {"name": "loop", "repeat": {"times": 3}, "steps": [step("a", 10), step("b", after=["a"])]}


def answer(stretto, command, *arguments, pools=POOLS):
    run = stretto(command, "-f", pools, "-o", "json", "-f", *arguments)
    assert run.code == 0, run.err
    return json.loads(run.out)


def sizes(run):
    found = {}
    for each in run["steps"]:
        found.setdefault(each["step"], []).append(each["succeeded"])
    return found


def runtimes(plan):
    return {(s["step"], r["pool"]): r["seconds"] for s in plan["steps"] for r in s["runtimes"]}


def test_the_free_option_takes_what_a_simulated_run_does_and_haste_costs_more(stretto):
    truth = world(steps={"a": {"memberWork": [60]}, "loop.b": {"memberWork": [10]}})
    file = written(workflow(LOOP), truth)
    plan = answer(stretto, "plan", file, "--runtime=a=1m", "--runtime=10s", "--spread=0")
    fastest, *_, free = options = plan["options"]
    run = answer(stretto, "simulate", file)
    assert run["finished"] == pytest.approx(3 * 610, rel=0.01)
    assert (free["own"], free["cost"]) == (True, 0)
    assert free["finish"] == pytest.approx(run["finished"], rel=0.1)
    assert fastest["finish"] < free["finish"] / 2
    assert fastest["cost"] > options[len(options) // 2]["cost"] > 0
    assert [(each["runs"], each["members"]) for each in plan["steps"]] == [(3, 10), (3, 1)]


def test_the_most_particular_runtime_counts_though_two_steps_run_the_same_command(stretto):
    given = ["a:cloud=4s", "a=3s", "onprem=2s", "1s"]
    options = [f"--runtime={each}" for each in given]
    plan = answer(stretto, "plan", written(workflow(LOOP)), "--deadline=1m", *options)
    expected = {("a", "cloud"): 4, ("a", "onprem"): 3, ("b", "onprem"): 2, ("b", "cloud"): 1}
    assert runtimes(plan) == pytest.approx({(f"loop.{s}", p): t for (s, p), t in expected.items()})


def test_a_step_that_has_run_before_needs_no_runtime(stretto):
    manifest = workflow(step("a", 4, "known"), step("b", 4, "new"))
    known = graph.build(EnsembleWorkflow.model_validate(manifest).spec).leaves()[0]
    seen = {"program": program("team", known.spec), "lastSeen": "2030-01-01T00:00:00Z"}
    pool = next(yaml.safe_load_all(POOLS.read_text()))
    pool["status"] = {"runtimes": [seen | {"samples": 9, "medianSeconds": 60, "sigma": 0.1}]}
    Path("p.yaml").write_text(json.dumps(pool))
    file = written(manifest)
    assert "takes in b: " in stretto("plan", "-f", file, "-f", "p.yaml").err
    plan = answer(stretto, "plan", file, "--runtime=b=1s", "--deadline=1h", pools="p.yaml")
    assert runtimes(plan)["a", "onprem"] == pytest.approx(60, rel=0.01)


def test_a_deadline_out_of_reach_is_said_first(stretto):
    file = written(workflow(LOOP, deadline="20s"))
    run = stretto("plan", "-f", file, "-f", POOLS, "--runtime=1m", "--deadline=1h")
    assert "the deadline of 20s is <1%" in run.out.splitlines()[0]
    assert "that is safe is 1h" in run.out
    assert Path("w-plan.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("given", "says"),
    [("gess=1s", '"guess"?'), ("clod=1s", '"cloud"?'), ("guess:clod=1s", '"cloud"?')],
)
def test_a_misspelt_step_or_pool_in_a_runtime_names_the_nearest(stretto, given, says):
    assert says in stretto("plan", "-f", EXAMPLE, "-f", POOLS, "--runtime", given).err


def test_the_worlds_summaries_end_a_loop_and_decide_a_when(stretto):
    def runs(*misses):
        update = {"memberWork": [1], "summaries": [{"miss": miss} for miss in misses]}
        file = written(world(memberWork=[1], steps={"update": update}))
        status = answer(stretto, "simulate", EXAMPLE, "-f", file)["status"]
        return [each["runs"] for each in status["steps"]]

    assert runs(9, 3) == [1, 2, 2, 2, 1]
    assert runs(9) == [1, 8, 8, 8, 0]


def test_a_summary_that_the_world_lacks_fails_the_run_and_says_where_to_add_it(stretto):
    run = stretto("simulate", "-f", EXAMPLE, "-f", POOLS, "-f", written(world(memberWork=[1])))
    assert run.code == 1
    assert "update.summary.miss < 4" in run.out
    assert "summaries are the World's" in run.out
    assert Path("guess-timeline.png").stat().st_size > 10_000


def test_members_come_from_a_table_at_hand_or_from_the_world(stretto):
    Path("t.csv").write_text("k\n1\n2\n3\n")
    grown = {"table": {"step": "b", "path": "out.csv"}, "weightBy": "k"}
    manifest = workflow(
        step("a", {"table": {"local": "t.csv"}}, "echo {{ k }}"),
        {
            "name": "g",
            "repeat": {"times": 2},
            "steps": [step("b"), step("c", grown, "echo {{ k }}")],
        },
    )
    file = written(manifest, world(memberWork=[1]))
    assert "Give its rows" in stretto("simulate", "-f", file, "-f", POOLS).err
    assert "--table g.c=FILE" in stretto("plan", "-f", file, "-f", POOLS).err
    run = answer(stretto, "simulate", file, "--table=t.csv")
    assert sizes(run) == {"a": [3], "g.b": [1, 1], "g.c": [3, 3]}
    plan = answer(stretto, "plan", file, "--table=c=t.csv", "--runtime=1s", "--deadline=1m")
    assert [each["members"] for each in plan["steps"]] == [3, 1, 3]
    truth = world(memberWork=[1], steps={"c": {"memberWork": [1], "members": [5, 2]}})
    assert sizes(answer(stretto, "simulate", written(manifest, truth)))["g.c"] == [5, 2]


@pytest.mark.parametrize(
    ("steps", "says"),
    [
        ({"a": {}}, "Nothing is said of loop.b"),
        ({"a": {}, "bb": {}}, 'Did you mean "b"?'),
        ({"a": {}, "loop.a": {}}, "the same step"),
        ({"a": {"members": [3]}, "b": {}}, "loop.a has 10"),
    ],
)
def test_a_world_that_does_not_fit_the_workflow_is_refused(stretto, steps, says):
    truth = world(steps={name: {"memberWork": [1]} | more for name, more in steps.items()})
    run = stretto("simulate", "-f", written(workflow(LOOP), truth), "-f", POOLS)
    assert (run.code, says in run.err) == (1, True), run.err
