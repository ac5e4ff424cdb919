"""Run by `test_spanning.py`, in a network of their own. The lead is `w`."""

import asyncio
import json
import os
import signal
from dataclasses import replace

import pytest

from stretto.dispatch.protocol import (
    AttemptId,
    Cancel,
    Door,
    Ended,
    Inventory,
    Mate,
    Progress,
    Start,
)
from stretto.local import reservoir
from tests import network
from tests.unit.agent.gang.pods import Pods
from tests.unit.dispatch.loopback import until

long = pytest.mark.long
both = pytest.mark.parametrize("mpi", ["mpich", "openmpi"])
both_long = pytest.mark.parametrize("mpi", ["mpich", pytest.param("openmpi", marks=long)])

GATHER = """
import json, os, socket
from mpi4py import MPI
seen = MPI.COMM_WORLD.gather(
    [socket.gethostname(), open("made").read(), os.environ["CUDA_VISIBLE_DEVICES"]]
)
if seen:
    json.dump({"seen": seen}, open(os.environ["STRETTO_SUMMARY"], "w"))
"""
WAIT = 'echo > "$HERE/up-$STRETTO_MEMBER-$RANK"; until [ -e "$HERE/go" ]; do sleep 0.05; done'


@pytest.fixture
def mpi():
    return "mpich"


@pytest.fixture
async def pods(rig, mpi):
    network.require_own()
    pods = Pods(rig, mpi)
    await pods.listen()
    yield pods
    pods.end()


async def up(rig, member=0):
    for rank in range(2):
        await rig.written(f"up-{member}-{rank}")


async def running(pods, script=WAIT, **variables):
    pods.define(script)
    await pods.join("w", "m", **variables)
    pods.start("w", "m")
    await up(pods.rig)


@both
async def test_ranks_are_spread_evenly_and_find_what_setup_made(rig, pods):
    pods.define(
        'exec python -m mpi4py -c "$GATHER"',
        ranks=4,
        env={"GATHER": GATHER},
        setup=(("sh", "-c", "printf $(hostname) > real; ln -s real made"),),
        worker_resources={"nvidia.com/gpu": 2},
        member_resources={"nvidia.com/gpu": 3},
    )
    for name in "wmn":
        await pods.join(name, CUDA_VISIBLE_DEVICES=f"{name}0,{name}1")
    pods.start("w", "m", "n")
    ended = await rig.take("w", Ended)
    assert ended.outcome == "succeeded", rig.printed()
    assert json.loads(ended.summary)["seen"] == [[name, "w", f"{name}0"] for name in "wwmn"]
    assert rig.record()["workers"] == ["w", "m", "n"]
    assert all(map(pods.idle, "wmn"))
    assert pods.mates["m"].door.key not in rig.log("w") + rig.log("m") + str(rig.record())


@both
async def test_a_rank_that_fails_on_a_mate_fails_the_member(rig, pods):
    pods.define("[ $RANK = 0 ] || { echo diverged >&2; exit 5; }")
    await pods.join("w", "m")
    pods.start("w", "m")
    failure = (await rig.take("w", Ended)).failure
    assert (failure.reason, failure.exit_code) == ("ExitCode", 5)
    assert "diverged" in rig.printed()


@both
async def test_a_killed_mate_loses_the_attempt_and_leaves_no_rank(rig, pods):
    await running(pods)
    pods.agent("m").kill()
    assert (await rig.take("w", Ended)).outcome == "lost"
    assert pods.idle("w")


async def test_mpiexec_does_not_make_a_failure_of_a_mate_that_dies_slowly(rig, pods):
    await running(pods)
    mate = pods.agent("m")
    mate.suspend()
    for process in mate.children(recursive=True):
        process.kill()
    # Hydra waits for the stand-in for ssh, which waits for the mate.
    for process in pods.agent("w").children():
        process.kill()
    await until(lambda: not pods.agent("w").children())
    mate.kill()
    assert (await rig.take("w", Ended)).outcome == "lost"


@both_long
async def test_a_mate_kills_its_ranks_when_its_lead_dies(rig, pods):
    await running(pods)
    pods.agent("w").kill()
    await until(lambda: pods.idle("m"))


@long
@both
async def test_both_sides_of_a_cut_kill_their_ranks(rig, pods):
    await running(pods)
    pods.cut_off("m")
    assert (await rig.take("w", Ended)).outcome == "lost"
    await until(lambda: pods.idle("w") and pods.idle("m"))


@long
@both
async def test_cancelling_ends_every_rank(rig, pods):
    await running(pods, f'trap "" TERM; {WAIT}')
    rig.send("w", Cancel(AttemptId(0, 0)))
    assert (await rig.take("w", Ended)).outcome == "cancelled"
    await until(lambda: pods.idle("w") and pods.idle("m"))


@both_long
async def test_an_evicted_mates_ranks_help_to_save_and_the_next_gang_resumes(rig, pods):
    script = f"""
    saved="$STRETTO_CHECKPOINT/state"
    if [ -e "$saved" ]; then cp "$saved" "$HERE/restored-$RANK"; exit; fi
    save() {{
        echo > "$HERE/told-$RANK"
        until [ -e "$HERE/told-1" ]; do sleep 0.01; done
        [ $RANK = 0 ] || exit 0
        # Longer than Open MPI would wait.
        sleep 1.5
        echo both > "$saved"
        exit 0
    }}
    trap save TERM
    {WAIT}
    """
    await running(pods, script)
    pods.agent("m").send_signal(signal.SIGTERM)
    assert (await rig.take("m", Progress)).leaving == ()
    rig.send("w", Cancel(AttemptId(0, 0), within=30))
    ended = await rig.take("w", Ended)
    assert ended.outcome in ("lost", "cancelled") and ended.saved is not None
    assert await rig.exit_code("m") == 0
    await pods.join("n")
    pods.start("w", "n", attempt=1)
    assert (await rig.take("w", Ended)).resumed
    assert await rig.written("restored-1") == "both"


async def test_a_gang_runs_on_through_a_restart_of_the_operator(rig, pods):
    await running(pods)
    await pods.listen()
    assert len((await rig.take("w", Inventory)).running) == 1
    assert (await rig.take("m", Inventory)).door == pods.mates["m"].door
    (rig.directory / "go").touch()
    assert (await rig.take("w", Ended)).outcome == "succeeded"


async def test_a_newer_lead_displaces_an_older_and_not_the_reverse(rig, pods):
    rig.prepare_agent("from stretto.agent.gang import reaching; reaching.PATIENCE = 0.2")
    await running(pods)
    await pods.join("new")
    pods.start("new", "m", member=1)
    assert (await rig.take("w", Ended)).outcome == "lost"
    await up(rig, member=1)
    pods.start("w", "m", member=2, issued=1.0)
    assert "other work" in (await rig.take("w", Ended)).failure.message
    (rig.directory / "go").touch()
    assert (await rig.take("new", Ended)).outcome == "succeeded"


@pytest.mark.parametrize(("fault", "cause"), [("key", "the same key"), ("port", "refused")])
async def test_a_mate_that_lets_nobody_in_is_a_clear_failure(rig, pods, fault, cause):
    rig.prepare_agent("from stretto.agent.gang import reaching; reaching.PATIENCE = 0.2")
    pods.define(WAIT)
    await pods.join("w", "m")
    port, key = pods.mates["m"].door.port, pods.mates["m"].door.key
    door = Door(port, "guess") if fault == "key" else Door(1, key)
    pods.mates["m"] = replace(pods.mates["m"], door=door)
    pods.start("w", "m")
    failure = (await rig.take("w", Ended)).failure
    assert failure.reason == "WorkerError"
    assert cause in failure.message and "NetworkPolicy" in failure.message
    assert "Hosting" not in rig.log("m")


async def test_a_lead_that_is_still_dialling_can_be_cancelled(rig, pods):
    pods.define(WAIT)
    await pods.join("w", "m")
    pods.cut_off("m")
    pods.start("w", "m")
    await until(lambda: any(rig.directory.glob("w.work/*/gang")))
    rig.send("w", Cancel(AttemptId(0, 0)))
    assert (await rig.take("w", Ended)).outcome == "cancelled"


@long
async def test_idle_connections_do_not_keep_a_lead_out(rig, pods):
    pods.define("true")
    await pods.join("w", "m")
    mate = pods.mates["m"]
    idle = [await asyncio.open_connection(mate.address, mate.door.port) for _ in range(200)]
    pods.start("w", "m")
    assert (await rig.take("w", Ended)).outcome == "succeeded"
    for _, writer in idle:
        writer.close()


@long
async def test_a_mate_holds_its_ranks_to_their_share_of_the_memory(rig, pods):
    hog = "import time; held = b'x' * 150 * 2**20; time.sleep(100)"
    pods.define(f'[ $RANK = 0 ] || python -c "{hog}"')
    await pods.join("w", "m")
    pods.start("w", "m", memory=200 * 2**20)
    failure = (await rig.take("w", Ended)).failure
    assert failure.reason == "OutOfMemory" and "on worker m" in failure.message


@long
async def test_a_large_directory_arrives_whole(rig, pods):
    make = "head -c 200M /dev/urandom > big; mkdir d; for i in $(seq 2000); do echo $i > d/$i; done"
    setup = (("sh", "-c", f"{make}; sha256sum big d/* > sums"),)
    pods.define("sha256sum --quiet --check sums", setup=setup)
    await pods.join("w", "m")
    pods.start("w", "m")
    assert (await rig.take("w", Ended)).outcome == "succeeded"


@both_long
async def test_workers_that_share_an_address_keep_their_own_directories(rig, pods, mpi):
    """As on the local cluster. The cores are a tuning candidate's."""
    pods.define('pwd > "$HERE/where-$RANK"; exec reservoir --grid 8x8x4 --steps 5', ranks=1)
    path = f"{reservoir.install_spanning(mpi)[0]}:{os.defpath}"
    operator = f"{rig.host}:{rig.port}"
    for name in "wm":
        rig.launch(
            name, PATH=path, STRETTO_AGENT_ADDRESS="127.0.0.1", STRETTO_AGENT_OPERATOR=operator
        )
    await rig.take("w", Inventory)
    mate = Mate("m", "127.0.0.1", (await rig.take("m", Inventory)).door)
    rig.send("w", Start(AttemptId(0, 0), cores=2, mates=(mate,), address="127.0.0.1"))
    assert (await rig.take("w", Ended)).outcome == "succeeded", rig.printed()
    assert "on 2 rank" in rig.printed()
    assert "/w.work/" in await rig.written("where-0") and "/m.work/" in await rig.written("where-1")


async def test_an_mpiexec_for_one_machine_cannot_start(rig, pods):
    pods.define(WAIT)
    await pods.join("w", "m", PATH=f"{reservoir.install()[0]}:{os.environ['PATH']}")
    pods.start("w", "m")
    failure = (await rig.take("w", Ended)).failure
    assert failure.reason == "CannotStart" and "Hydra or Open MPI" in failure.message


async def test_a_setting_that_a_shell_would_run_is_refused(rig, pods):
    pods.define("true", env={"PRTE_MCA_note": '$(touch "$HERE/ran")'})
    await pods.join("w", "m")
    pods.start("w", "m")
    assert (await rig.take("w", Ended)).failure.reason == "BadInput"
    assert not (rig.directory / "ran").exists()
