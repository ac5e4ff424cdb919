import math

import pytest

from stretto.core import events
from stretto.core.instructions import MakePlan, ReleaseWorker, RequestWorker
from stretto.core.planning import planner
from tests.unit.core import builders
from tests.unit.core.script import DEAR, Script, cluster, only, said
from tests.unit.core.signalled import cloud, fail, hired, read


def shown(script, now=None):
    status = script.reactor.pools["cloud"].status(script.now if now is None else now)
    [signal], [condition] = status.signals, status.conditions
    return signal, condition


@pytest.mark.parametrize(
    ("name", "value", "age", "reason"),
    [
        ("speed", math.nan, 0, "NotANumber"),
        ("speed", math.inf, 0, "Infinite"),
        ("capacity", -1, 0, "Negative"),
        ("startup", 7, 301, "Stale"),
        ("speed", 1e300, 0, "Implausible"),
        ("price", 0, 0, "Implausible"),
        ("price", 1e300, 0, "Implausible"),
    ],
)
def test_a_bad_value_is_bridged_by_the_last_good_one_and_then_done_without(
    name, value, age, reason
):
    script = hired(cloud(1, name))
    read(script, 10, name, 2)
    assert (shown(script)[0].state, shown(script)[1].status) == ("Live", "True")

    assert not said("SignalLost", read(script, 100, name, value, age=age))
    signal, condition = shown(script)
    assert (signal.state, signal.value, signal.forecast, signal.age_seconds) == ("Held", 2, 2, 90)
    assert (condition.status, condition.reason) == ("False", reason)

    assert said("SignalLost", read(script, 311, name, value, age=age))
    assert (shown(script)[0].state, shown(script)[0].forecast) == ("Declared", None)
    read(script, 320, name, 3)
    assert (shown(script)[0].forecast, shown(script)[1].status) == (3, "True")


def test_a_query_that_is_refused_shows_with_the_message_of_prometheus():
    script = hired(cloud(1, "speed"))
    assert shown(script)[1].status == "Unknown"
    why = "1:5: parse error: unclosed left parenthesis"
    script.reactor.handle(events.SignalFailed(1, "cloud", "speed", "speed", "BadQuery", why))
    signal, condition = shown(script)
    assert (signal.state, signal.message, condition.reason) == ("Declared", why, "BadQuery")
    assert why in condition.message


def test_the_status_stands_still_between_polls():
    script = hired(cloud(1, "speed"))
    read(script, 10, "speed", 1)
    assert shown(script, 10) == shown(script, 40)
    assert shown(script, 135)[0].age_seconds == 120


def test_an_edited_query_starts_afresh_and_answers_to_the_old_one_are_ignored():
    script = hired(cloud(1, "speed"))
    read(script, 10, "speed", 0.5)
    edited = builders.pool("cloud", 1, price=DEAR, signals={"speed": "other"})
    script.reactor.handle(events.PoolSeen(11, edited))
    read(script, 12, "speed", 0.5)
    assert (shown(script)[0].state, shown(script)[0].value) == ("Declared", None)


def test_history_seeds_the_forecast_even_with_gaps_in_it():
    script = hired(cloud(1, "speed"))
    past = [(t, math.nan if t % 7 == 0 else (0.8, 1.25)[t % 2]) for t in range(-100, 0)]
    read(script, 0, "speed", 1.25, history=tuple(past))
    assert shown(script)[0].forecast == pytest.approx(1, abs=0.05)
    assert shown(script)[0].error == pytest.approx(0.22, abs=0.05)


@pytest.mark.parametrize(("later", "generation", "speed"), [(60, 1, 0.5), (900, 1, 1), (60, 2, 1)])
def test_a_new_operator_goes_on_from_recent_values_of_the_same_query(later, generation, speed):
    pool = cloud(1, "speed")
    pool = pool.model_copy(update={"metadata": pool.metadata.model_copy(update={"generation": 1})})
    script = hired(pool)
    read(script, 10, "speed", 0.5)
    metadata = pool.metadata.model_copy(update={"generation": generation})
    status = script.reactor.pools["cloud"].status()
    written = pool.model_copy(update={"status": status, "metadata": metadata})
    again = Script(cluster(written, time=later), script.stage.resource, time=later)
    assert again.snapshot.pools[0].speed == speed


def test_a_stage_plans_again_when_a_signal_moves_materially_and_says_why():
    script = hired(cloud(1, "speed"))
    assert not only(MakePlan, read(script, 10, "speed", 1) + read(script, 20, "speed", 0.95))
    moved = read(script, 30, "speed", 0.5)
    assert only(MakePlan, moved)
    assert "50% of its normal speed" in said("SignalChanged", moved)[0]


def test_a_signal_that_never_rests_leaves_few_events():
    script = hired(cloud(1, "capacity"))
    told = [i for t in range(1, 200) for i in read(script, t, "capacity", 5 * (t // 10 % 2))]
    assert len(said("SignalChanged", told)) == 6


@pytest.mark.parametrize(("name", "value"), [("speed", 0), ("startup", 1e18), ("capacity", 1e300)])
def test_an_absurd_value_still_gives_a_plan(name, value):
    script = hired(cloud(5, name), workers=0)
    read(script, 0, name, 1)
    script.hire(cloud=1)
    script.at(5).finish("cloud-0", 0)
    script.plan()
    read(script, 10, name, value)
    script.plan()
    script.edit(deadline="60s")
    script.until(11)
    assert script.snapshot.pools[0].forecasts
    assert 10 < planner.plan(script.snapshot).outlook.finish < 1e5


def test_at_no_capacity_planned_requests_are_not_placed_and_ready_workers_stay():
    script = hired(cloud(5, "capacity"), workers=0)
    read(script, 1, "capacity", 5)
    script.hire(cloud=2)
    told = read(script, 20, "capacity", 0) + script.plan({"cloud": 3}) + script.until(100)
    assert not only(RequestWorker | ReleaseWorker, told)
    assert script.snapshot.pools[0].limit == 2


def test_capacity_is_asked_for_once_by_all_stages_until_a_reading_counts_those_workers():
    script = hired(cloud(20, "capacity"), workers=0)
    other = Script(script.reactor, builders.stage(9, name="other", deadline="10h"))
    read(script, 1, "capacity", 2)
    assert len(only(RequestWorker, script.plan({"cloud": 5}))) == 2
    assert not only(RequestWorker, other.at(1).plan({"cloud": 5}))
    assert not only(RequestWorker, read(script, 5, "capacity", 2) + script.plan({"cloud": 3}))
    script.connect("cloud-0")
    script.connect("cloud-1")
    assert not only(RequestWorker, read(script, 6, "capacity", 2))
    assert len(only(RequestWorker, read(script, 7, "capacity", 2))) == 2


def test_requests_wait_a_moment_for_the_first_reading_of_capacity_but_no_longer():
    script = hired(cloud(5, "capacity"), workers=0)
    assert not only(RequestWorker, script.plan({"cloud": 1}))
    assert only(RequestWorker, script.until(5))


def test_a_pool_is_asked_again_when_its_capacity_can_no_longer_be_read():
    script = hired(cloud(5, "capacity"), workers=0)
    read(script, 1, "capacity", 0)
    assert not only(RequestWorker, fail(script, 200, "capacity") + script.plan({"cloud": 1}))
    assert only(RequestWorker, fail(script, 400, "capacity") + script.plan({"cloud": 1}))


def test_the_speed_at_which_a_member_ran_survives_a_restart():
    script = hired(cloud(1, "speed"))
    read(script, 0, "speed", 1)
    read(script, 9.5, "speed", 0.5)
    script.at(10).finish("cloud-0", 0)
    [timing] = script.write().restart(10).stage.uses["cloud"].timings
    assert timing.normal_seconds == pytest.approx(0.75)
