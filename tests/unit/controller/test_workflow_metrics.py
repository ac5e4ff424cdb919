import itertools
import pickle
from types import SimpleNamespace

import pytest

from stretto.api import units
from stretto.api.workflow import WORKFLOW_UID_LABEL
from stretto.controller.metrics import retention
from stretto.controller.metrics.exporter import Exporter
from stretto.controller.mirror import Mirror
from stretto.core import events
from tests.unit.core.script import cluster
from tests.unit.core.workflow.flows import UID, Flow, cloud, group, loop, step, workflow

VERSIONS = itertools.count(1)


class Operator:
    """The exporter, on a simulated workflow's core and clock."""

    def __init__(self, flow, reactor=None):
        self.reactor = reactor or flow.simulation.reactor
        self.stages, self.workflows = Mirror(None), Mirror(None)
        driver = SimpleNamespace(
            reactor=self.reactor, now=lambda: flow.simulation.now, follows=lambda uid: True
        )
        self.exporter = Exporter(None, driver, self.stages, lambda: True, self.workflows)
        self.resource = see(self.workflows, UID)

    def samples(self, start="stretto_workflow_"):
        found = (sample for family in self.exporter.collect() for sample in family.samples)
        return [sample for sample in found if sample.name.startswith(start)]

    def by(self, label, name):
        name = f"stretto_workflow_{name}"
        return {each.labels[label]: each.value for each in self.samples(name) if each.name == name}


def see(mirror, name, status=None, **metadata):
    metadata |= {"namespace": "team", "name": name, "uid": name}
    metadata["resourceVersion"] = str(next(VERSIONS))
    resource = {"metadata": metadata, "spec": {}} | ({"status": status} if status else {})
    mirror.seen(resource)
    return resource


def rented(times):
    """Each step has workers of its own kind, which are paid for longer than they wait."""
    both = step("forecast", 4), step("analysis", image="other", after=["forecast"])
    resource = workflow(group("cycle", *both, repeat={"times": times}), deadline="1h")
    return Flow(resource, [cloud(4, startup="60s", minimum="10m")], forecast=10, analysis=10)


def with_a_warm_worker():
    flow = rented(4)
    operator = Operator(flow.until(190))
    while not operator.by("state", "workers_by_state").get("warm"):
        assert flow.simulation.step(), "no worker was kept warm"
    return flow, operator


def test_a_running_workflow_shows_as_its_status_does_with_the_workers_between_its_steps():
    flow, operator = with_a_warm_worker()
    status = flow.status

    assert sum(operator.by("state", "workers_by_state").values()) == status.workers
    assert [each.value for each in operator.samples("stretto_pool_workers")] == [status.workers]
    assert operator.by("pool", "cost") == {"cloud": status.cost}
    assert operator.by("step", "step_cost") == {each.name: each.cost for each in status.steps}
    assert operator.by("step", "step_cycle") == {each.name: each.cycle for each in status.steps}
    assert operator.by("workflow", "forecast_cost") == {UID: pytest.approx(status.forecast.cost)}
    assert operator.by("workflow", "deadline_slack_seconds")[UID] > 0


def test_a_scrape_changes_nothing():
    flow, operator = with_a_warm_worker()
    before = pickle.dumps(flow.workflow)
    assert operator.samples("stretto_workflow_condition")
    assert pickle.dumps(flow.workflow) == before


def test_more_cycles_make_no_more_series_and_no_run_shows_as_a_stage():
    few, many = (Operator(Flow(workflow(loop(times))).to_the_end()) for times in (4, 12))
    see(many.stages, "flow-cycle-0-forecast", labels={WORKFLOW_UID_LABEL: UID})

    assert many.by("step", "step_runs_total") == {"cycle.forecast": 12, "cycle.analysis": 12}
    assert len(many.samples()) == len(few.samples())
    assert not many.samples("stretto_stage_")


def test_counts_are_over_all_cycles_and_a_wait_between_steps_is_idle_paid_time():
    flow = rented(4).to_the_end()
    operator = Operator(flow)
    attempts = [each for label in flow.runs for each in flow.attempts(label)]
    ready = [each for each in flow.trace.workers if each.ready is not None]
    idle = sum(w.ended - w.ready for w in ready) - sum(each.end - each.start for each in attempts)

    assert operator.by("outcome", "attempts_total") == {"succeeded": 20}
    assert operator.by("pool", "worker_startup_seconds_sum") == {"cloud": 60 * len(ready)}
    assert idle > 0
    assert operator.by("pool", "idle_paid_seconds_total") == {"cloud": pytest.approx(idle)}


def test_a_restart_loses_no_count():
    flow, operator = with_a_warm_worker()
    now = flow.simulation.now
    reactor = cluster(*flow.pools, time=now)
    reactor.handle(events.WorkflowAdded(now, UID, flow.resource, flow.stored()))

    assert reactor.workflows[UID].tally == flow.workflow.tally
    assert operator.by("outcome", "attempts_total")
    for label, name in (("outcome", "attempts_total"), ("pool", "cost"), ("step", "step_cost")):
        assert Operator(flow, reactor).by(label, name) == operator.by(label, name)


def test_a_finished_workflow_keeps_its_totals_and_counts_until_it_is_deleted():
    flow = rented(2).to_the_end()
    operator, status = Operator(flow), flow.status
    see(operator.workflows, UID, status.manifest())
    operator.reactor.handle(events.StageRemoved(flow.simulation.now, UID))

    assert operator.by("phase", "phase") == {"Succeeded": 1}
    assert operator.by("pool", "cost") == {"cloud": status.cost}
    assert operator.by("step", "step_runs_total") == {"cycle.forecast": 2, "cycle.analysis": 2}
    assert operator.by("outcome", "attempts_total") == {"succeeded": 10}

    operator.workflows.deleted(operator.resource)
    assert not operator.samples()


def test_a_suspended_workflow_has_no_forecast():
    flow, operator = with_a_warm_worker()
    flow.edit(flow.simulation.now + 1, suspend=True)
    assert operator.by("phase", "phase") == {"Suspended": 1}
    assert not operator.samples("stretto_workflow_forecast")


def test_of_finished_workflows_with_many_steps_only_the_newest_few_show():
    operator = Operator(rented(1))
    steps = [{"name": f"step-{number}", "phase": "Succeeded"} for number in range(200)]
    for time in range(20):
        status = {"phase": "Succeeded", "completionTime": units.rfc3339(time), "steps": steps}
        see(operator.workflows, f"old-{time}", status)

    newest = {f"old-{time}" for time in range(20 - retention.STEPS_KEPT // 200, 20)}
    assert operator.by("workflow", "phase").keys() == newest | {UID}
