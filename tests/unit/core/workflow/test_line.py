"""Many steps side by side, and few workers."""

from stretto.simulator.world import WorldSpec
from tests.unit.core import builders
from tests.unit.core.workflow.flows import Flow, cloud, free, step, workflow

NAMES = [f"s{index}" for index in range(12)]


def crowded(seconds, pools, **spec):
    steps = (step(name, 2) for name in NAMES)
    return Flow(workflow(*steps, **spec), pools, **dict.fromkeys(NAMES, seconds))


def test_steps_that_rest_leave_no_worker_idle():
    flow = crowded(10, [free(2)]).until(30)
    assert len(flow.workflow.resting) > 4

    flow.to_the_end()
    attempts = [each for name in NAMES for each in flow.attempts(name)]
    assert len(attempts) == 24
    assert max(each.end for each in attempts) - min(each.start for each in attempts) < 125


def test_steps_far_back_in_the_line_still_rent_to_meet_the_deadline():
    flow = crowded(100, [free(2), cloud()], deadline="10m").to_the_end()
    assert flow.workflow.ending.succeeded
    assert max(each.end for name in NAMES for each in flow.attempts(name)) < 600


def test_steps_that_rest_keep_no_later_stage_from_a_pool_that_they_do_not_want():
    names = [f"s{index}" for index in range(16)]
    resource = workflow(*(step(name, 2) for name in names), deadline="40h")
    flow = Flow(resource, [free(2), cloud(1)], **dict.fromkeys(names, 3000))
    for name, created, deadline in ("early", 0, "1h"), ("late", 3300, "50h"):
        terms = {"pools": ["cloud"], "deadline": deadline, "objective": "Fastest"}
        stage = builders.stage(1, name=name, created=created, cores=1, **terms)
        flow.simulation.add(stage, WorldSpec.model_validate({"memberWork": [3000]}))
    assert flow.until(3310).simulation.reactor.stages["late"].workers
