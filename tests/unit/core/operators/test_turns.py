"""Who gets a pool's room, and when."""

import pytest

from stretto.core import events, pacing
from stretto.core.instructions import RequestWorker
from stretto.core.operators import peers
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import WorldSpec
from tests.unit.core import builders
from tests.unit.core.operators.site import POOL, Site
from tests.unit.core.script import only

SILENCE = int(peers.SILENCE) + 1


def reserved(site):
    return {name: entry.reserved for name, entry in site.status.operators.items()}


def requests(site, script):
    return only(RequestWorker, script.at(site.now).send(events.Tick))


def busy(site, workers, **spec):
    """The operator a has so many workers, and b is idle."""
    a, b = site.start("a"), site.start("b")
    site.wait()
    script = a.want(workers, **spec)
    site.wait()
    for request in requests(site, script):
        a.pods.add(request.worker)
        script.send(events.WorkerCreated, request.worker, request.worker)
        script.connect(request.worker)
    site.wait()
    assert site.status.workers == workers
    return a, b, script


@pytest.mark.parametrize("namespaces", ["*", "a"])
def test_an_operator_that_is_alone_asks_for_workers_without_a_write(namespaces):
    site = Site(4, allocation={"coreHours": 9})
    script = site.start("a", namespaces).stage()
    assert len(only(RequestWorker, script.plan({POOL: 4}))) == 4


def test_an_operator_that_serves_all_namespaces_leaves_no_entry():
    site = Site()
    site.start("a", "*").want(2)
    site.wait()
    assert (site.status.workers, site.status.operators, site.status.conditions) == (2, None, [])


def test_beside_another_it_asks_only_once_its_reservation_has_landed():
    site = Site(4)
    a, _ = site.start("a"), site.start("b")
    site.wait()
    script = a.want(4)
    write = a.prepare()
    assert not requests(site, script)

    site.write(*write)
    a.look()
    assert script.stage.wake_at <= site.now
    assert len(requests(site, script)) == 4


def test_room_is_given_back_when_the_pods_are_gone_and_not_when_their_stage_is():
    site = Site(4)
    a, b, script = busy(site, 4)
    b.want(4)
    script.send(events.StageRemoved)
    site.wait()
    assert reserved(site) == {"a": 4, "b": 0}

    a.pods.pop()
    site.wait()
    assert reserved(site) == {"a": 3, "b": 1}


def test_a_dead_operator_keeps_what_it_had_reserved_but_not_what_it_only_wanted():
    site = Site(6)
    a, b, _ = busy(site, 2, deadline="1h")
    a.want(4, name="more", deadline="1h")
    wish, version = a.prepare()
    wish["operators"]["a"]["reserved"] = 2
    site.write(wish, version)
    site.kill("a")
    b.want(6, deadline="9h")
    site.wait()
    assert reserved(site) == {"a": 2, "b": 1}

    site.wait(SILENCE)
    assert reserved(site) == {"a": 2, "b": 4}
    assert site.condition().reason == "OperatorAway"
    assert """-p '{"status": {"operators": {"a": {"gone": true}}}}'""" in site.condition().message


def test_one_that_is_marked_gone_leaves_its_room_and_is_charged_its_grants():
    site = Site(4, allocation={"coreHours": 100})
    a, b, _ = busy(site, 4)
    granted = a.pool.core_hours_reserved
    site.kill("a")
    b.want(4)
    site.wait(SILENCE)
    assert b.pool.core_hours_left == 0

    site.mark_gone("a")
    site.wait()
    assert reserved(site) == {"b": 4}
    assert site.status.core_hours_used == pytest.approx(granted) != 0
    assert b.pool.core_hours_left == pytest.approx(100 - granted)
    assert not site.status.conditions


def test_one_that_is_marked_gone_by_mistake_keeps_its_room():
    site = Site(4)
    _, b, _ = busy(site, 4)
    b.want(4)
    site.mark_gone("a")
    b.turn()
    site.wait(SILENCE)
    assert reserved(site) == {"a": 4, "b": 0}
    assert not site.status.operators["a"].gone


def test_one_that_stops_keeps_room_for_its_workers_only():
    site = Site(6)
    site.start("a").want(2)
    site.stop("a")
    site.start("b").want(6)
    site.wait(5)
    assert reserved(site) == {"a": 2, "b": 4}


def run(site, *stages):
    """With the real planner. Returns each operator's workers at each second, and its stage."""
    worlds = {}
    for name, members, spec in stages:
        world = worlds[name] = Simulation([], {})
        site.start(name, reactor=world.reactor)
        stage = builders.stage(members, **spec)
        metadata = stage.metadata.model_copy(update={"namespace": name})
        world.add(
            stage.model_copy(update={"metadata": metadata}), WorldSpec(member_work=[20.0] * members)
        )
    held = []
    while not all(w.reactor.stages and w.reactor.stages["stage"].done for w in worlds.values()):
        assert site.now < 1000
        site.wait(1)
        for world in worlds.values():
            world.schedule(events.PodsSeen(site.now, POOL, frozenset()))
            world.run(site.now)
        held.append(tuple(world.reactor.pools[POOL].workers for world in worlds.values()))
    return held, [world.reactor.stages["stage"] for world in worlds.values()]


@pytest.mark.parametrize("terms", [{}, {"allocation": {"coreHours": 1}}])
def test_an_earlier_deadline_gets_the_workers_as_members_end_and_they_come_back_after(terms):
    held, (patient, hurried) = run(
        Site(6, **terms),
        ("a", 60, {"objective": "Fastest"}),
        ("b", 20, {"created": 50, "deadline": "140s"}),
    )

    assert max(map(sum, held)) == 6
    assert (held[45], held[100], held[200]) == ((6, 0), (1, 5), (6, 0))
    assert hurried.ending.succeeded and hurried.ending.time <= hurried.deadline
    assert {each.outcome for each in patient.journal.tail if hasattr(each, "outcome")} == {
        "succeeded"
    }


def test_a_pool_of_one_worker_passes_from_one_operator_to_the_next():
    held, stages = run(Site(1), ("a", 3, {}), ("b", 3, {"created": 5}))
    assert max(map(sum, held)) == 1
    assert all(stage.ending.succeeded for stage in stages)


@pytest.mark.parametrize(("names", "hours"), [("ab", 1.5), ("abc", 2.5)])
def test_an_allocation_that_is_too_small_to_divide_passes_from_one_to_the_next(names, hours):
    site = Site(4, price=1, minimum="1h", allocation={"coreHours": hours})
    spec = {"created": 5, "deadline": "2h", "objective": "Fastest"}
    held, stages = run(site, *((name, 3, spec) for name in names))
    assert max(map(sum, held)) <= hours
    assert all(stage.ending.succeeded for stage in stages)


def test_a_long_line_of_stages_moves_up_when_another_operator_leaves_room():
    site, world = Site(2), Simulation([], {})
    holder = site.start("a").want(2, deadline="1m")
    site.start("b", reactor=world.reactor)
    site.wait()
    for number in range(pacing.FEW_STAGES + 2):
        world.add(builders.stage(1, name=f"s{number}", created=2), WorldSpec(member_work=[1.0]))

    def wait(seconds):
        for _ in range(seconds):
            site.wait(1)
            world.schedule(events.PodsSeen(site.now, POOL, frozenset()))
            world.run(site.now)

    wait(5)
    assert not world.reactor.pools[POOL].workers
    holder.at(site.now).send(events.StageRemoved)
    wait(100)
    assert all(stage.done for stage in world.reactor.stages.values())
