import pytest

from stretto.core import events, pacing
from stretto.core.instructions import MakePlan, RequestWorker, StartAttempt
from stretto.core.planning.plan import Plan
from tests.unit.core import builders
from tests.unit.core.crowd import Crowd
from tests.unit.core.script import Script, cluster, on_prem, only

MANY = 3 * pacing.FEW_STAGES


def next_plan(script, review_in=1):
    """When it asks for one, after a plan that wants a review so soon."""
    script.send(events.PlanMade, Plan(script.now, script.now + review_in))
    script.until(1000)
    return script.snapshot.time


def among(others, *pools, **spec):
    reactor = cluster(builders.pool("free", 100), *pools)
    for number in range(others):
        Script(reactor, builders.stage(1, name=f"other-{number}"))
    return Script(reactor, builders.stage(5, **spec))


def test_a_huge_stage_is_planned_less_often_than_a_small_one():
    small, huge = (
        Script(cluster(builders.pool("free", 1)), builders.stage(members)) for members in (9, 10**6)
    )
    assert (next_plan(small, 0), next_plan(huge, 0)) == pytest.approx((0.2, 2))


def test_a_wide_stage_puts_off_its_sweeps_but_not_the_next_member():
    script = on_prem(500, workers=200)
    script.until(1)
    script.send(events.Tick)
    script.at(1.001).send(events.Tick)
    assert (script.stage.swept_at, script.stage.wake_at) == pytest.approx((1, 1.04))
    assert only(StartAttempt, script.end("free-0", 0))
    script.until(1.05)
    assert script.stage.swept_at == pytest.approx(1.04)


def test_among_many_a_review_that_can_change_nothing_is_put_off():
    assert next_plan(among(pacing.FEW_STAGES - 1)) == 1
    assert next_plan(among(MANY - 1)) == 8


def test_a_review_is_put_off_by_no_more_than_a_quarter_of_the_time_that_is_left():
    assert next_plan(among(MANY - 1, deadline="12s")) == 3


def test_a_stage_that_may_have_to_rent_is_reviewed_on_time_among_many():
    cloud = builders.pool("cloud", 10, price=1)
    assert next_plan(among(MANY - 1, cloud, deadline="1h")) == 1


def test_room_that_comes_free_has_only_the_next_of_many_stages_replan():
    first = on_prem(1, deadline="1h")
    queue = [
        Script(first.reactor, builders.stage(1, name=f"next-{n}", deadline=f"{2 + n}h"))
        for n in range(MANY)
    ]
    for script in queue:
        script.plan()
    first.at(1).send(events.StageRemoved)
    assert [script for script in queue if only(MakePlan, script.until(1))] == queue[:1]
    assert only(RequestWorker, queue[0].plan({"free": 1}))


def test_a_long_queue_of_stages_keeps_its_pool_busy_and_goes_by_deadline():
    crowd = Crowd(builders.pool("free", 1, startup="1s"))
    for number in range(MANY):
        crowd.add(f"stage-{number}", [10], deadline=f"{MANY + 1 - number}h")
    crowd.run()
    ends = [crowd.ended(f"stage-{number}") for number in range(MANY)]
    assert max(ends) < 13 * MANY
    assert ends[1:] == sorted(ends[1:], reverse=True)


def test_stages_in_a_long_line_seldom_start_a_pod_that_they_must_give_up():
    crowd, names = Crowd(builders.pool("free", 4, cpu=4, startup="1s")), range(10, 10 + MANY)
    template = {"image": "model", "command": ["model"], "cores": 1}
    for name in map(str, names):
        crowd.add(name, [0.25] * 8, deadline="24h", maxRunning=4, template=template)
    crowd.run()
    assert max(crowd.ended(str(name)) for name in names) < 2 * MANY / 4
    assert sum(len(crowd.simulation.trace(str(name)).workers) for name in names) < 1.25 * MANY


def test_quiet_statuses_are_spread_out_but_tell_of_a_deadline_as_it_passes():
    assert pacing.quiet_seconds(500, None, looked_at=0, now=1) == 100
    assert pacing.quiet_seconds(500, 31, looked_at=0, now=1) == 30
    assert pacing.quiet_seconds(500, 31, looked_at=32, now=33) == 100


def test_a_ledger_is_written_less_often_the_more_workers_its_head_holds():
    assert [pacing.write_seconds(workers) for workers in (0, 100, 1000)] == [0.1, 0.1, 1.0]


def test_many_objects_are_listed_less_often_but_never_rarely():
    assert [pacing.list_seconds(objects) for objects in (0, 120, 240, 10**6)] == [30, 30, 60, 120]
