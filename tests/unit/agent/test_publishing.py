import pytest

from stretto.dispatch.protocol import (
    Acknowledge,
    AttemptId,
    Ended,
    Publish,
    Published,
    Release,
    Start,
    Winner,
)
from tests.unit.dispatch.loopback import until


@pytest.fixture(autouse=True)
def members_write_a_file(rig):
    rig.define("mkdir d; echo $STRETTO_ATTEMPT > d/out; touch junk", outputs=("d/*",))


def take_away(rig):
    rig.mount.rename(rig.directory / "away")


def bring_back(rig):
    (rig.directory / "away").rename(rig.mount)


async def test_another_worker_publishes_for_one_that_died(rig):
    await rig.run(3, 1, on="dead")
    rig.agents["dead"].kill()
    assert list((rig.store / "members").iterdir()) == []
    await rig.join()
    for _ in range(2):
        answer = await rig.publish(3, 1, author="dead")
        assert (answer, answer.attempt) == (Published(3), 1)
    assert [str(p.relative_to(rig.store)) for p in sorted(rig.store.glob("members/**/*"))] == [
        *("members/3", "members/3/d", "members/3/d/out")
    ]
    assert (rig.store / "members/3/d/out").read_text() == "1\n"


async def test_the_losing_attempt_is_discarded(rig):
    await rig.run(0, 0)
    await rig.run(0, 1)
    rig.send("w", Publish((Winner(0, 1, "w"),)), Acknowledge((AttemptId(0, 0), AttemptId(0, 1))))
    assert await rig.take("w", Published) == Published(0)
    await until(lambda: not any((rig.store / "staged").iterdir()))
    assert (rig.store / "members/0/d/out").read_text() == "1\n"


async def test_outputs_that_are_not_there_are_reported_gone(rig):
    await rig.join()
    assert (await rig.publish(author="other")).result == "gone"


async def test_with_no_store_outputs_are_checked_and_publishing_succeeds(rig):
    rig.define("[ $STRETTO_MEMBER = 1 ] || touch out", outputs=("out",))
    await rig.join(STRETTO_AGENT_STORE_DIR="")
    assert (await rig.run(0)).outcome == "succeeded"
    assert (await rig.run(1)).failure.reason == "MissingOutput"
    assert await rig.publish() == Published(0)
    assert list(rig.mount.iterdir()) == []


async def test_a_store_that_comes_back_costs_no_second_run(rig):
    rig.define('echo >> "$HERE/runs"; mv "$HERE/store" "$HERE/away"; touch out', outputs=("out",))
    await rig.join()
    rig.send("w", Start(AttemptId(0, 0)))
    await until(lambda: "The store failed" in rig.log())
    bring_back(rig)
    assert (await rig.take("w", Ended)).outcome == "succeeded"
    assert (rig.directory / "runs").read_text() == "\n"


async def test_a_store_that_stays_away_is_named(rig):
    rig.define(store_patience=0.1)
    await rig.run(0)
    take_away(rig)
    failure, published = (await rig.run(1)).failure, await rig.publish(0)
    assert (failure.reason, published.result) == ("StoreError", "error")
    assert str(rig.mount) in failure.message and str(rig.mount) in published.message
    bring_back(rig)
    assert await rig.publish(0) == Published(0)


async def test_a_newer_store_is_refused_before_the_member_runs(rig):
    rig.store.mkdir(parents=True)
    (rig.store / "format.json").write_text('{"format": 99}')
    rig.define('touch "$HERE/ran"')
    assert "format 99" in (await rig.run()).failure.message
    assert not (rig.directory / "ran").exists()


async def test_release_waits_for_publishing(rig):
    await rig.run()
    take_away(rig)
    rig.send("w", Publish((Winner(0, 0, "w"),)), Release())
    await until(lambda: "The store failed" in rig.log() and "Leaving" in rig.log())
    bring_back(rig)
    assert await rig.take("w", Published) == Published(0)
    assert await rig.exit_code() == 0
