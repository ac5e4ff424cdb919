from stretto.api import units
from stretto.core import events
from stretto.core.planning.plan import Note, Outlook
from tests.unit.core import builders
from tests.unit.core.script import CRASH, DEAR, Script, cluster, on_prem, rented, said


def chance(probability):
    return Outlook(finish=900, bound=1100, probability=probability, cost=2.5)


def test_the_status_counts_members_workers_and_cost_by_pool():
    script = rented(5, workers=2, retries=0)
    script.finish("cloud-0", 0)
    script.end("cloud-1", 1, 0, CRASH)
    status = script.at(7).status
    counts = {"total": 5, "waiting": 1, "running": 2, "succeeded": 1, "failed": 1}
    assert status.members.manifest() == counts
    assert [(p.name, p.workers, p.succeeded, p.cost) for p in status.pools] == [("cloud", 2, 1, 14)]


def test_the_status_shows_only_the_first_failures():
    script = on_prem(50, retries=0)
    after = [each for member in range(50) for each in script.end("free-0", member, 0, CRASH)]
    assert [failure.member for failure in script.status.failures] == list(range(10))
    assert len(said("MemberFailed", after)) == 3


def test_the_forecast_is_in_the_status_from_the_first_estimate_on():
    script = on_prem(9, deadline="1000s")
    assert script.status.forecast is None
    script.plan(outlook=chance(0.99))
    forecast = script.status.forecast
    assert (forecast.finish_time, forecast.deadline_probability) == (units.rfc3339(900), 0.99)
    assert script.condition("DeadlineAtRisk").status == "False"


def test_a_forecast_that_hovers_about_the_confidence_warns_once():
    script = on_prem(9, deadline="1000s")
    after = [each for p in (0.9, 0.96, 0.9) for each in script.plan(outlook=chance(p))]
    assert len(said("DeadlineAtRisk", after)) == 1
    assert "90%" in script.condition("DeadlineAtRisk").message


def test_a_condition_keeps_its_transition_time_until_it_flips():
    script, times = on_prem(9, deadline="1000s"), []
    for time, probability in ((10, 0.5), (20, 0.6), (30, 0.99)):
        script.at(time).plan(outlook=chance(probability))
        times.append(script.condition("DeadlineAtRisk").last_transition_time)
    assert times == [units.rfc3339(time) for time in (10, 10, 30)]


def test_a_deadline_in_the_past_is_said_at_once_and_nothing_is_rented_for_it():
    resource = builders.stage(1, created=500, deadline=units.rfc3339(100))
    script = Script(cluster(builders.pool("cloud", 1, price=DEAR)), resource)
    assert "already past" in said("DeadlineAtRisk", script.first)[0]
    assert script.snapshot.budget_left == 0


def test_a_stage_that_may_not_spend_says_why_it_waits():
    script = Script(cluster(builders.pool("cloud", 1, price=DEAR)), builders.stage(1))
    assert "never spends unasked" in script.condition("Stalled").message


def test_an_exhausted_budget_is_a_condition_until_a_plan_finds_money():
    script = Script(cluster(builders.pool("cloud", 1, price=DEAR)), builders.stage(1, budget=1))
    assert said("BudgetExhausted", script.plan(obstacle=Note("BudgetExhausted", "Raise it.")))
    assert script.condition("BudgetExhausted").status == "True"
    script.at(9).edit(budget=100)
    script.plan({"cloud": 1})
    assert script.condition("BudgetExhausted").status == "False"


def test_a_stage_with_only_outputs_left_to_publish_and_no_pool_says_so():
    script = on_prem(1)
    script.end("free-0", 0)
    script.reactor.handle(events.PoolRemoved(0, "free"))
    script.gone("free-0")
    assert script.condition("Stalled").reason == "NoUsablePool"
