"""An exporter's numbers change, and real stages follow, by way of a real Prometheus.

The stages start together, and each test then changes the world of one. They are far too long to
finish, so that their plans do not hang on a second here or there.
"""

import asyncio
import os
import signal
import time

import pytest

from stretto.api import units
from stretto.client import remote
from tests.cluster.controller.user import User, indexes
from tests.cluster.kubectl import Kubectl, condition, eventually
from tests.queries import values

NAMESPACE = "signals"
SLOW = 12
SLOWABLE = f'if [ -e "$SCRATCH/slow" ]; then sleep {SLOW}; else sleep {SLOW // 2}; fi'


def by_pool(status, field):
    return {use["name"]: use[field] for use in status["pools"]}


def trace(user):
    async def read():
        kubeconfig = user.kubectl.cluster.kubeconfig
        async with remote.connect(user.name, kubeconfig, None, NAMESPACE) as connection:
            return (await connection.ledger((await connection.get()).metadata.uid)).trace()

    return asyncio.run(read())


def requests(user, pool):
    """When each worker was asked of the pool."""
    return [worker.requested for worker in trace(user).workers if worker.pool == pool]


def let_succeed(user, pool, more):
    """The status, once this many more members have succeeded on the pool."""
    before = by_pool(user.status(name=user.name), "succeeded").get(pool, 0)
    return user.status(lambda now: by_pool(now, "succeeded")[pool] >= before + more, user.name)


def offer_both_pools(user, **spec):
    """Returns once a member has succeeded on the first pool, with the second one on offer."""
    user.edit(user.name, pools=user.pools, **spec)
    user.status(lambda status: status["observedGeneration"] == 2, user.name)
    let_succeed(user, user.pools[0], 1)


def until_read(user, pool, **fields):
    """The pool, once its first signal has these fields."""
    return user.kubectl.wait(
        "pool", pool, lambda pool: fields.items() <= pool["status"]["signals"][0].items()
    )


@pytest.fixture(scope="module")
def users(cluster, operator, prometheus, exporter, tmp_path_factory):
    """One for each stage, by its name.

    A stage gets its second pool only once it has timed a member. Before that, a first worker that
    seemed overdue on a busy machine would have the second pool tried at once.
    """
    exporter.update(speed=1, price=3600, capacity=5, steady=0.9)
    kubectl, users = Kubectl(cluster, NAMESPACE), {}
    kubectl.run("create", "namespace", NAMESPACE)
    kubectl.wait("serviceaccount", "default", bool)
    eventually(lambda: values(prometheus.url, "speed"), "the first scrape")

    def new(name):
        users[name] = user = User(kubectl, tmp_path_factory.mktemp(name))
        user.name = name
        return user

    user = new("speed")
    user.pool(workers=3, signals={"speed": "speed"})
    user.stage(SLOWABLE, 1500, user.name, deadline="100h")
    # With more than one worker, it could make up for a slowdown later, and renting would wait.
    user.cloud(workers=1)

    user = new("price")
    user.cloud("spot", 2, signals={"price": "price"})
    user.stage("sleep 1", 1500, user.name, deadline="2h")
    user.pool("fixed", 2, price={"perWorkerHour": 7200})

    user = new("capacity")
    user.cloud("scarce", 3, signals={"capacity": "capacity"})
    user.stage("sleep 1", 1500, user.name, deadline="2h")
    user.pool("plenty", 1, price={"perWorkerHour": 7200})

    user = new("outage")
    user.pool("steady", 1, signals={"speed": "steady"})
    user.stage("gate", 4, user.name)

    yield users
    kubectl.run("delete", "namespace", NAMESPACE, "--wait=false")
    pools = {pool for user in users.values() for pool in user.pools}
    kubectl.run("delete", "pools", *pools, "--wait=false")


@pytest.fixture
def take(users):
    """Gives a stage's user, and deletes the stage after the test."""
    taken = []
    yield lambda name: taken.append(users[name]) or users[name]
    for user in taken:
        print(*(f"{each.time:.1f} {each.message}" for each in trace(user).decisions), sep="\n")
        user.kubectl.run("delete", "stage", user.name, "--wait=false")


def test_a_query_that_does_not_parse_shows_prometheuss_words_until_it_is_corrected(users):
    user = users["outage"]
    pool = user.pool("mistyped", signals={"speed": "avg(steady"})

    health = condition(until_read(user, pool, reason="BadQuery"), "SignalsHealthy")
    assert health["status"] == "False"
    assert "1:11: parse error: unclosed left parenthesis" in health["message"]

    user.pool("mistyped", signals={"speed": "avg(steady)"})
    healed = until_read(user, pool, state="Live", value=0.9)
    assert condition(healed, "SignalsHealthy")["status"] == "True"


def test_when_a_price_triples_the_work_moves_to_another_pool(take, exporter):
    user = take("price")
    spot, fixed = user.pools
    let_succeed(user, spot, 2)
    offer_both_pools(user)
    assert requests(user, fixed) == []

    exporter["price"] *= 3

    def moved(status):
        return by_pool(status, "succeeded")[fixed] and not by_pool(status, "workers")[spot]

    left = by_pool(user.status(moved, user.name), "succeeded")[spot]
    later = let_succeed(user, fixed, 2)
    assert (by_pool(later, "succeeded")[spot], by_pool(later, "workers")[spot]) == (left, 0)


def test_when_speed_halves_the_cloud_is_asked_before_a_slow_member_ends(take, exporter):
    user = take("speed")
    _, cloud = user.pools
    status = user.status(lambda status: status["members"]["succeeded"] >= 6, user.name)
    # On-prem has time to spare at its speed, and too little at half of it.
    needed = units.timestamp(status["forecast"]["finishTime"]) - time.time()
    offer_both_pools(user, deadline=units.rfc3339(time.time() + 1.4 * needed))

    halved = time.time()
    (user.scratch / "slow").touch()
    exporter["speed"] = 0.5

    asked = min(eventually(lambda: requests(user, cloud), "a request for a cloud worker"))
    told = min(each.time for each in trace(user).decisions if each.reason == "SignalChanged")
    assert halved < told <= asked < halved + SLOW


def test_when_capacity_falls_to_0_nothing_more_is_asked_of_the_pool(take, exporter):
    user = take("capacity")
    scarce, plenty = user.pools
    let_succeed(user, scarce, 1)
    offer_both_pools(user)
    exporter["capacity"] = 0
    until_read(user, scarce, value=0)
    before = requests(user, scarce)
    assert (len(before), requests(user, plenty)) == (1, [])

    user.edit(user.name, deadline="8m")

    let_succeed(user, plenty, 2)
    assert requests(user, scarce) == before
    exporter["capacity"] = 5
    eventually(lambda: len(requests(user, scarce)) > 1, "the pool to be asked again")


# The last, since it leaves no Prometheus.
def test_when_prometheus_is_killed_the_stage_finishes(take, prometheus):
    user = take("outage")
    user.running(1, user.name)
    until_read(user, user.pools[0], state="Live")

    os.kill(prometheus.pid, signal.SIGKILL)

    pool = until_read(user, user.pools[0], state="Held", value=0.9, reason="Unreachable")
    assert condition(pool, "SignalsHealthy")["status"] == "False"
    user.open_gate()
    assert user.outputs(user.status("Complete", user.name)) == indexes(range(4))
