import pytest

from stretto.core import events
from stretto.core.instructions import GrantTime, ReleaseWorker, RequestWorker
from tests.unit.core import builders
from tests.unit.core.script import DEAR, Script, cluster, on_prem, only, rented, said


def test_a_free_worker_may_live_as_long_as_it_likes():
    assert only(GrantTime, on_prem(1).connect("free-0")) == [GrantTime("stage", "free-0", None)]


def test_only_workers_whose_start_the_budget_covers_are_requested():
    # A start is 30 s: twice the startupTime, and the time to reach the operator.
    script = Script(cluster(builders.pool("cloud", 9, price=DEAR)), builders.stage(9, budget=100))
    assert len(only(RequestWorker, script.plan({"cloud": 9}))) == 3


def test_a_grant_is_renewed_before_it_ends():
    script = rented(1)
    for time in range(100, 5000, 100):
        script.until(time)
        assert script.stage.workers["cloud-0"].grant_end(time) > time + 100


def test_grants_never_add_up_to_more_than_the_budget_and_then_the_workers_go():
    script, released = rented(3, workers=3, budget=500), []
    for time in range(1, 500):
        released += only(ReleaseWorker, script.until(time))
        granted = sum(worker.granted for worker in script.stage.workers.values())
        assert granted + script.stage.uses["cloud"].cost_of_ended <= 500
    assert len(released) == 3
    assert 490 <= script.status.cost <= 500


def test_what_a_worker_did_not_use_of_its_grant_is_given_back():
    script = rented(1, budget=1000)
    script.at(12).gone("cloud-0")
    assert script.stage.committed == pytest.approx(12)


def test_a_budget_lowered_below_what_is_committed_stops_new_grants():
    script = rented(1)
    assert said("BudgetLowered", script.edit(budget=5))
    later = script.until(5000)
    assert not only(GrantTime, later)
    assert only(ReleaseWorker, later)


def test_an_allocation_is_not_passed_by_two_stages_together():
    reactor = cluster(builders.pool("grant", 2, allocation={"coreHours": 0.1}))
    scripts = [Script(reactor, builders.stage(1, name=name)) for name in "ab"]
    for script in scripts:
        script.hire(grant=1)
    for time in range(1, 500):
        for script in scripts:
            for release in only(ReleaseWorker, script.until(time)):
                script.gone(release.worker)
    assert reactor.pools["grant"].workers == 0
    assert 0.09 < reactor.pools["grant"].core_hours_used <= 0.1


def test_an_end_that_nobody_saw_is_charged_to_the_end_of_the_grant():
    script = rented(1)
    granted = script.stage.workers["cloud-0"].granted
    script.at(9000).send(events.WorkerEnded, "cloud-0", None)
    assert script.status.cost == granted


def test_a_plan_from_before_the_deadline_was_taken_away_rents_nothing():
    pool = builders.pool("cloud", 1, price=DEAR)
    script = Script(cluster(pool), builders.stage(1, deadline="1h"))
    script.send(events.StageEdited, builders.stage(1))
    assert not only(RequestWorker, script.plan({"cloud": 1}))
