"""Many steps side by side, and few workers."""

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
