import random

import pytest

from stretto.core import events
from stretto.core.events import PriorityClass
from tests.unit.core import builders
from tests.unit.core.crowd import OPEN, Crowd
from tests.unit.core.script import Script, cluster, said


def nodes(count):
    return {"capacityChanges": [{"at": 0, "workers": count}]}


def shared(workers=4, urgency=OPEN, **truths):
    return Crowd(builders.pool("free", workers, urgency=urgency), **truths)


def test_a_critical_stage_takes_a_full_pool_and_its_victims_lose_nothing():
    crowd = shared().add("sweep", [3000] * 4, saves=True, retries=0)
    crowd.add("storm", [100] * 4, at=500, urgency="Critical", deadline="5m").run()

    assert max(each.start for each in crowd.attempts("storm")) < 512
    assert crowd.in_time("storm")
    assert len(crowd.attempts("sweep", "cancelled")) == 4
    assert crowd.ended("sweep") < 3000 + 150
    assert "Runs at Critical" in crowd.said("storm", "UrgencyRaised")[0]
    assert "4 workers on free" in crowd.said("storm", "Preempting")[0]
    assert "namespace default" in crowd.said("sweep", "Preempted")[0]


def test_the_victim_is_the_one_that_loses_least():
    crowd = shared(3).add("old", [3000]).add("saving", [3000], saves=True, checkpointInterval="10s")
    crowd.add("young", [3000], at=300)
    crowd.add("storm", [100], at=500, urgency="Critical", deadline="5m").run()
    lost = {name: len(crowd.attempts(name, "cancelled")) for name in ("old", "saving", "young")}
    assert lost == {"old": 0, "saving": 1, "young": 0}

    crowd = shared(2).add("old", [3000]).add("young", [3000], at=300)
    crowd.add("storm", [100], at=500, urgency="Critical", deadline="5m").run()
    assert (crowd.attempts("old", "cancelled"), len(crowd.attempts("young"))) == ([], 2)


def test_a_stage_that_knows_its_runtime_preempts_no_more_than_it_needs():
    storm = {"template": {"image": "storm", "command": ["storm"]}}
    crowd = shared(16).add("before", [100] * 32, **storm).add("sweep", [9000] * 16, at=400)
    crowd.add("storm", [100] * 16, at=1000, urgency="Critical", deadline="10m", **storm).run()
    assert crowd.in_time("storm")
    assert 3 <= len(crowd.attempts("sweep", "cancelled")) <= 8


def test_a_high_stage_overtakes_those_that_wait_and_kills_nothing():
    crowd = shared(2).add("sweep", [100] * 20, deadline="20m")
    crowd.add("waiting", [100] * 4, at=20, deadline="10m", namespace="other")
    crowd.add("high", [100] * 4, at=30, urgency="High").run()

    assert crowd.ended("high") < 340
    assert crowd.ended("high") < crowd.began("waiting")
    assert not crowd.attempts("sweep", "cancelled")


def test_a_high_stage_gets_whichever_worker_comes_free_first():
    crowd = shared(2).add("short", [100] * 9, deadline="1h", maxRunning=1).add("long", [5000])
    crowd.add("high", [10], at=50, urgency="High").run()
    assert crowd.began("high") < 125


@pytest.mark.parametrize(
    ("deadline", "level"), [("9h", "Normal"), ("15m", "High"), ("3m", "Critical")]
)
def test_a_stage_uses_the_lowest_level_that_meets_its_deadline(deadline, level):
    storm = {"template": {"image": "storm", "command": ["storm"]}}
    crowd = shared(2).add("before", [20] * 24, **storm)
    crowd.add("short", [300] * 30, at=300, namespace="other").add("long", [1500] * 5, at=300)
    at = 2380 if level == "High" else 2200
    crowd.add("storm", [20] * 4, at=at, urgency="Critical", deadline=deadline, **storm).run(at + 5)

    assert crowd.status("storm").urgency == level
    assert crowd.run(at + 2500).in_time("storm")
    preempted = crowd.attempts("short", "cancelled") + crowd.attempts("long", "cancelled")
    assert bool(preempted) == (level == "Critical")


def test_it_waits_behind_an_earlier_deadline_if_it_has_the_time():
    crowd = shared(1).add("sweep", [100] * 5, deadline="20m")
    crowd.add("storm", [50], at=30, urgency="Critical", deadline="3h").run()
    assert not crowd.said("storm", "UrgencyRaised")


def test_with_room_to_spare_no_urgency_is_used_even_for_a_hopeless_deadline():
    crowd = shared().add("storm", [100] * 4, urgency="Critical", deadline="30s").run()
    assert not crowd.said("storm", "UrgencyRaised")


def test_it_rents_rather_than_preempts():
    pools = builders.pool("free", 2, urgency=OPEN), builders.pool("cloud", 8, price=1)
    crowd = Crowd(*pools).add("sweep", [3000] * 2)
    crowd.add("storm", [60] * 8, at=500, urgency="Critical", deadline="10m").run()
    assert crowd.in_time("storm")
    assert not crowd.attempts("sweep", "cancelled")


def test_critical_stages_do_not_preempt_each_other():
    crowd = shared(1).add("first", [500], urgency="Critical")
    crowd.add("second", [50], at=100, urgency="Critical", deadline="2m").run()
    assert not crowd.attempts("first", "cancelled")


@pytest.mark.parametrize(("urgency", "began_by"), [("High", 225), ("Critical", 150)])
def test_where_nodes_run_out_before_max_workers_one_is_left_to_it(urgency, began_by):
    crowd = shared(9, free=nodes(2)).add("sweep", [200] * 20)
    crowd.add("storm", [10], at=100, urgency=urgency, deadline="1m").run()
    assert crowd.began("storm") < began_by
    assert len(crowd.attempts("sweep", "cancelled")) == (urgency == "Critical")


def test_a_capacity_signal_does_not_hide_the_nodes_of_lower_stages():
    pool = builders.pool("free", 9, urgency=OPEN, signals={"capacity": "capacity"})
    crowd = Crowd(pool, free=nodes(2)).add("sweep", [2000] * 2)
    assert (
        crowd.add("storm", [10], at=500, urgency="Critical", deadline="5m").run().in_time("storm")
    )


def test_one_that_could_take_its_worker_back_is_left_alone():
    crowd = shared(1).add("first", [500], urgency="Critical", deadline="12m")
    crowd.add("second", [300], at=400, urgency="Critical", deadline="8m").run()
    assert crowd.in_time("first")
    assert crowd.in_time("second")


def waiting_for_a_node(gated):
    """A Critical stage's pod is on its way, beside a sweep whose four workers have nodes."""
    reactor = cluster(builders.pool("cloud", 9, price=1, urgency=OPEN))
    sweep = Script(reactor, builders.stage(4, name="sweep", budget=99))
    sweep.hire(cloud=4)
    storm = Script(reactor, builders.stage(1, name="storm", urgency="Critical", budget=99))
    storm.plan({"cloud": 1}, level=2)
    storm.send(events.WorkerCreated, "cloud-0", "uid", 0.0, gated)
    return storm


def test_a_pod_that_fits_no_node_gets_one_victim_and_no_more():
    storm, told = waiting_for_a_node(gated=False), []
    for time in range(100, 5000, 100):
        told += storm.until(time) + storm.plan({"cloud": 1 - len(storm.stage.workers)}, level=2)
        for name in [w.name for w in storm.stage.workers.values() if w.released]:
            storm.gone(name)
    assert len(said("Preempting", told)) == 1 < storm.stage.workers_requested


def test_a_wait_for_admission_is_no_reason_to_preempt():
    storm = waiting_for_a_node(gated=True)
    told = storm.until(300) + storm.send(events.WorkerAdmitted, "cloud-0") + storm.until(310)
    assert not said("Preempting", told)
    assert storm.write().restart(311).stage.workers["cloud-0"].level == 2


def test_a_namespace_that_may_not_runs_at_the_level_that_it_may():
    only = {"High": {}, "Critical": {"namespaceSelector": {"matchLabels": {"team": "storm"}}}}
    crowd = shared(1, only).add("sweep", [300] * 3)
    crowd.add("other", [10], at=100, urgency="Critical").run(200)

    granted = crowd.condition("other", "UrgencyGranted")
    assert (granted.status, granted.reason) == ("False", "UrgencyNotAllowed")
    assert "at High at most" in granted.message
    assert crowd.status("other").urgency == "High"

    crowd.add("storm", [10], at=210, urgency="Critical", labels={"team": "storm"}).run()
    assert crowd.condition("storm", "UrgencyGranted").status == "True"
    assert crowd.began("storm") < 225


def test_a_missing_priority_class_withholds_its_level_until_it_is_made():
    crowd = shared(1, {"Critical": {"priorityClassName": "preempt"}}).add("sweep", [3000])
    crowd.simulation.schedule(events.PriorityClassSeen(1, "preempt", PriorityClass(trouble="No.")))
    crowd.add("storm", [10], at=100, urgency="Critical").run(200)
    assert crowd.condition("storm", "UrgencyGranted").reason == "PriorityClassNotFound"
    assert crowd.status("storm").urgency == "Normal"

    crowd.simulation.schedule(events.PriorityClassSeen(300, "preempt", PriorityClass(9, True)))
    assert 300 < crowd.run().began("storm") < 315


def test_one_that_cannot_be_in_time_does_not_make_the_others_late():
    crowd = shared().add("large", [100] * 80, deadline="25m")
    for name in "abc":
        crowd.add(name, [100] * 12, deadline="30m")
    crowd.run()
    assert [crowd.in_time(name) for name in ("large", *"abc")] == [False, True, True, True]
    assert crowd.said("large", "PutBack")


def test_a_namespace_is_not_starved_by_anothers_earlier_deadlines():
    crowd = shared()
    for number in range(3):
        crowd.add(f"flood{number}", [100] * 20, deadline="1h")
    crowd.add("lone", [100] * 5, at=50, deadline="9h", namespace="other").run()
    assert crowd.ended("lone") < 800 < crowd.ended("flood1")


@pytest.mark.parametrize("seed", range(12))
def test_any_crowd_finishes_within_the_pool_and_with_no_retry_used(seed):
    draw = random.Random(seed)
    size = draw.randint(1, 6)
    truths = {"free": nodes(draw.randint(1, size))} if draw.random() < 0.3 else {}
    crowd, names = shared(size, **truths), [f"s{number}" for number in range(5)]
    for name in names:
        crowd.add(
            name,
            [draw.uniform(20, 300) for _ in range(draw.randint(1, 8))],
            at=draw.randrange(600),
            namespace=draw.choice("ab"),
            saves=draw.random() < 0.5,
            urgency=draw.choice(["Normal", "High", "Critical"]),
            deadline=draw.choice([None, "5m", "20m", "3h"]),
            retries=0,
        )
    for _ in range(6000):
        if not crowd.simulation.step():
            break
        assert crowd.simulation.reactor.pools["free"].workers <= size
    assert all(map(crowd.ended, names))
    assert not crowd.simulation.reactor.pools["free"].wants
    assert all(len(crowd.attempts(name, "cancelled")) <= 4 * size for name in names)
