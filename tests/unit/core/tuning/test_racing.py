"""Trials find the best candidate for little, and never one that is wrong."""

import itertools
import math
import random

import pytest

from stretto.core import events, ledger, status
from stretto.core.events import Choice
from stretto.core.instructions import StartAttempt
from tests.unit.core import builders
from tests.unit.core.script import CRASH, Script, cluster, only
from tests.unit.core.tuning.races import (
    BEST,
    PAPER,
    members,
    race,
    said,
    stage,
    trials,
    usual,
    verdicts,
)


def summaries(**by_mode):
    return [
        {"options": {"mode": mode}, "factor": factor, "summary": {"oil": oil}}
        for mode, (factor, oil) in by_mode.items()
    ]


def test_the_best_is_found_on_one_member_and_the_slow_are_cut_off():
    run = race(stage()).to_the_end()

    assert run.status.phase == "Succeeded"
    assert usual(run) == Choice(BEST, 1)
    assert len({each.member for each in trials(run)}) == 1
    assert {dict(each.choice.options)["pc"] for each in members(run)} == {"bjacobi"}
    assert verdicts(run)["cg", "bjacobi", 1] == "Chosen"
    assert "ksp=cg, pc=bjacobi, 1 core: best for throughput" in said(run, "Tuned")[0]
    everything = 100 * (1.2 + 1 + 1.4 + 6 + 8.4) * (1 + 2 * 0.6)
    assert sum((a.end - a.start) * a.choice.cores for a in trials(run)) < everything / 3


def test_a_trial_that_falls_behind_is_stopped():
    truths = [{"options": {"mode": "c"}, "factor": 50.0}]
    run = race(stage(options={"mode": ["a", "b", "c"]}, cores=None), truths).to_the_end()
    [slow] = [each for each in trials(run) if each.overtaken]
    assert slow.end - slow.start == pytest.approx(15, abs=0.1)
    assert verdicts(run)["c", 4] == "Slow"


def test_close_candidates_are_tried_again_on_more_of_the_member():
    truths = [{"options": {"mode": "a"}, "factor": 1.06}]
    run = race(stage(400, {"mode": ["a", "b"]}, None), truths, start_seconds=20.0).to_the_end()
    assert {each.fraction for each in trials(run)} == {0.1, 0.3, 1.0}
    assert usual(run).options == (("mode", "b"),)


def test_the_fewer_members_there_are_the_less_is_tried():
    counts = [len(trials(race(stage(count)).to_the_end())) for count in (1, 30, 300)]
    assert counts[0] < counts[1] < counts[2]


def test_of_a_thousand_candidates_a_few_are_enough():
    draw, options = random.Random(1), {name: list(range(10)) for name in "abc"}
    factors = {(name, v): math.exp(draw.gauss(0, 0.3)) for name in options for v in range(10)}
    truths = [{"options": {name: v}, "factor": factor} for (name, v), factor in factors.items()]
    run = race(stage(300, options, [1]), truths).to_the_end()

    found = math.prod(factors[name, int(value)] for name, value in usual(run).options)
    best = math.prod(min(factors[name, v] for v in range(10)) for name in options)
    assert found < 1.1 * best
    assert len(trials(run)) < 150
    assert len(run.status.model_dump_json()) < 20_000


@pytest.mark.parametrize("order", list(itertools.permutations(["sloppy", "good", "fine"])))
def test_a_fast_candidate_with_another_result_runs_no_member(order):
    truths = summaries(sloppy=(0.1, 105), good=(1.0, 100), fine=(2.0, 100.001))
    run = race(stage(20, {"mode": list(order)}), truths).to_the_end()

    assert {each.choice.options for each in members(run)} == {(("mode", "good"),)}
    assert verdicts(run)["sloppy", 1] == "Differs"
    assert "oil is 105, against 100" in said(run, "CandidateDiffers")[0]


def test_a_wrong_value_is_not_borne_out_by_itself_under_other_options():
    truths = summaries(sloppy=(0.1, 105), good=(1.0, 100), fine=(2.0, 100))
    options = {"ksp": ["cg", "gmres", "bicg"], "mode": ["sloppy", "good", "fine"]}
    run = race(stage(20, options), truths).to_the_end()
    assert "sloppy" not in {dict(each.choice.options)["mode"] for each in members(run)}


def test_a_wrong_value_does_not_win_by_having_been_heard_more_often():
    truths = [{"options": {"pc": "none"}, "factor": 0.3, "summary": {"oil": 1}}]
    run = race(stage(20), truths).to_the_end()
    assert {dict(each.choice.options)["pc"] for each in members(run)} == {"bjacobi"}


@pytest.mark.parametrize("factor", [0.1, 0.002])
def test_of_two_that_disagree_the_first_listed_is_believed(factor):
    truths = summaries(trusted=(1.0, 100), other=(factor, 105))
    run = race(stage(20, {"mode": ["trusted", "other"]}), truths).to_the_end()
    assert {each.choice.options for each in members(run)} == {(("mode", "trusted"),)}


@pytest.mark.parametrize("tuning", [{"tolerance": 0.1}, {"compare": ["gas"]}])
def test_a_difference_may_be_allowed(tuning):
    truths = summaries(trusted=(1.0, 100), other=(0.1, 105))
    run = race(stage(20, {"mode": ["trusted", "other"]}, tuning=tuning), truths).to_the_end()
    assert usual(run).options == (("mode", "other"),)
    assert bool(said(run, "KeyNotInSummary")) == ("compare" in tuning)


def test_if_every_candidate_fails_the_stage_does_with_their_reasons():
    pools = [builders.pool("free", 2, cpu=4), builders.pool("cloud", 5, cpu=4, price=1)]
    run = race(stage(deadline="10h"), [{"fails": True}], pools).to_the_end()

    failed = run.condition("Failed")
    assert (failed.status, failed.reason) == ("True", "TuningFailed")
    assert "(ksp=bicg, pc=none, 2 cores)" in failed.message
    assert "the World has this candidate fail" in failed.message
    assert list(verdicts(run, -1).values()) == ["Failed"] * 12
    assert not members(run)
    assert len(run.workers_on("cloud")) == 1


def test_a_pool_on_which_all_fail_is_left_for_another():
    pools = [builders.pool("free", 2, cpu=4), builders.pool("cloud", 5, cpu=4, price=1)]
    run = race(stage(20, deadline="10h"), [{"pool": "free", "fails": True}], pools).to_the_end()
    assert run.status.phase == "Succeeded"
    assert {each.pool for each in members(run)} == {"cloud"}


def raced(**spec):
    """Both candidates have ended their trials, and `a` was the faster."""
    resource = stage(3, {"mode": ["a", "b"]}, None, benchmark=None, **spec)
    script = Script(cluster(builders.pool("free", 1)), resource)
    orders = script.hire(free=1)
    for seconds in (10, 14):
        [start] = only(StartAttempt, orders)
        script.at(script.now + seconds)
        orders = script.send(events.AttemptEnded, "free-0", start.attempt, "succeeded", seconds)
    return script, only(StartAttempt, orders)[0]


def test_options_that_fail_a_member_which_others_then_finish_are_given_up():
    script, first = raced()
    assert first.choice.options == (("mode", "a"),)

    [retry] = only(StartAttempt, script.end("free-0", 0, failure=CRASH))
    [after] = only(StartAttempt, script.finish("free-0", 0, attempt=1))

    assert retry.choice.options == after.choice.options == (("mode", "b"),)
    rows = script.status.tuning[0].candidates
    assert (rows[1].verdict, rows[1].message) == ("Failed", "ExitCode on member 0: diverged")


def test_one_failure_after_a_success_is_not_held_against_the_options():
    script, first = raced()
    script.finish("free-0", 0)
    script.end("free-0", 1, failure=CRASH)
    [after] = only(StartAttempt, script.finish("free-0", 1, attempt=1))
    assert after.choice == first.choice


def test_a_pool_that_no_longer_fits_gets_no_member():
    script, _ = raced()
    script.edit(template=script.stage.spec.template.manifest() | {"memory": "1Ti"})
    assert not only(StartAttempt, script.finish("free-0", 0))
    script.edit(deadline="1s", whenLate="Fail")
    assert script.stage.ending.reason == "DeadlineExceeded"


def test_workers_with_too_few_slots_for_new_cores_are_replaced():
    run = race(stage(100, None, [4])).until(150)
    edited = builders.edited(run.resource, tuning={"cores": [1]})
    run.simulation.schedule(events.StageEdited(150, run.uid, edited))
    assert run.to_the_end().trace.finished < 100 * 100 / 4 + 400


def test_after_a_restart_nothing_is_raced_again():
    script, first = raced()
    again = script.write().restart(30)
    again.connect("free-0", running=[(first.attempt, 6.0)])

    [start] = only(StartAttempt, again.finish("free-0", 0))
    assert (start.choice, start.fraction) == (first.choice, None)
    assert again.status.tuning == script.status.tuning
    records = ledger.Stored(again.uid, again.write().stored).trace().attempts
    assert [each.choice.options[0][1] for each in records] == ["a", "b", "a"]


def test_an_edit_brings_new_values_into_the_race():
    run = race(stage(400, {"ksp": ["gmres", "bicg"], "pc": ["bjacobi"]}), PAPER).until(1000)
    edited = builders.edited(run.resource, tuning=stage().spec.tuning.manifest())
    run.simulation.schedule(events.StageEdited(1000, run.uid, edited))
    assert usual(run.to_the_end()) == Choice(BEST, 1)
    assert status.member_counts(run.stage).succeeded == 400
