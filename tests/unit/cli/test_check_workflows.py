import json
from pathlib import Path

import pytest

from tests.unit.cli.workflow_cases import EXAMPLE, POOLS, step, workflow, written


def problems(stretto, file, *more):
    run = stretto("check", "-f", file, "-o", "json", *more)
    found = json.loads(run.out)["problems"]
    assert run.code == any(problem["severity"] == "error" for problem in found)
    return found


@pytest.mark.parametrize(
    ("right", "wrong", "says"),
    [
        ("afterEach:", "aftereach:", 'Did you mean "afterEach"?'),
        ("firstCycle:", "firstcycle:", 'Did you mean "firstCycle"?'),
        ("{step: guess}", "{stpe: guess}", 'Did you mean "step"?'),
        ("outputs: [score]", "output: [score]", 'Did you mean "outputs"?'),
        ("outputs: [score]", "when: x", "Move it to spec.steps[1].steps[1].when."),
        ("afterEach: guess", "quorum: 2", "Move it to spec.steps[1].steps[1].spec.quorum."),
        ("{step: guess}", "{step: guess, configMap: c}", "does not go with step"),
        ("{step: guess}", "{path: a, cycle: Previous}", "Name that step in step"),
        ("cycle: Previous", "cycle: previous", 'Did you mean "Previous"?'),
        ("members: {count: 4}", 'members: {count: "4"}', "Remove the quotes"),
        ("after: [search]", "after: [search.update]", "name the group"),
        ("after: [search]", "after: [serch]", 'Did you mean "search"?'),
        ("{step: guess}", "{step: gess}", 'Did you mean "guess"?'),
        ('"update.summary', '"updte.summary', 'Did you mean "update"?'),
        ('miss < 4"}', 'miss <"}', "not valid CEL"),
        ("times: 8", "times: 10001", "at most 10000"),
        ("{{ offset }}", "{{ ofset }}", 'Did you mean "offset"?'),
        ("budget: 1", "pools: [clod]", 'Did you mean "cloud"?'),
        ("budget: 1", "amendments: {scor: {retries: 1}}", 'Did you mean "score"?'),
        ("{step: search.update}", "{step: update, path: estimat}", 'Did you mean "estimate"?'),
        ("budget: 1", "budgte: 1", 'Did you mean "budget"?'),
        ("deadline: 5m", "deadline: 2001-01-01T00:00:00Z", "The deadline passed"),
        ("offset: [-3,", "offset: [010,", "would get 8"),
    ],
)
def test_a_mistake_is_told_once_with_its_line_and_the_way_out(stretto, right, wrong, says):
    text = EXAMPLE.read_text()
    Path("w.yaml").write_text(text.replace(right, wrong, 1))
    [problem] = problems(stretto, "w.yaml", "-f", POOLS)
    assert says in problem["message"]
    assert problem["line"] == text[: text.index(right)].count("\n") + 1


def nested(levels):
    return step("a") if levels == 0 else {"name": "g", "steps": [nested(levels - 1)]}


@pytest.mark.parametrize(
    ("steps", "path", "says"),
    [
        ([step("a", after=["b"]), step("b", after=["a"])], "steps[0]", "a waits for b waits for a"),
        ([step("a", 4), step("b", 5, afterEach="a")], "steps[1].afterEach", "has 5 and a has 4"),
        ([nested(4)], "steps[0].steps[0].steps[0].steps[0].steps", "3 levels"),
        ([{"name": "g", "steps": [step(f"s{i}") for i in range(200)]}], "steps[199]", "200 steps"),
        ([step("a", {"count": 10**6, "grid": {"k": [1, 2]}})], "members", "1,000,000"),
        ([step("a", spec={"inputs": [{"local": "dek"}]})], "spec.inputs[0]", "Cannot read dek"),
        ([step("loop", repeat={"until": "loop.cycles > 1"})], "until", "another name"),
        (["a"], "steps[0]", "Must be a mapping"),
    ],
)
def test_what_cannot_run_is_refused(stretto, steps, path, says):
    [problem] = problems(stretto, written(workflow(*steps)))
    assert (path in problem["path"], says in problem["message"]) == (True, True), problem


def test_the_mistakes_of_all_steps_are_listed_together(stretto):
    group = {"name": "g", "steps": [step("b", spec={"quorom": 1}), step("c", aftr=["b"])]}
    file = written(workflow(step("a", spec={"retrys": 1}), group, dealine="1h"))
    names = [problem["path"].rpartition(".")[2] for problem in problems(stretto, file)]
    assert names == ["retrys", "quorom", "aftr", "dealine"]


def test_a_step_that_fits_no_pool_is_named_and_an_amendment_counts(stretto):
    file = written(workflow(step("a"), step("b"), amendments={"b": {"memory": "9Gi"}}))
    [problem] = problems(stretto, file, "-f", POOLS)
    assert problem["path"] == "spec.steps[1].spec.template"


def test_the_verdict_shows_the_order_that_inputs_imply(stretto):
    file = written(workflow(step("b", 3, spec={"inputs": [{"step": "a"}]}), step("a")))
    assert stretto("check", "-f", file).out.splitlines()[1:] == [
        "  a: 1 member",
        "  b: 3 members; after a",
    ]


def test_a_copy_stands_for_a_table_that_a_step_will_write_and_not_for_one_at_hand(stretto):
    Path("here.csv").write_text("depth\n1\n")
    Path("copy.csv").write_text("perm\n1\n2\n")
    file = written(
        workflow(
            step("a", {"table": {"local": "here.csv"}}, "echo {{ depth }}"),
            step("b", {"table": {"step": "a", "path": "out.csv"}}, "echo {{ prem }}"),
        )
    )
    assert "Give --table b=FILE." in stretto("check", "-f", file).out
    for option in ("copy.csv", "b=copy.csv"):
        [problem] = problems(stretto, file, "--table", option)
        assert 'Did you mean "perm"?' in problem["message"]
    assert 'no step "c"' in stretto("check", "-f", file, "--table", "c=copy.csv").err


def test_steps_that_share_a_directory_may_each_render_a_part_of_it(stretto):
    Path("deck").mkdir()
    for name in "ab":
        Path("deck", name).write_text("{{ member }}")

    def doubts(*renders):
        inputs = [{"inputs": [{"local": "deck", "render": each}]} for each in renders]
        steps = [step(f"s{index}", spec=spec) for index, spec in enumerate(inputs)]
        return [problem["path"] for problem in problems(stretto, written(workflow(*steps)))]

    assert doubts(["a"], ["a", "b"]) == []
    assert doubts([], ["a", "b"]) == doubts(["a"]) == ["spec.steps[0].spec.inputs[0]"]
