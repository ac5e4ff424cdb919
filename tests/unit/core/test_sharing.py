import itertools
import math
import random

from stretto.core import events
from stretto.core.instructions import ReleaseWorker, RequestWorker, StartAttempt
from stretto.core.planning.plan import Pace
from stretto.core.sharing import Claim, put_back, share_out
from tests.unit.core import builders
from tests.unit.core.script import Script, on_prem, only


def test_the_earliest_deadline_gets_all_but_a_worker_for_each_other_stage():
    claims = {"late": Claim(900, 0, 10), "soon": Claim(100, 1, 10), "next": Claim(500, 2, 10)}
    assert share_out(10, claims) == {"soon": 8, "next": 1, "late": 1}


def test_what_the_earliest_does_not_want_goes_to_the_next():
    assert share_out(10, {"a": Claim(1, 0, 3), "b": Claim(2, 0, 99)}) == {"a": 3, "b": 7}


def test_the_oldest_stage_is_not_starved_by_any_number_of_urgent_ones():
    urgent = {f"urgent{i}": Claim(10, 1 + i, 4) for i in range(50)}
    assert share_out(2, urgent | {"old": Claim(1e9, 0, 4)})["old"] == 1


def test_shares_fill_the_pool_and_exceed_no_claim():
    draw = random.Random(0).randrange
    for _ in range(200):
        claims = {str(i): Claim(draw(9), draw(9), draw(6)) for i in range(draw(8))}
        shares = share_out(capacity := draw(12), claims)
        assert sum(shares.values()) == min(capacity, sum(c.workers for c in claims.values()))
        assert all(0 <= shares[name] <= claim.workers for name, claim in claims.items())


def contending():
    """An urgent stage wants the one worker that a patient one is using."""
    patient = on_prem(5, deadline="10h")
    urgent = Script(patient.reactor, builders.stage(5, name="urgent", deadline="1h"))
    assert not only(RequestWorker, urgent.plan({"free": 1}))
    return patient, urgent


def test_a_worker_is_handed_over_between_members_and_only_once_it_is_gone():
    patient, urgent = contending()
    assert not only(ReleaseWorker, patient.until(5))
    finished = patient.finish("free-0", 0)
    assert only(ReleaseWorker, finished)
    assert not only(StartAttempt, finished)
    assert not only(RequestWorker, urgent.until(5) + urgent.plan({"free": 1}))
    patient.at(6).gone("free-0")
    assert only(RequestWorker, urgent.until(6))


def test_room_is_offered_when_a_released_worker_is_given_up_for_gone():
    patient, urgent = contending()
    patient.finish("free-0", 0)
    urgent.until(1)
    urgent.plan({"free": 1})
    patient.send(events.WorkerDeleted, "free-0")
    patient.until(100)
    assert only(RequestWorker, urgent.until(100))


def test_a_deleted_stage_leaves_its_room_to_the_next():
    patient, urgent = contending()
    patient.send(events.StageRemoved)
    assert only(RequestWorker, urgent.until(0))
    assert list(urgent.reactor.pools["free"].claims) == ["urgent"]


def test_a_deleted_stage_is_no_longer_in_the_way_of_others_deadlines():
    patient, urgent = contending()
    for script in (patient, urgent):
        script.plan(paces={"free": Pace(10_000, 10_000, math.inf)})
    assert set(patient.reactor.pools["free"].needs) == {"stage", "urgent"}
    urgent.send(events.StageRemoved)
    assert set(patient.reactor.pools["free"].needs) == {"stage"}


def test_lowering_max_workers_lets_only_the_excess_go():
    script = on_prem(9, workers=3)
    script.reactor.handle(events.PoolSeen(0, builders.pool("free", 2)))
    after = [each for i in range(3) for each in script.finish(f"free-{i}", i)]
    assert (len(only(ReleaseWorker, after)), len(only(StartAttempt, after))) == (1, 2)


def test_the_most_urgent_stage_leaves_a_worker_to_another_of_the_same_age():
    claims = {"a": Claim(due=10, created=0, workers=9), "b": Claim(due=10, created=0, workers=1)}
    assert share_out(2, claims) == {"a": 1, "b": 1}


def test_a_higher_level_takes_all_that_it_wants_first():
    claims = {"soon": Claim(1, 0, 9), "high": Claim(99, 5, 3, level=1, namespace="other")}
    assert (share_out(3, claims), share_out(5, claims)["soon"]) == ({"soon": 0, "high": 3}, 2)


def test_once_they_are_measured_only_another_namespace_keeps_a_worker():
    claims = {
        name: Claim(due, 0, 9, namespace=name[0], measured=True)
        for due, name in enumerate(["a1", "a2", "b1", "b2"])
    }
    assert share_out(6, claims) == {"a1": 5, "a2": 0, "b1": 1, "b2": 0}


def test_those_put_back_are_as_few_as_in_the_best_of_all_orders():
    def late(order):
        ends = itertools.accumulate(loads[name][1] for name in order)
        return sum(end > loads[name][0] for name, end in zip(order, ends, strict=True))

    draw = random.Random(0)
    for _ in range(60):
        loads = {name: (draw.uniform(0, 20), draw.uniform(0, 9)) for name in "abcde"}
        last = put_back(loads)
        order = sorted(loads, key=lambda name: (name in last, loads[name]))
        assert late(order) == min(map(late, itertools.permutations(loads)))
