import json
from pathlib import Path

import pytest

from tests.unit.simulator import small


def plan(stretto, *arguments, **changes):
    return stretto("plan", "-f", "-", *arguments, stdin=small.text(**changes))


def as_json(stretto, *arguments, **changes):
    run = plan(stretto, "-o", "json", *arguments, **changes)
    assert run.code == 0, run.err
    return json.loads(run.out)


def test_options_go_from_the_fastest_to_the_free(stretto):
    fastest, *between, free = as_json(stretto, "--runtime", "100s", "--spread", "0")["options"]
    assert (fastest["kind"], free["kind"]) == ("fastest", "free")
    assert (free["cost"], free["workers"]) == (0, {"onprem": 2})
    assert free["finish"] == pytest.approx(10 + 12 * 100, rel=0.1)
    assert fastest["finish"] < free["finish"] / 3
    assert len(between) > 3
    assert [o["deadline"] for o in between] == sorted({o["deadline"] for o in between})
    [own] = [option for option in between if option["own"]]
    assert own["deadline"] == 600
    # The free workers can do 10 members by then, and each of the others costs 0.1.
    assert 1.4 <= own["cost"] < fastest["cost"]
    assert own["workers"]["cloud"] >= 3


def test_the_table_marks_the_stage_and_comes_with_a_curve(stretto):
    run = plan(stretto, "--runtime", "100s", "--deadline", "15m")
    rows = run.out.split("\n\n")[1].splitlines()
    assert [row[:11].rstrip() for row in rows[1:]] == ["  fastest", "* 10m", "  15m", "  free only"]
    assert Path("small-plan.png").read_bytes().startswith(b"\x89PNG")


def test_no_option_passes_the_budget_and_a_small_one_is_said_to_be(stretto):
    found = as_json(stretto, "--runtime", "100s", budget=0.7)
    assert 0 < max(option["cost"] for option in found["options"]) <= 0.7
    said = plan(stretto, "--runtime", "100s", budget=0.7).out
    assert "the budget is 0.70. At best it ends in" in said


def test_an_impossible_deadline_is_said_with_the_best_that_can_be_done(stretto):
    said = plan(stretto, "--runtime", "100s", deadline="30s").out
    assert "The chance of meeting the deadline of 30s is <1%" in said
    assert "At best it ends in about" in said
    assert "The shortest deadline below that is safe is" in said


def test_a_stage_that_could_never_finish_is_said_to(stretto):
    run = plan(stretto, "--runtime", "100s", pools=[small.cloud()], budget=0.01)
    assert "would not finish" in run.out
    assert "Raise spec.budget" in run.out
    assert not list(Path().iterdir())


def test_a_named_runtime_outranks_the_general_one(stretto):
    found = as_json(stretto, "--runtime", "cloud=50s", "--runtime", "100s")["runtimes"]
    assert {r["pool"]: r["seconds"] for r in found} == pytest.approx({"cloud": 50, "onprem": 100})


def test_other_pools_are_guessed_from_their_cores_and_that_is_said(stretto):
    pools = [small.pool("onprem", 2), small.cloud(cpu=16)]
    cloud, onprem = as_json(stretto, "--runtime", "onprem=100s", pools=pools)["runtimes"]
    assert (cloud["source"], onprem["source"]) == ("guessed", "given")
    assert 25 <= cloud["seconds"] < 50
    assert "favours the small ones" in plan(stretto, "--runtime", "100s", pools=pools).out


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "Give a guess, as in --runtime 5m"),
        (["--spread", "0.2"], "Nothing is known yet"),
        (["--runtime", "5"], "--runtime: '5' is not a duration"),
        (["--runtime", "0s"], "longer than zero"),
        (["--runtime", "clod=5m"], 'Did you mean "cloud"?'),
        (["--runtime", "5m", "--spread", "30"], "For 30%, write 0.3"),
        (["--runtime", "5m", "--spread", "nan"], "--spread must be"),
        (["--runtime", "5m", "--deadline", "soon"], "--deadline: 'soon' is not a duration"),
    ],
)
def test_a_missing_or_wrong_figure_is_explained(stretto, arguments, says):
    run = plan(stretto, *arguments)
    assert (run.code, run.out) == (1, "")
    assert says in run.err


def test_with_no_pools_and_no_cluster_both_ways_out_are_given(stretto):
    run = plan(stretto, "--runtime", "5m", pools=[])
    assert run.code == 1
    assert "name one with -f, or the cluster's are used" in run.err
