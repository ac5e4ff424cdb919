"""With `members.min`, a stage runs as many as it can, and the quick have no better chance."""

import numpy as np
import pytest

from stretto.core import events
from stretto.core.members import State
from tests.unit.core import builders
from tests.unit.core.script import DEAR, on_prem

FREE = builders.pool("free", 4)


def run(count=100, least=20, work=100, pools=(FREE,), seed=0, weights=None, **spec):
    members = {"count": count, "min": least, "seed": seed, "weights": weights}
    return builders.Run(pools, builders.stage(members, **spec), work).to_the_end()


def test_with_time_for_all_all_run():
    status = run(deadline="1h").status
    assert (status.members.succeeded, status.members.skipped) == (100, None)


def test_as_many_run_as_the_deadline_allows_and_the_stage_says_so():
    ended = run(deadline="1350s")
    counts, complete = ended.status.members, ended.condition("Complete")

    assert 48 <= counts.succeeded <= 52
    assert (counts.total, counts.skipped, counts.waiting) == (100, 100 - counts.succeeded, 0)
    assert ended.condition("DeadlineMet").status == "True"
    assert (complete.status, complete.reason) == ("True", "MembersSkipped")
    assert f"{counts.skipped} were skipped, at random" in complete.message


@pytest.mark.parametrize("deadline", [None, "1000s"])
def test_as_many_run_as_the_budget_allows(deadline):
    ended = run(
        40, 5, pools=[builders.pool("cloud", 4, price=DEAR)], budget=2100, deadline=deadline
    )
    assert ended.status.phase == "Succeeded"
    assert 18 <= ended.status.members.succeeded <= 20
    assert ended.status.cost <= 2100


def test_the_least_number_runs_even_if_that_is_late():
    ended = run(deadline="200s")
    assert (ended.status.phase, ended.status.members.succeeded) == ("Succeeded", 20)
    assert ended.condition("DeadlineMet").status == "False"


@pytest.mark.parametrize("told", [False, True])
def test_those_that_run_are_the_first_of_an_order_that_knows_nothing_of_their_lengths(told):
    work = np.random.default_rng(0).lognormal(4.3, 0.8, 100).tolist()
    ended = run(work=work, weights=work if told else None, deadline="1500s", seed=3)
    members = ended.stage.members
    ran = members.having(State.SUCCEEDED)

    assert 30 < len(ran) < 80
    assert set(ran) == set(run(seed=3).stage.members.lots[: len(ran)])
    assert not any(each.outcome == "cancelled" for each in ended.trace.attempts)


def test_required_members_are_never_skipped():
    members = {"count": 100, "min": 2, "required": "90-99"}
    ended = builders.Run([FREE], builders.stage(members, deadline="200s"), 100).to_the_end()
    assert ended.stage.members.having(State.SUCCEEDED).tolist() == list(range(90, 100))


def test_a_rerun_runs_the_skipped():
    ended = run(deadline="1350s")
    again = builders.edited(ended.resource, rerun=1, deadline="1h")
    ended.simulation.schedule(events.StageEdited(2000, ended.uid, again))
    assert ended.to_the_end().status.members.succeeded == 100
    assert len(ended.trace.attempts) == 100


def test_who_is_skipped_survives_a_restart():
    script = on_prem({"count": 10, "min": 2})
    script.plan(kept=4)
    skipped = script.stage.members.having(State.SKIPPED).tolist()
    assert len(skipped) == 6
    assert script.write().restart(5).stage.members.having(State.SKIPPED).tolist() == skipped
