"""What a member sees, and how its end is reported."""

import json
import sys

import pytest

from stretto.agent import procfs
from stretto.agent.capture import HEAD, TAIL
from stretto.agent.launch import member_seed
from stretto.dispatch.protocol import AttemptId, Cancel, Ended, Progress, Reading, Start
from tests.unit.dispatch.loopback import until

WAIT_FOR_GO = 'until [ -e "$HERE/go" ]; do sleep 0.01; done'


def printed(rig, name):
    lines = (rig.store / "attempts" / f"{name}-w.log").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines)


async def test_a_member_gets_its_variables_and_the_images_and_no_others(rig):
    rig.define(command=("env",), cores=3, seed=42, env={"MINE": "$(HOME) 007"})
    image = {"PYTHONHOME": "/nowhere", "PYTHONPATH": "/image", "odd.name": "1", "MINE": "image"}
    await rig.join(**image, MKL_NUM_THREADS="9")
    await rig.run(5, 2)
    seen = printed(rig, "5/2")
    expected = image | {
        "MINE": "$(HOME) 007",
        "STRETTO_MEMBER": "5",
        "STRETTO_ATTEMPT": "2",
        "STRETTO_CYCLE": "0",
        "STRETTO_CHECKPOINT_INTERVAL": "300",
        "STRETTO_CORES": "3",
        "STRETTO_SEED": str(member_seed(42, 5)),
        "OMP_NUM_THREADS": "3",
        "MKL_NUM_THREADS": "9",
    }
    assert {name: seen.get(name) for name in expected} == expected
    assert {name for name in seen.keys() - expected if not name.endswith("_NUM_THREADS")} == {
        *("PATH", "PWD", "HERE", "STRETTO_PROGRESS", "STRETTO_CHECKPOINT", "STRETTO_SUMMARY")
    }


async def test_the_users_thread_count_holds_for_every_library(rig):
    rig.define(command=("env",), cores=8, env={"OMP_NUM_THREADS": "2"})
    await rig.run()
    assert printed(rig, "0/0")["OPENBLAS_NUM_THREADS"] == "2"


def test_seeds_differ_between_members_and_between_stages():
    seeds = {member_seed(0, member) for member in range(200_000)}
    assert len(seeds) == 200_000
    assert min(seeds) > 0 and max(seeds) < 2**31
    assert not {member_seed(0, m) for m in range(500)} & {member_seed(1, m) for m in range(500)}


def test_seeds_stay_the_same_from_release_to_release():
    assert [member_seed(42, member) for member in range(2)] == [966268143, 1322013637]


async def test_arguments_meet_no_shell(rig):
    rig.define(command=("printf", "[%s]", "a b; rm x", "$HOME", "*"))
    await rig.run()
    assert (rig.store / "attempts/0/0-w.log").read_text() == "[a b; rm x][$HOME][*]"


async def test_each_attempt_starts_clean_and_leaves_nothing(rig):
    rig.define(
        'test -z "$(ls -A .)$(ls -A "$STRETTO_CHECKPOINT" 2>&1)" || exit 1; '
        'mkdir -p a/b; touch a/b/c "$STRETTO_CHECKPOINT/x"; chmod 0 a/b; chmod 500 a'
    )
    assert [(await rig.run(0, attempt)).outcome for attempt in (0, 1)] == ["succeeded"] * 2
    assert list((rig.directory / "w.work").iterdir()) == []


async def test_a_directory_deeper_than_any_path_is_removed_and_fails_nobody(rig):
    dig = "import os\nfor _ in range(2500): os.mkdir('d'); os.chdir('d')"
    rig.define(command=(sys.executable, "-IS", "-c", dig))
    assert (await rig.run()).outcome == "succeeded"
    assert list((rig.directory / "w.work").iterdir()) == []


async def test_a_benchmark_runs_its_own_command_and_keeps_no_outputs(rig):
    rig.define("exit 1", benchmark_command=("env",), benchmark_fraction=0.25, outputs=("out",))
    assert (await rig.run(benchmark=True)).outcome == "succeeded"
    assert printed(rig, "0/benchmark-0")["STRETTO_FRACTION"] == "0.25"
    assert list((rig.store / "staged").iterdir()) == []


@pytest.mark.parametrize(
    ("command", "reason", "code", "words"),
    [
        (("sh", "-c", "echo diverged >&2; seq 9999; exit 3"), "ExitCode", 3, "code 3: diverged"),
        (("sh", "-c", "echo bad deck; exit 3"), "ExitCode", 3, "code 3: bad deck"),
        (("sh", "-c", "kill -KILL $$"), "ExitCode", 137, "SIGKILL"),
        (("true",), "MissingOutput", None, "'*.csv'"),
        (("no-such-program",), "CannotStart", None, "'no-such-program'"),
        (("/etc/passwd",), "CannotStart", None, "permission denied"),
        (("echo", "a\0b"), "CannotStart", None, "null byte"),
        (("ln", "-s", "/etc/passwd", "a.csv"), "BadInput", None, "'a.csv' leads out"),
    ],
)
async def test_a_failure_has_its_cause_and_a_record(rig, command, reason, code, words):
    rig.define(command=command, outputs=("*.csv",))
    ended = await rig.run()
    assert (ended.outcome, ended.failure.reason, ended.failure.exit_code) == (
        "failed",
        reason,
        code,
    )
    assert words in ended.failure.message
    assert json.loads((rig.store / "attempts/0/0-w.json").read_text())["reason"] == reason
    assert list((rig.store / "staged").iterdir()) == []


async def test_a_worker_that_cannot_make_a_directory_takes_the_blame(rig):
    (rig.directory / "w.work").touch()
    assert (await rig.run()).failure.reason == "WorkerError"


async def test_a_huge_log_keeps_its_head_and_tail(rig):
    rig.define(
        r"echo first; head -c 50000000 /dev/zero; printf '\377last'; printf '\377' >&2; false"
    )
    assert "\ufffd" in (await rig.run()).failure.message
    log = (rig.store / "attempts/0/0-w.log").read_bytes()
    assert log.startswith(b"first\n") and b"\xfflast" in log[-100_000:]
    assert f"{50_000_012 - HEAD - TAIL} bytes left out".encode() in log
    assert len(log) < HEAD + TAIL + 100


@pytest.mark.long
async def test_gigabytes_of_output_do_not_grow_the_agent(rig):
    rig.define("head -c 1G /dev/zero >&2 & head -c 1G /dev/zero; wait; echo last")
    assert (await rig.run()).outcome == "succeeded"
    assert rig.printed().endswith("last\n")
    assert procfs.memory(rig.agents["w"].pid).highest < 100 * 2**20


@pytest.mark.parametrize(
    ("script", "summary", "error"),
    [
        ("echo '{\"misfit\": 1.5}' >", '{"misfit":1.5}', None),
        ("true", None, None),
        ("echo '[1]' >", None, "JSON object"),
        ("echo '{\"a\": NaN}' >", None, "not valid JSON"),
        ("head -c 16385 /dev/zero >", None, "16 KiB"),
        ("mkfifo", None, "not a regular file"),
    ],
)
async def test_a_summary_is_passed_on_or_its_fault_is(rig, script, summary, error):
    rig.define(f'{script} "$STRETTO_SUMMARY"')
    ended = await rig.run()
    assert (ended.outcome, ended.summary) == ("succeeded", summary)
    assert error in ended.summary_error if error else ended.summary_error is None


async def test_only_changed_and_sensible_progress_is_reported(rig):
    rig.define(
        "case $STRETTO_MEMBER in 0) seq 0 .25 .5;; 1) echo nan;; 2) echo 7;; "
        r"3) printf '\377';; 4) echo -1;; 5) rm $STRETTO_PROGRESS; mkfifo $STRETTO_PROGRESS;; esac "
        '> "$STRETTO_PROGRESS"; '
        f'{WAIT_FOR_GO}; [ $STRETTO_MEMBER = 1 ] && echo 1 > "$STRETTO_PROGRESS"; sleep 100',
        slots=6,
    )
    await rig.join()
    rig.send("w", *(Start(AttemptId(member, 0)) for member in range(6)))
    assert await rig.take("w", Progress) == Progress((Reading(AttemptId(0, 0), 0.5),))
    (rig.directory / "go").touch()
    assert await rig.take("w", Progress) == Progress((Reading(AttemptId(1, 0), 1.0),))


async def test_no_more_than_slots_run_at_once_and_none_twice(rig):
    rig.define(f'echo $STRETTO_MEMBER >> "$HERE/ran"; {WAIT_FOR_GO}', slots=2)
    await rig.join()
    rig.send("w", *(Start(AttemptId(member, 0)) for member in (0, 0, 1, 2, 3)))
    rig.send("w", Cancel(AttemptId(2, 0)))
    assert await rig.take("w", Ended) == Ended(AttemptId(2, 0), "cancelled", 0.0)
    (rig.directory / "go").touch()
    assert {(await rig.take("w", Ended)).attempt.member for _ in range(3)} == {0, 1, 3}
    assert sorted((await rig.written("ran")).split()) == ["0", "1", "3"]


@pytest.mark.parametrize("trap", ["exit 0", ""])
async def test_a_cancelled_member_ends_whatever_it_does_on_sigterm(rig, trap):
    rig.define(f'trap "{trap}" TERM; sleep 100 & echo $! > "$HERE/child"; wait')
    await rig.join()
    rig.send("w", Start(AttemptId(0, 0)))
    assert await rig.alive("child")
    rig.send("w", Cancel(AttemptId(0, 0)))
    assert (await rig.take("w", Ended)).outcome == "cancelled"
    assert not await rig.alive("child")


DAEMONS = """
import os, subprocess
def leave(name, **how):
    child = subprocess.Popen(["sleep", "100"], **how)
    with open(f"{os.environ['HERE']}/{name}{os.environ['STRETTO_MEMBER']}", "w") as file:
        print(child.pid, file=file)
leave("child")
leave("daemon", start_new_session=True)
leave("nameless", start_new_session=True, env={})
"""


async def test_leftovers_are_killed_and_a_neighbours_are_spared(rig):
    rig.define(
        f'"$PYTHON" -c "$DAEMONS"; echo > "$HERE/orphaned"; '
        f"[ $STRETTO_MEMBER = 1 ] || {WAIT_FOR_GO}",
        env={"PYTHON": sys.executable, "DAEMONS": DAEMONS},
        slots=2,
    )
    await rig.join()
    rig.send("w", Start(AttemptId(0, 0)))
    await rig.written("orphaned")
    assert (await rig.run(1)).attempt.member == 1
    assert not any([await rig.alive(name) for name in ("child1", "daemon1")])
    assert all([await rig.alive(name) for name in ("child0", "daemon0", "nameless0")])
    (rig.directory / "go").touch()
    await rig.take("w", Ended)
    assert not any([await rig.alive(n) for n in ("child0", "daemon0", "nameless0", "nameless1")])


async def test_the_log_has_one_line_for_each_thing(rig):
    rig.define("seq 2 >&2; exit 1")
    await rig.run(4)
    await until(lambda: "Ended" in rig.log())
    connected, started, ended = rig.log().splitlines()
    assert connected.endswith("as w") and started == "Started member 4 attempt 0"
    assert ended.endswith("ExitCode: the command exited with code 1: 1 2")
