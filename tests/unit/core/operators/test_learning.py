"""What several operators learn of one pool, and what their prewarming costs."""

import pytest

from stretto.api.pool import Spread
from stretto.api.template import Template
from stretto.core import events
from stretto.core.prewarm.memory import kind_of
from tests.unit.core.operators.site import POOL, Site
from tests.unit.core.script import DEAR


def learn(process, program, startup):
    pool, now = process.pool, process.site.now
    pool.saw_startup(startup)
    pool.saw_life(3600, lost=True)
    pool.saw_runtime(program, Spread(samples=1, median_seconds=5.0, sigma=0.0), now)
    pool.saw_tuning(program, {"cg": 1.0}, now)
    pool.history.waits[0, False].join(program, now, program, 1, 0)
    pool.history.end_wait(program, now + startup, served=True)


def test_each_builds_on_what_the_other_has_learned_and_then_the_writes_end():
    site = Site()
    a, b = site.start("a"), site.start("b")
    for process, program, startup in ((a, "p", 10), (b, "q", 1000), (a, "r", 100)):
        learn(process, program, startup)
        site.wait()

    status = site.status
    assert (status.startup.samples, status.startup.median_seconds) == (3, pytest.approx(100))
    assert (status.losses.workers_lost, status.waits[0].samples) == (3, 3)
    assert [each.program for each in status.runtimes] == [each.key for each in status.tunings]
    assert list(b.pool.runtimes) == ["p", "q", "r"]
    assert site.wait(120) == 0


def test_what_both_learn_at_once_is_kept():
    site = Site()
    a, b = site.start("a"), site.start("b")
    learn(a, "p", 10)
    learn(b, "q", 10)
    site.wait()
    assert {each.program for each in site.status.runtimes} == {"p", "q"}
    assert site.status.losses.workers_lost == 2
    assert site.wait(120) == 0


def test_operators_that_see_the_pool_differently_do_not_answer_each_other():
    site = Site(urgency={"High": {"priorityClassName": "next"}})
    a, _ = site.start("a"), site.start("b")
    a.tell(events.PriorityClassSeen, "next", events.PriorityClass(trouble="It may not look."))
    site.wait()
    assert site.wait(120) == 0


def test_one_operator_tells_of_the_signals_until_it_is_away():
    site = Site(signals={"speed": "speed"})
    a, b = site.start("a"), site.start("b")

    def told():
        for process, value in ((a, 1.0), (b, 2.0)):
            process.tell(events.SignalRead, POOL, "speed", "speed", value)
        site.wait(5)
        return site.status.signals[0].value

    assert {told() for _ in range(10)} == {1.0}
    site.kill("a")
    assert [told() for _ in range(8)][-1] == 2.0


def expecting(cap, **terms):
    """Each operator has an hourly stage on two nodes that is about due."""
    site = Site(8, price=DEAR, startup="4s", prewarm={"maxCostPerDay": cap, "worth": 100}, **terms)
    site.now = 20_000
    kind = kind_of(Template(image="model", command=["model"])).kind
    times = " ".join(
        f"{site.now - 3600 * n - late}:{kind}:9:2" for n, late in ((3, 58), (2, 40), (1, 0))
    )
    habits = [{"namespace": name, "submissions": times} for name in "ab"]
    kinds = [{"kind": f"{name}/{kind}", "image": "model"} for name in "ab"]
    site.manifest["status"] = {"prewarm": {"habits": habits, "kinds": kinds}}
    return site, [site.start(name) for name in "ab"]


def hold(site, processes, seconds):
    """Both decide before either writes. Returns the most placeholders that there were."""
    pods, most = {each.name: {} for each in processes}, 0
    for _ in range(seconds):
        for each in processes:
            each.tell(events.PlaceholdersSeen, POOL, pods[each.name])
        site.wait(1)
        for each in processes:
            pods[each.name] = {n: True for one in each.pool.prewarming.holds for n in one.wanted}
        most = max(most, sum(map(len, pods.values())))
    return most


@pytest.mark.parametrize("terms", [{}, {"allocation": {"coreHours": 9}}])
def test_each_holds_nodes_for_its_own_namespaces_and_the_score_is_of_both(terms):
    site, processes = expecting(cap=1000, **terms)
    assert hold(site, processes, 200) == 4
    score = site.status.prewarm
    assert (score.misses, score.held, len(score.habits)) == (2, [], 2)
    assert (
        score.cost
        == score.cost_last_day
        == pytest.approx(3600 * site.status.core_hours_used, abs=4)
    )
    assert hold(site, processes, 1) == site.wait(9) == 0


def test_the_daily_cap_is_for_all_operators_together():
    site, processes = expecting(cap=1000)
    hold(site, processes, 5)
    cap = site.status.prewarm.cost_last_day * 0.6

    site, processes = expecting(cap)
    assert hold(site, processes, 5) == 2
    hold(site, processes, 200)
    assert 0 < site.status.prewarm.cost <= cap
