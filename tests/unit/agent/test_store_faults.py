"""A store that is away, full or throttling, or whose keys change, under a real agent."""

import resource

import pytest

from stretto.dispatch.protocol import AttemptId, Ended, Progress, Published, Start
from tests.unit.agent.test_inputs import project
from tests.unit.store.backends import InBucket

SCRIPT = (
    'echo >> "$HERE/runs"; until [ -e "$HERE/go" ]; do sleep 0.01; done; '
    "echo small > a; head -c 200000 /dev/zero > b"
)
OUTPUTS = {"a": b"small\n", "b": bytes(200_000)}


@pytest.fixture
def bucket(s3_server):
    backend = InBucket(s3_server)
    yield backend
    backend.close()


async def begin(rig, bucket=None, **work):
    """The member has found the store sound, and waits for `trouble_after_its_end`."""
    rig.define(SCRIPT, outputs=("a", "b"), **work)
    variables = bucket and {
        "STRETTO_AGENT_STORE_DIR": "",
        "STRETTO_AGENT_STORE_URL": bucket.location.url,
        "STRETTO_AGENT_STORE_ENDPOINT": bucket.location.endpoint,
        "STRETTO_AGENT_STORE_KEYS_DIR": project(
            rig.directory / "keys", "..2026", bucket.location.keys
        ),
    }
    await rig.join(**variables or {})
    rig.send("w", Start(AttemptId(0, 0)))
    await rig.written("runs")


async def trouble_after_its_end(rig):
    (rig.directory / "go").touch()
    return (await rig.take("w", Progress)).store_trouble


async def succeeds_with_one_run(rig):
    assert (await rig.take("w", Ended)).outcome == "succeeded"
    assert await rig.publish() == Published(0)
    assert (rig.directory / "runs").read_text() == "\n"


async def test_a_volume_that_takes_half_a_file_shows_none_of_it_and_costs_no_second_run(rig):
    await begin(rig)
    # Tests may not mount a small disk. With this the kernel refuses a write half-way, too.
    agent = rig.agents["w"].pid
    _, most = usual = resource.prlimit(agent, resource.RLIMIT_FSIZE)
    resource.prlimit(agent, resource.RLIMIT_FSIZE, (100_000, most))

    assert "File too large" in await trouble_after_its_end(rig)
    assert (await rig.publish()).result == "gone"
    assert list((rig.store / "members").iterdir()) == []

    resource.prlimit(agent, resource.RLIMIT_FSIZE, usual)
    await succeeds_with_one_run(rig)
    assert {path.name: path.read_bytes() for path in rig.store.glob("members/0/*")} == OUTPUTS
    assert list((rig.store / "staged").iterdir()) == []


async def test_a_bucket_that_throttles_for_a_while_costs_no_second_run(rig, bucket):
    await begin(rig, bucket)
    bucket.refusal = 503, "SlowDown"

    assert "throttling" in await trouble_after_its_end(rig)
    assert bucket.under("members") == {}

    bucket.restore()
    await succeeds_with_one_run(rig)
    assert bucket.outputs(0) == OUTPUTS


async def test_keys_that_are_revoked_under_a_member_and_then_replaced_cost_no_second_run(
    rig, bucket
):
    await begin(rig, bucket)
    keys = bucket.location.keys
    project(rig.directory / "keys", "..2027", keys | {"AWS_SECRET_ACCESS_KEY": "revoked"})

    assert "access denied" in await trouble_after_its_end(rig)

    project(rig.directory / "keys", "..2028", keys)
    await succeeds_with_one_run(rig)
    assert bucket.outputs(0) == OUTPUTS


async def test_no_further_member_is_run_for_a_bucket_that_stays_out_of_reach(rig, bucket):
    await begin(rig, bucket, store_patience=0.1)
    revoked = bucket.location.keys | {"AWS_SECRET_ACCESS_KEY": "revoked"}
    project(rig.directory / "keys", "..2027", revoked)
    (rig.directory / "go").touch()

    for ended in (await rig.take("w", Ended), await rig.run(1)):
        assert ended.failure.reason == "StoreError"
        assert "access denied" in ended.failure.message
    assert (rig.directory / "runs").read_text() == "\n"
