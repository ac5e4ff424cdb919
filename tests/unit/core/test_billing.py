import math

import pytest

from stretto.core import events
from stretto.core.billing import Tariff
from tests.unit.core import builders
from tests.unit.core.script import DEAR, Script, cluster, rented


@pytest.mark.parametrize(
    ("increment", "minimum", "held", "billed"),
    [
        (1, 0, 0, 0),
        (1, 0, 10.2, 11),
        (1, 60, 10, 60),
        (3600, 0, 3600, 3600),
        (3600, 0, 3600 + 1e-9, 3600),
        (3600, 0, 3601, 7200),
        (60, 90, 91, 120),
    ],
)
def test_time_is_billed_in_whole_increments_and_no_less_than_the_minimum(
    increment, minimum, held, billed
):
    assert Tariff(DEAR, increment, minimum, 10).cost(held) == billed


@pytest.mark.parametrize(("increment", "minimum"), [(1, 0), (1, 60), (60, 90), (3600, 0)])
@pytest.mark.parametrize("amount", [0.001, 0.01, 0.27, 1, 40])
def test_what_is_affordable_is_the_most_that_the_amount_covers(increment, minimum, amount):
    tariff = Tariff(0.27, increment, minimum, 10)
    seconds = tariff.affordable(amount)
    assert seconds == 0 or tariff.cost(seconds) <= amount + 1e-9
    assert tariff.cost(seconds + 1) > amount


def test_a_pool_without_a_price_is_free_for_ever():
    tariff = Tariff.of(builders.pool("free", 1).spec)
    assert (tariff.cost(1e6), tariff.affordable(0)) == (0, math.inf)


def requested():
    pool = builders.pool("cloud", 1, price=DEAR, startup="10s")
    script = Script(cluster(pool), builders.stage(1, deadline="1h"))
    script.plan({"cloud": 1})
    return script


def test_a_worker_is_billed_from_its_request_to_its_end():
    script = requested()
    script.at(8).connect("cloud-0")
    script.at(50).gone("cloud-0")
    assert script.status.cost == 50


def test_a_request_that_waits_for_the_api_server_is_billed_from_the_pods_creation():
    script = requested()
    script.at(7).send(events.WorkerCreated, "cloud-0", "uid", 6)
    script.at(15).connect("cloud-0")
    script = script.write().restart(30)
    script.send(events.WorkerCreated, "cloud-0", "uid", 5)
    script.at(50).gone("cloud-0")
    assert script.status.cost == 44


def test_a_worker_whose_pod_was_never_created_costs_nothing():
    script = requested()
    script.at(7).send(events.WorkerEnded, "cloud-0", -1)
    assert script.status.cost == 0


def test_a_worker_that_is_released_after_its_end_is_billed_only_to_its_end():
    script = rented(1)
    script.at(30).edit(suspend=True)
    assert script.stage.workers["cloud-0"].released == 30
    script.at(40).send(events.WorkerEnded, "cloud-0", 20)
    assert script.status.cost == 20


@pytest.mark.parametrize(("ran_until", "cost"), [(None, 30), (29, 30), (44, 45)])
def test_time_past_a_grant_is_billed_and_taken_off_the_budget_if_it_is_sure(ran_until, cost):
    script = requested()
    script.at(5).send(events.WorkerPlaced, "cloud-0", 5)
    script.stage.workers["cloud-0"].granted, script.stage.committed = 30, 30
    script.at(60).send(events.WorkerEnded, "cloud-0", 45, "", None, False, ran_until)
    assert (script.status.cost, script.stage.committed) == (cost, cost)


def test_at_most_twice_the_startup_time_of_the_wait_for_a_node_is_billed():
    script = requested()
    script.at(35).connect("cloud-0")
    script.at(50).gone("cloud-0")
    assert script.status.cost == 20 + 15


def test_a_machine_that_never_came_costs_nothing():
    script = requested()
    script.at(35).gone("cloud-0")
    assert script.status.cost == 0


def test_a_new_price_does_not_reach_a_worker_that_is_already_rented():
    script = rented(1)
    script.reactor.handle(events.PoolSeen(5, builders.pool("cloud", 1, price=10 * DEAR)))
    script.at(20).gone("cloud-0")
    assert script.status.cost == 20


def test_a_short_wait_for_a_node_is_billed_though_its_end_is_heard_of_late():
    script = rented(1, workers=0, terms={"maxWorkers": 1})
    script.plan({"cloud": 1})
    script.at(19).edit(suspend=True)
    script.at(21).gone("cloud-0")
    assert script.status.cost == 20
