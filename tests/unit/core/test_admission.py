import pytest

from stretto.api.template import Template
from stretto.core import admission, events
from stretto.core.instructions import MakePlan
from tests.unit.core import builders
from tests.unit.core.script import Script, cluster, on_prem, only, said


@pytest.mark.parametrize(
    ("needs", "slots", "cores"),
    [
        ({}, 1, 16),
        ({"cores": 2}, 8, 2),
        ({"cores": 2, "memory": "3Gi"}, 2, 2),
        ({"mpi": {"threadsPerRank": 3}}, 1, 15),
        ({"cores": 17}, 0, 17),
        ({"memory": "9Gi"}, 0, 16),
    ],
)
def test_cores_and_memory_decide_how_many_members_share_a_worker(needs, slots, cores):
    template = Template.model_validate({"image": "model", "command": ["model"], **needs})
    assert admission.fit(template, builders.pool("pool", 1, cpu=16).spec) == (slots, cores, 1)


def test_a_misspelt_pool_fails_the_stage_and_names_the_nearest():
    script = Script(cluster(builders.pool("onprem", 1)), builders.stage(1, pools=["onperm"]))
    assert not only(MakePlan, script.first + script.until(10))
    assert 'Did you mean "onprem"?' in script.condition("Failed").message


def test_a_pool_that_is_seen_a_moment_after_its_stage_is_in_time():
    script = Script(cluster(), builders.stage(1, pools=["free"]))
    script.reactor.handle(events.PoolSeen(2, builders.pool("free", 1)))
    assert only(MakePlan, script.until(10))
    assert script.stage.ending is None


def test_a_member_that_fits_no_worker_is_refused_with_both_sizes():
    script = Script(cluster(builders.pool("free", 1, cpu=4)), builders.stage(1, cores=8))
    script.until(10)
    message = script.condition("Failed").message
    assert "needs 8 cores" in message
    assert "free has 4 cores" in message


def test_a_pool_misspelt_in_mid_run_is_pointed_out_and_the_stage_goes_on():
    script = on_prem(2)
    assert said("UnknownPool", script.edit(pools=["free", "clod"]))
    script.until(60)
    assert script.stage.running == 1
