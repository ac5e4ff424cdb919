import pytest

from stretto.core import events
from stretto.core.instructions import Publish, ReleaseWorker, StartAttempt
from tests.unit.core import builders
from tests.unit.core.script import CRASH, DEAR, Script, cluster, on_prem, only, rented, said


def test_a_stage_is_complete_only_when_its_last_worker_is_gone():
    script = on_prem(1)
    assert only(ReleaseWorker, script.at(5).finish("free-0", 0))
    assert script.status.phase == "Running"
    script.gone("free-0")
    assert (script.status.phase, script.condition("Complete").status) == ("Succeeded", "True")
    assert not script.until(1e6)


def test_a_worker_that_never_leaves_does_not_hold_the_stage_open():
    script = on_prem(1)
    script.finish("free-0", 0)
    script.send(events.WorkerDeleted, "free-0")
    script.until(60)
    assert script.status.phase == "Succeeded"


def test_a_failed_member_fails_the_stage_after_the_others_have_run():
    script = on_prem(2, retries=0)
    script.end("free-0", 0, 0, CRASH)
    script.finish("free-0", 1)
    script.gone("free-0")
    assert script.condition("Failed").message == (
        "1 of 2 members failed. First, member 0 failed with ExitCode 3: diverged"
    )
    assert script.status.members.succeeded == 1


def test_a_late_stage_carries_on_by_default():
    script = on_prem(1, deadline="100s")
    assert not only(ReleaseWorker, script.until(200))
    script.finish("free-0", 0)
    script.gone("free-0")
    assert (script.status.phase, script.condition("DeadlineMet").reason) == ("Succeeded", "Late")


def test_when_late_fail_ends_the_stage_at_its_deadline_as_edited():
    script = on_prem(1, deadline="100s", whenLate="Fail")
    script.at(50).edit(deadline="200s")
    assert not only(ReleaseWorker, script.until(199))
    assert only(ReleaseWorker, script.until(200))
    script.gone("free-0")
    assert script.condition("Failed").reason == "DeadlineExceeded"


def test_what_was_won_before_the_deadline_is_published_before_the_workers_go():
    script = on_prem(4, workers=2, deadline="100s", whenLate="Fail")
    script.at(99).end("free-0", 0)
    script.gone("free-0")
    assert [each.worker for each in only(Publish, script.until(100))] == ["free-1"]
    assert only(ReleaseWorker, script.published("free-1", 0))
    assert script.status.members.succeeded == 1


def failing(*free_pools):
    pools = builders.pool("cloud", 1, price=DEAR, cpu=2), *free_pools
    script = Script(cluster(*pools), builders.stage(99, cores=2, deadline="1h", retries=0))
    script.hire(cloud=1)
    after = [each for member in range(10) for each in script.end("cloud-0", member, 0, CRASH)]
    assert only(ReleaseWorker, after)
    return script, after + script.gone("cloud-0")


@pytest.mark.parametrize(
    "useless",
    [[], [builders.pool("small", 9, cpu=1)], [builders.pool("closed", 0, cpu=2)]],
    ids=["none", "too small", "closed"],
)
def test_a_stage_whose_first_members_all_fail_ends_if_no_free_pool_can_run_the_rest(useless):
    script, _ = failing(*useless)
    assert "The first 10 members all failed" in script.condition("Failed").message


def test_such_a_stage_goes_on_with_a_free_pool_and_rents_nothing():
    script, after = failing(builders.pool("free", 1, cpu=2))
    assert said("MembersFailing", after)
    script.plan()
    script.until(1)
    assert script.stage.ending is None
    assert script.snapshot.budget_left == 0


@pytest.mark.parametrize(
    ("spec", "paid_for"), [({"retryDelay": "10m"}, 10), ({"quorum": "90%", "retries": 0}, 50)]
)
def test_a_rented_worker_stops_taking_members_that_all_fail(spec, paid_for):
    script = rented(10_000, **spec)
    after = [each for member in range(paid_for) for each in script.end("cloud-0", member, 0, CRASH)]
    assert len(only(StartAttempt, after)) == paid_for - 1
    assert only(ReleaseWorker, after)


def test_after_an_outage_of_the_licence_server_the_stage_rents_again():
    script = rented(99, retryDelay="10m")
    for member in range(10):
        script.end("cloud-0", member, 0, CRASH)
    script.gone("cloud-0")
    script.until(1)
    script.plan()
    assert (script.condition("Stalled").reason, script.snapshot.budget_left) == (
        "MembersFailing",
        0,
    )
    script.until(900)
    assert script.snapshot.budget_left > 0


def test_no_other_edit_than_a_rerun_reopens_a_finished_stage():
    script = on_prem(1)
    script.finish("free-0", 0)
    script.gone("free-0")
    assert script.edit(deadline="1h") + script.hire(free=1) + script.send(events.Tick) == []
