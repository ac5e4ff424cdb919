from stretto.core import events
from stretto.core.instructions import ReleaseWorker
from tests.unit.core import builders
from tests.unit.core.script import DEAR, Script, cluster, only, said


def gated():
    pool = builders.pool("cloud", 1, price=DEAR, localQueueName="research")
    script = Script(cluster(pool), builders.stage(1, deadline="10h"))
    script.plan({"cloud": 1})
    script.send(events.WorkerCreated, "cloud-0", "uid", 0.0, True)
    return script


def test_the_wait_is_not_billed_and_not_given_up_but_is_learned():
    script = gated()
    waited = script.until(5000)
    assert not only(ReleaseWorker, waited)
    assert "Kueue has not admitted" in said("AwaitingAdmission", waited)[0]
    assert script.status.cost == 0

    script.send(events.WorkerAdmitted, "cloud-0")
    assert not only(ReleaseWorker, script.until(5004))
    script.connect("cloud-0")
    assert script.at(5010).status.cost == 10
    assert script.reactor.pools["cloud"].startup.median_seconds == 5004


def test_a_pod_that_is_never_admitted_costs_nothing():
    script = gated()
    script.at(5).edit(suspend=True)
    script.gone("cloud-0")
    assert script.status.cost == 0


def test_an_admission_is_remembered_through_a_restart():
    script = gated()
    script.at(100).send(events.WorkerAdmitted, "cloud-0")
    later = script.write().restart(103)
    later.send(events.WorkerCreated, "cloud-0", "uid", 0.0, False)
    assert later.at(105).status.cost == 5
