import pytest

from stretto.core import events
from stretto.core.instructions import GrantTime, ReleaseWorker, RequestWorker
from tests.unit.core import builders
from tests.unit.core.script import DEAR, only
from tests.unit.core.signalled import cloud, fail, hired, read, signals


def test_a_changing_price_is_billed_as_it_changes_and_through_a_restart():
    script = hired(cloud(1, "price"))
    read(script, 10, "price", 3 * DEAR)
    read(script, 20, "price", DEAR / 2)
    assert script.at(30).status.cost == 10 + 30 + 5
    again = script.write().restart(30)
    again.connect("cloud-0")
    again.until(40)
    assert again.status.cost == 50
    assert again.stage.committed == pytest.approx(script.stage.committed)


def test_an_increment_costs_the_price_at_which_it_began():
    script = hired(cloud(1, "price", increment="1h"))
    read(script, 10, "price", 2 * DEAR)
    assert script.at(3000).status.cost == 3600
    script.until(3601)
    assert script.status.cost == 3 * 3600


def test_an_end_that_is_learned_of_late_is_billed_at_the_prices_of_its_time():
    script = hired(cloud(1, "price"))
    read(script, 10, "price", 2 * DEAR)
    read(script, 200, "price", 9 * DEAR)
    script.send(events.WorkerEnded, "cloud-0", 20)
    assert script.status.cost == 10 + 20


def test_without_the_signal_a_worker_has_the_price_that_was_declared_at_its_request():
    script = hired(cloud(1, "price"))
    read(script, 10, "price", 2 * DEAR)
    dearer = builders.pool("cloud", 1, price=5 * DEAR, signals=signals("price"))
    script.reactor.handle(events.PoolSeen(10, dearer))
    fail(script, 300, "price")
    fail(script, 410, "price")
    assert script.at(420).status.cost == 10 + 800 + 10


def test_a_new_worker_is_reserved_for_at_the_price_that_is_read():
    script = hired(cloud(2, "price"), workers=0, budget=100)
    read(script, 1, "price", 4 * DEAR)
    assert not only(RequestWorker, script.plan({"cloud": 1}))
    assert only(RequestWorker, read(script, 2, "price", 3 * DEAR) + script.plan({"cloud": 1}))


def test_a_rise_that_the_budget_cannot_cover_shortens_the_grant():
    script = hired(cloud(1, "price"), budget=1000)
    assert only(GrantTime, script.until(30))[-1].until > 200
    told = only(GrantTime, read(script, 30, "price", 20 * DEAR))[-1]
    assert 30 < told.until < 30 + 970 / 20
    assert only(ReleaseWorker, script.until(100))
    script.at(5000).send(events.WorkerEnded, "cloud-0", None)
    assert 950 < script.stage.cost(5000) <= 1000


def test_the_moment_that_a_worker_takes_to_stop_after_a_rise_does_not_pass_the_budget():
    script = hired(cloud(1, "price"), budget=1000)
    assert only(ReleaseWorker, read(script, 30, "price", 1e5 * DEAR))
    script.at(32).send(events.WorkerEnded, "cloud-0", 32, "", None, False, 32)
    assert script.status.cost == 30


def test_a_rise_leaves_money_for_the_work_to_move_with():
    script = hired(cloud(4, "price"), workers=4, budget=4000)
    read(script, 10, "price", 5 * DEAR)
    assert script.stage.committed < 3000


def test_a_worker_that_is_not_up_yet_is_dropped_if_its_start_is_no_longer_covered():
    script = hired(cloud(1, "price"), workers=0, budget=100)
    script.plan({"cloud": 1})
    assert only(ReleaseWorker, read(script, 2, "price", 50 * DEAR))
    assert script.at(15).stage.cost(15) <= 100


def test_a_worker_that_was_free_stays_free_when_its_pool_gets_a_price():
    script = hired(builders.pool("cloud", 1))
    script.reactor.handle(events.PoolSeen(1, cloud(1, "price")))
    read(script, 2, "price", DEAR)
    assert script.at(50).status.cost == 0


def test_a_price_signal_needs_a_declared_price():
    with pytest.raises(ValueError, match="above 0, to fall back on"):
        builders.pool("cloud", 1, signals=signals("price"))
