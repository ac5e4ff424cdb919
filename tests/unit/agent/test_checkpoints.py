"""What a member saves reaches its next attempt, whole or not at all."""

import json
import os
import shlex

import pytest

from stretto.dispatch.protocol import AttemptId, Cancel, Ended, Mpi, Progress, Start, Terms
from stretto.local import reservoir
from tests.unit.dispatch.loopback import until

FIRST = AttemptId(0, 0)
# Every later attempt only prints what it finds.
PREAMBLE = """cd "$STRETTO_CHECKPOINT"
[ "$STRETTO_ATTEMPT" = 0 ] || { (grep -r '' . | sort; echo end) > "$HERE/found"; exit; }
"""
READY = 'echo > "$HERE/ready"'
AWAIT_GO = 'until [ -e "$HERE/go" ]; do sleep 0.02; done'
AWAIT_READY = 'until [ -e "$HERE/ready" ]; do sleep 0.02; done'
FOR_EVER = "while :; do sleep 0.05; done"


async def begin(rig, script, interval=0.1, **variables):
    rig.define(PREAMBLE + script)
    await rig.join(**variables)
    rig.send("w", Start(FIRST, checkpoint_interval=interval))


async def saved(rig):
    while not (report := await rig.take("w", Progress)).saves:
        pass
    return report.saves[0]


async def found_by_next(rig):
    ended = await rig.run(attempt=1, on="other")
    lines = (await rig.written("found")).splitlines()[:-1]
    assert ended.resumed == bool(lines)
    return [line.removeprefix("./") for line in lines]


async def test_a_worker_that_is_killed_outright_has_saved_before(rig):
    await begin(rig, "mkdir d; echo 1 > a; echo 2 > d/b; echo 3 > c.tmp; sleep 5")
    assert (await saved(rig)).at is not None
    rig.agents["w"].kill()

    assert await found_by_next(rig) == ["a:1", "d/b:2"]
    record = json.loads((rig.store / "attempts/0/1-other.json").read_text())
    assert record["resumedFrom"] == "0-w-1"


async def test_what_a_member_writes_on_notice_of_eviction_is_saved(rig):
    await begin(rig, f"trap 'echo a > a; echo b > b; exit 143' TERM; {READY}; {FOR_EVER}", 600)
    await rig.written("ready")
    rig.agents["w"].terminate()

    assert (await rig.take("w", Progress)).leaving == (FIRST,)
    ended = await rig.take("w", Ended)
    assert ended.outcome == "lost"
    assert ended.saved is not None
    assert await found_by_next(rig) == ["a:a", "b:b"]


async def test_a_member_that_knows_nothing_of_signals_keeps_what_it_had_just_written(rig):
    await begin(rig, f"echo a > a; echo b > b; {READY}; {FOR_EVER}", 600)
    await rig.written("ready")
    rig.send("w", Cancel(FIRST, within=20))

    assert (await rig.take("w", Ended)).outcome == "cancelled"
    assert await found_by_next(rig) == ["a:a", "b:b"]


async def test_a_lone_file_is_saved_however_often_it_changes(rig):
    await begin(rig, "i=0; while :; do i=$((i + 1)); echo $i > step; sleep 0.2; done")
    await saved(rig)
    rig.send("w", Cancel(FIRST, overtaken=False, within=0))
    await rig.take("w", Ended)

    [line] = await found_by_next(rig)
    assert int(line.removeprefix("step:")) > 1


@pytest.mark.parametrize("end", ["SIGTERM", "SIGKILL"])
async def test_a_checkpoint_that_is_being_written_is_never_taken(rig, end):
    await begin(rig, f"echo old > a; {AWAIT_GO}; exec 3> a; echo half >&3; {READY}; {FOR_EVER}")
    await saved(rig)
    (rig.directory / "go").touch()
    await rig.written("ready")
    rig.send("w", Cancel(FIRST, within=3 if end == "SIGTERM" else 0))
    await rig.take("w", Ended)

    assert await found_by_next(rig) == ["a:old"]


@pytest.mark.parametrize(
    "script",
    [
        f"trap 'exit 0' TERM; exec 3> a; printf h >&3; {READY}; {FOR_EVER}",
        f"trap 'exit 1' TERM; exec 3> a; printf h >&3; {READY}; {FOR_EVER}",
    ],
)
async def test_an_exit_on_sigterm_does_not_make_half_a_checkpoint_whole(rig, script):
    await begin(rig, f"echo old > a; {AWAIT_GO}; {script}")
    await saved(rig)
    (rig.directory / "go").touch()
    await rig.written("ready")
    rig.send("w", Cancel(FIRST, within=1.5))
    await rig.take("w", Ended)

    assert await found_by_next(rig) == ["a:old"]


@pytest.mark.parametrize(
    "script",
    [
        f"(exec 3> a; echo a longer half >&3; {READY}; {FOR_EVER}) & {AWAIT_READY}; exit 1",
        "sh -c 'exec 3> a; printf h >&3; kill -9 $$'; exit 1",
    ],
)
async def test_a_script_that_outlives_or_abandons_its_writer_leaves_the_one_before(rig, script):
    await begin(rig, f"echo old > a; {AWAIT_GO}; {script}")
    await saved(rig)
    (rig.directory / "go").touch()
    assert (await rig.take("w", Ended)).outcome == "failed"
    assert await found_by_next(rig) == ["a:old"]


async def test_a_program_behind_a_shell_has_its_notice_too(rig):
    program = f"trap 'sleep 0.3; echo a > a; echo b > b; exit' TERM; {READY}; {FOR_EVER}"
    await begin(rig, f"sh -c {shlex.quote(program)}; echo after", 600)
    await rig.written("ready")
    rig.send("w", Cancel(FIRST, within=20))
    await rig.take("w", Ended)
    assert await found_by_next(rig) == ["a:a", "b:b"]


async def test_a_handler_may_end_by_raising_the_signal_again(rig):
    handler = "echo new > a.tmp; mv a.tmp a; trap - TERM; kill $$"
    await begin(rig, f"echo old > a; trap '{handler}' TERM; {READY}; {FOR_EVER}", 600)
    await rig.written("ready")
    rig.send("w", Cancel(FIRST, within=20))
    await rig.take("w", Ended)
    assert await found_by_next(rig) == ["a:new"]


@pytest.mark.parametrize(
    ("handler", "kept"), [("echo half > a", ["a:old"]), ("echo new > a.tmp; mv a.tmp a", ["a:new"])]
)
async def test_when_mpiexec_fails_on_sigterm_only_a_rename_is_whole(rig, handler, kept):
    path = os.pathsep.join([*map(str, reservoir.install()), os.environ["PATH"]])
    rig.define(mpi=Mpi())
    script = f"echo old > a; trap '{handler}; exit 143' TERM; {AWAIT_GO}; {READY}; {FOR_EVER}"
    await begin(rig, script, PATH=path)
    await saved(rig)
    (rig.directory / "go").touch()
    await rig.written("ready")
    rig.send("w", Cancel(FIRST, within=20))
    await rig.take("w", Ended)
    await rig.join("other", PATH=path)
    assert await found_by_next(rig) == kept


async def test_what_a_member_writes_at_its_timeout_is_saved(rig):
    rig.define(f"{PREAMBLE}trap 'echo a > a; exit 1' TERM; {FOR_EVER}")
    await rig.join()
    rig.send("w", Start(FIRST, terms=Terms(timeout=1)))
    assert (await rig.take("w", Ended)).failure.reason == "Timeout"
    assert await found_by_next(rig) == ["a:a"]


async def test_a_file_that_is_replaced_without_a_pause_is_saved(rig):
    await begin(rig, "i=0; while :; do i=$((i + 1)); echo $i > s.tmp; mv s.tmp s; done")
    await saved(rig)
    rig.send("w", Cancel(FIRST, within=0))
    await rig.take("w", Ended)

    [line] = await found_by_next(rig)
    assert int(line.removeprefix("s:")) > 1


async def test_a_checkpoint_that_a_member_deletes_before_it_fails_stays_away(rig):
    await begin(rig, f"echo bad > a; {AWAIT_GO}; rm a; exit 1")
    await saved(rig)
    (rig.directory / "go").touch()
    await rig.take("w", Ended)
    assert await found_by_next(rig) == []


async def test_files_that_are_written_in_turn_are_saved_together(rig):
    await begin(rig, f"for f in a b c; do echo $f > $f; sleep 0.3; done; {FOR_EVER}")
    await saved(rig)
    first = rig.store / "checkpoints/0/0-w-1/files"
    assert sorted(path.name for path in first.iterdir()) == ["a", "b", "c"]


@pytest.mark.parametrize(("end", "kept"), [("exit 3", ["a:1", "b:2"]), ("kill -9 $$", [])])
async def test_a_member_that_fails_keeps_its_last_checkpoint_unless_that_may_be_torn(
    rig, end, kept
):
    await begin(rig, f"echo 1 > a; echo 2 > b; {end}", 600)
    assert (await rig.take("w", Ended)).outcome == "failed"
    assert await found_by_next(rig) == kept


async def test_checkpoints_go_when_the_member_is_published(rig):
    await begin(rig, 'echo 1 > a; until [ -e "$HERE/go" ]; do sleep 0.02; done')
    await saved(rig)
    (rig.directory / "go").touch()
    await rig.take("w", Ended)
    assert (rig.store / "checkpoints/0").exists()

    assert (await rig.publish()).result == "published"
    assert not (rig.store / "checkpoints/0").exists()


async def test_an_attempt_that_is_overtaken_is_killed_and_leaves_no_checkpoint(rig):
    await begin(rig, f"trap '' TERM; echo 1 > a; {FOR_EVER}")
    await saved(rig)
    rig.send("w", Cancel(FIRST, overtaken=True))
    assert (await rig.take("w", Ended)).outcome == "cancelled"
    assert not (rig.store / "checkpoints/0").exists()


async def test_a_store_that_takes_no_checkpoint_is_reported_and_tried_again(rig):
    rig.store.mkdir(parents=True)
    (rig.store / "checkpoints").write_text("in the way")
    await begin(rig, f"echo 1 > a; {FOR_EVER}")
    assert "checkpoints" in (await saved(rig)).trouble

    (rig.store / "checkpoints").unlink()
    await until((rig.store / "checkpoints/0").exists)
    assert (await saved(rig)).trouble is None


async def test_a_benchmark_neither_saves_nor_resumes(rig):
    rig.define('ls "$STRETTO_CHECKPOINT"; echo 1 > "$STRETTO_CHECKPOINT/$STRETTO_ATTEMPT"; exit 1')
    await rig.run()
    ended = await rig.run(attempt=1, benchmark=True)
    assert (ended.resumed, ended.saved) == (False, None)
    assert [path.name for path in (rig.store / "checkpoints/0").iterdir()] == ["0-w-1"]
