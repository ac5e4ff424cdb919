"""How a worker joins, outlives its operator, and leaves."""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from stretto.agent.install import install
from stretto.agent.link import ENDED_PER_FRAME
from stretto.dispatch.protocol import (
    Acknowledge,
    AttemptId,
    Ended,
    Grant,
    Inventory,
    Refused,
    Release,
    Start,
)
from tests.unit.dispatch.loopback import until


async def start_a_long_member(rig, trap="-", **variables):
    rig.define(f'trap {trap} TERM; sleep 100 & echo $! > "$HERE/pid"; wait')
    await rig.join(**variables)
    rig.send("w", Start(AttemptId(0, 0)))
    assert await rig.alive("pid")


def shorten(rig, setting):
    """Have the rig start its agents with one of their long waits cut short."""
    script = rig.directory / "impatient"
    patch = f"import stretto.agent.worker, stretto.dispatch.protocol\nstretto.{setting}\nmain()"
    script.write_text(rig.launcher.read_text().replace("\nmain()", f"\n{patch}"))
    script.chmod(0o755)
    (rig.directory / "lib").symlink_to(rig.launcher.with_name("lib"))
    rig.launcher = script


async def test_work_and_results_outlive_the_operator(rig):
    rig.define(
        "case $STRETTO_MEMBER in 0) sleep 100;; "
        '1) until [ -e "$HERE/go" ]; do sleep 0.01; done; esac',
        slots=3,
    )
    await rig.join()
    rig.send("w", Start(AttemptId(0, 0)), Start(AttemptId(1, 0)))
    finished = range(2, 2 * ENDED_PER_FRAME + 10)
    for member in finished:
        await rig.run(member)
    rig.send("w", Acknowledge((AttemptId(2, 0),)))
    await rig.publish(3)
    await rig.server.close()
    (rig.directory / "go").touch()
    await until(lambda: "Ended member 1 " in rig.log())
    await rig.start()
    inventory = await rig.take("w", Inventory)
    [running] = inventory.running
    assert [ended.attempt.member for ended in inventory.ended] == [*finished[2:], 1]
    assert running.attempt == AttemptId(0, 0)
    assert running.elapsed > inventory.ended[0].ago > inventory.ended[-1].ago > 0


async def test_the_token_is_read_again_at_each_try(rig):
    rig.verdicts["w"] = Refused("not yet", retry=True)
    rig.launch()
    await until(lambda: len(rig.tokens) >= 3)
    (rig.directory / "w.token").write_text("rotated")
    await rig.take("rotated", Inventory)
    assert rig.log().count("not yet") == 1


async def test_a_silent_operator_is_dialled_again(rig):
    shorten(rig, "dispatch.protocol.HEARTBEAT_SECONDS = 0.02")
    callers = []
    async with await asyncio.start_server(lambda _, w: callers.append(w), "127.0.0.1") as mute:
        rig.launch(STRETTO_AGENT_OPERATOR=f"127.0.0.1:{mute.sockets[0].getsockname()[1]}")
        await until(lambda: len(callers) >= 2)
        rig.agents["w"].kill()
        for caller in callers:
            caller.close()
    assert "gone silent" in rig.log()


async def test_a_worker_stays_with_an_unsure_operator_until_a_leader_answers(rig):
    shorten(rig, "agent.link.LOOK_SECONDS = 0.05")
    await start_a_long_member(rig)
    rig.leads, rig.verdicts["w"] = False, Refused("no Lease", retry=True)
    await until(lambda: len(rig.tokens) > 3)
    assert not rig.events

    del rig.verdicts["w"]

    assert len((await rig.take("w", Inventory)).running) == 1
    assert await rig.alive("pid")


async def test_a_final_refusal_ends_the_worker_and_its_members(rig):
    await start_a_long_member(rig)
    rig.verdicts["w"] = Refused("the stage is gone")
    rig.server.drop("w")
    assert await rig.exit_code() == 1
    assert "the stage is gone" in rig.log()
    assert not await rig.alive("pid")


@pytest.mark.parametrize(("order", "outcome"), [(Release(), "cancelled"), (Grant(0.05), "lost")])
async def test_release_or_the_end_of_the_grant_kills_members(rig, order, outcome):
    await start_a_long_member(rig, trap="''")
    rig.send("w", order)
    assert (await rig.take("w", Ended)).outcome == outcome
    assert await rig.exit_code() == 0
    assert not await rig.alive("pid")


@pytest.mark.parametrize("renewal", [100.0, None])
async def test_a_grant_replaces_the_one_before(rig, renewal):
    rig.define(command=("sleep", "0.6"))
    await rig.join()
    rig.send("w", Grant(0.5), Grant(renewal))
    assert (await rig.run()).outcome == "succeeded"


async def test_a_worker_that_never_gets_a_grant_exits(rig):
    await rig.server.close()
    rig.launch(STRETTO_AGENT_FIRST_GRANT="0.2")
    assert await rig.exit_code() == 0
    assert "no grant" in rig.log()


@pytest.mark.parametrize(
    ("trap", "grace"), [("'echo told > \"$HERE/told\"; exit 0'", "30"), ("''", "3")]
)
async def test_sigterm_is_passed_on_and_members_are_lost(rig, trap, grace):
    await start_a_long_member(rig, trap, STRETTO_AGENT_GRACE=grace)
    rig.agents["w"].terminate()
    assert (await rig.take("w", Ended)).outcome == "lost"
    assert await rig.exit_code() == 0
    assert not await rig.alive("pid")
    assert (rig.directory / "told").exists() == ("told" in trap)


async def test_only_an_empty_handed_worker_gives_up_on_the_operator(rig):
    shorten(rig, "agent.worker.ORPHANED_SECONDS = 1.5")
    await rig.run(on="holding")
    await rig.server.close()
    rig.launch("idle")
    assert await rig.exit_code("idle") == 1
    await rig.start()
    assert len((await rig.take("holding", Inventory)).ended) == 1


@pytest.mark.parametrize(
    ("name", "value"), [("OPERATOR", "nowhere"), ("WORK_DIR", ""), ("FIRST_GRANT", "nan")]
)
async def test_a_bad_setting_is_named(rig, name, value):
    rig.launch(**{f"STRETTO_AGENT_{name}": value})
    assert await rig.exit_code() == 1
    assert f"STRETTO_AGENT_{name}" in rig.log()


def test_the_launcher_copes_with_a_space_in_the_interpreters_path(tmp_path, monkeypatch):
    python = tmp_path / "my python"
    python.write_text(f'#!/bin/sh\nexec "{Path(sys.executable)}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    install(tmp_path / "the agent")
    assert b"usage:" in subprocess.check_output([tmp_path / "the agent/agent", "--help"])


async def test_a_worker_that_was_slow_to_start_has_only_half_its_first_grant_left(rig):
    await rig.server.close()
    set_up = rig.directory / "w.work"
    set_up.mkdir()
    os.utime(set_up, (0, time.time() - 60))
    began = time.monotonic()
    rig.launch(STRETTO_AGENT_FIRST_GRANT="8")
    assert await rig.exit_code() == 0
    assert 4 < time.monotonic() - began < 8
