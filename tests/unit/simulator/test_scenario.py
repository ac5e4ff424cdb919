from tests.unit.simulator import small


def test_a_plan_that_is_asked_for_as_a_worker_gets_its_node_is_made():
    result = small.scenario(pools=[small.pool("onprem", 2)]).run()
    assert result.trace.forecasts[-1].time > 1000


def test_a_stage_that_could_only_wait_goes_on_when_its_pool_is_back():
    world = {"pools": {"onprem": {"outage": [250, 50_000]}}}
    result = small.scenario(pools=[small.pool("onprem", 2)], world=world).run()
    # Each worker had done two members, and has ten more.
    assert result.trace.finished == 50_000 + 10 + 10 * 100
