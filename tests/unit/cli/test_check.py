import json
from pathlib import Path

import pytest

from tests.unit.cli.cases import POOL, STAGE, stage, template

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*.yaml")), ids=lambda file: file.name)
def test_an_example_is_valid_without_a_warning(stretto, file):
    run = stretto("check", "-f", file)
    assert (run.code, run.err) == (0, "")


def test_a_problem_is_one_line_that_an_editor_can_jump_to(stretto):
    Path("s.yaml").write_text(stage("dealine: 2h"))
    expected = 's.yaml:11: spec.dealine: There is no such field. Did you mean "deadline"?\n'
    assert stretto("check", "-f", "s.yaml") == (1, "", expected)


def test_a_stage_is_checked_against_the_pools_of_another_file(stretto):
    Path("p.yaml").write_text(POOL)
    text = template("cores: 8") + "  pools: [case, cse]\n"
    assert stretto("check", "-f", "-", stdin=text).code == 0
    run = stretto("check", "-f", "p.yaml", "-f", "-", stdin=text)
    assert run.code == 1
    assert '<stdin>:12: spec.pools[1]: There is no WorkerPool named "cse"' in run.err
    assert "<stdin>:8: spec.template: A member needs 8 cores" in run.err


def test_a_refused_pool_is_not_also_called_unknown(stretto):
    wrong = POOL.replace("case", "other").replace("Cloud", "Fog")
    run = stretto("check", "-f", "-", stdin=f"{POOL}---\n{wrong}---\n{stage('pools: [other]')}")
    assert [line.split(": ")[1] for line in run.err.splitlines()] == ["spec.site"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            stage("deadline: 2001-01-01T00:00:00Z"),
            "11: warning: spec.deadline: The deadline passed",
        ),
        (stage("outputs: [a]"), "would not be kept"),
        (template("env: {N: '3'}"), 'Write "N"'),
        (f"{STAGE}---\n{STAGE}", "same name at <stdin>:4"),
    ],
)
def test_a_likely_mistake_is_only_a_warning(stretto, text, says):
    run = stretto("check", "-f", "-", stdin=text)
    assert run.code == 0
    assert says in run.err


def test_json_has_the_problems_and_the_objects_with_their_defaults(stretto):
    run = stretto("check", "-o", "json", "-f", "-", stdin=f"{stage('retries: -1')}---\n{POOL}")
    result = json.loads(run.out)
    assert (run.code, result["valid"]) == (1, False)
    assert [(p["line"], p["path"], p["severity"]) for p in result["problems"]] == [
        (11, "spec.retries", "error")
    ]
    assert result["objects"][0]["spec"]["startupTime"] == "60s"


def test_a_scenarios_world_is_checked_too(stretto):
    world = f"{STAGE}---\napiVersion: stretto.dev/v1alpha1\nkind: World\nspec:\n  memberWork: [1]\n"
    assert stretto("check", "-f", "-", stdin=world) == (0, "EnsembleStage case is valid.\n", "")
    assert (
        'mean "memberWork"' in stretto("check", "-f", "-", stdin=world.replace("rWork", "rWrk")).err
    )


def test_a_file_with_nothing_to_check_does_not_pass(stretto):
    run = stretto("check", "-f", "-", stdin="# empty\n")
    assert run.code == 1
    assert "no EnsembleStage or WorkerPool" in run.err
