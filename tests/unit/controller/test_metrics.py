import asyncio
import itertools
import pickle

import pytest

from stretto.api import units
from stretto.controller.client import STAGES
from stretto.controller.metrics import exporter, retention
from stretto.controller.mirror import Mirror
from stretto.core import events
from tests.unit.core.script import CRASH, rented

VERSIONS = itertools.count(1)


class Operator:
    """The exporter, on a scripted core and its clock."""

    def __init__(self, script):
        self.script, self.reactor, self.following = script, script.reactor, True
        self.mirror = Mirror(STAGES)
        self.exporter = exporter.Exporter(None, self, self.mirror, lambda: True, Mirror(None))
        self.resource = self.see(script.uid)

    def now(self):
        return self.script.now

    def follows(self, uid):
        return self.following

    def see(self, name, status=None, uid=None, **metadata):
        metadata |= {"namespace": "team", "name": name, "uid": uid or name}
        metadata["resourceVersion"] = str(next(VERSIONS))
        resource = {"metadata": metadata, "spec": {}} | ({"status": status} if status else {})
        self.mirror.seen(resource)
        return resource

    def finish(self):
        """As a run ends: the last status is written, and then the stage leaves the core."""
        script = self.script
        script.at(1).finish("cloud-0", 0)
        script.at(3).gone("cloud-0")
        self.see(script.uid, script.status.manifest())
        script.send(events.StageRemoved)

    def samples(self, name):
        return [
            sample
            for family in self.exporter.collect()
            for sample in family.samples
            if sample.name.startswith(f"stretto_stage_{name}")
        ]

    def by(self, label, name):
        return {sample.labels[label]: sample.value for sample in self.samples(name)}

    async def tallies_go(self):
        task = asyncio.create_task(self.exporter.run())
        async with asyncio.timeout(10):
            while self.samples("attempts_total"):
                await asyncio.sleep(0)
        task.cancel()


def ended(time):
    return {"phase": "Failed", "completionTime": units.rfc3339(time)}


def test_workers_show_by_what_they_do_and_count_as_started_while_they_live():
    script = rented(9, workers=3)
    script.send(events.WorkerDisconnected, "cloud-0")
    script.at(1).end("cloud-1", 1, failure=CRASH)
    operator = Operator(script)

    states = operator.by("state", "workers_by_state")
    assert (states["unreachable"], states["busy"], states["starting"]) == (1, 2, 0)
    assert sum(states.values()) == script.status.workers
    assert operator.by("pool", "worker_startup_seconds_count") == {"cloud": script.status.workers}
    assert operator.by("reason", "failures_total") == {"ExitCode": 1}
    assert not any("cloud-" in str(sample.labels) for sample in operator.samples(""))


def test_a_pool_is_failing_until_it_gives_a_worker():
    script = rented(9, workers=1, terms={"maxWorkers": 3})
    script.plan({"cloud": 2})
    operator = Operator(script)
    script.at(1).gone("cloud-1")
    assert operator.by("reason", "pool_failing") == {"WorkerFailed": 1}
    script.connect("cloud-2")
    assert not operator.samples("pool_failing")


@pytest.mark.parametrize("asked_again", [True, False])
def test_a_pool_is_failing_only_as_long_as_it_is_tried(asked_again):
    script = rented(9, workers=1, terms={"maxWorkers": 3})
    script.plan({"cloud": 1})
    script.at(1).gone("cloud-1")
    script.at(100).plan({"cloud": 1} if asked_again else {})
    assert bool(Operator(script).samples("pool_failing")) == asked_again


def test_a_scrape_changes_nothing():
    operator = Operator(rented(3, workers=2))
    before = pickle.dumps(operator.reactor.stages)
    assert operator.samples("condition")
    assert pickle.dumps(operator.reactor.stages) == before


def test_a_finished_stage_keeps_its_totals_and_tally_until_it_is_deleted():
    operator = Operator(rented(1))
    operator.finish()

    assert operator.by("phase", "phase") == {"Succeeded": 1}
    assert operator.by("state", "members")["succeeded"] == 1
    assert operator.by("pool", "cost") == {"cloud": 3}
    assert operator.by("outcome", "attempts_total") == {"succeeded": 1}
    assert [sample.value for sample in operator.samples("deadline_slack")] == [36_000 - 1]
    assert not operator.samples("forecast")

    operator.mirror.deleted(operator.resource)
    assert not operator.samples("")


@pytest.mark.parametrize("cause", ["age", "newer stages"])
async def test_a_tally_goes_before_the_totals_do(cause):
    operator = Operator(rented(1))
    operator.finish()
    if cause == "age":
        operator.script.at(3 + retention.TALLY_SECONDS)
    else:
        for number in range(retention.TALLIES_KEPT):
            operator.see(f"newer-{number}", ended(2))
    assert operator.samples("attempts_total")

    await operator.tallies_go()
    assert operator.by("pool", "cost") == {"cloud": 3}


def test_of_thousands_of_finished_stages_only_the_newest_show_beside_those_that_run():
    operator = Operator(rented(1))
    for number in reversed(range(3000)):
        operator.see(f"old-{number}", ended(number))

    newest = {f"old-{number}" for number in range(3000 - retention.FINISHED_KEPT, 3000)}
    assert operator.by("stage", "phase").keys() == newest | {operator.script.uid}


def test_a_stage_that_the_core_does_not_run_shows_as_its_status_says():
    operator = Operator(rented(1))
    stalled = {
        "type": "Stalled",
        "status": "True",
        "reason": "UnreadableLedger",
        "message": "",
        "lastTransitionTime": units.rfc3339(0),
    }
    operator.following = False
    operator.see(operator.script.uid, {"phase": "Running", "conditions": [stalled]})
    operator.see("new")
    operator.see("garbled", {"members": "all"})

    assert operator.by("reason", "condition") == {"UnreadableLedger": 1}
    assert operator.by("stage", "phase").keys() == {operator.script.uid, "new"}


def test_a_name_has_one_set_of_series_and_none_while_its_stage_is_being_deleted():
    operator = Operator(rented(1))
    operator.see(operator.script.uid, uid="successor")
    operator.see("going", deletionTimestamp=units.rfc3339(0))
    assert [sample.labels["phase"] for sample in operator.samples("phase")] == ["Pending"]
