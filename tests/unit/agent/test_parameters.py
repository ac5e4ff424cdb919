"""Parameters, the commands round the main one, kept files and the record."""

import json
from datetime import UTC, datetime

import pytest

from stretto.agent import devices, launch
from stretto.agent.filling import Filling
from stretto.dispatch.protocol import AttemptId, Ended, Mpi, Start, Work

AWKWARD = ["007", "1e-3", "no", "$(HOME)", "a b; rm x", "{{ x }}", "", "ø\n*"]


def names_in(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


async def test_a_value_reaches_the_member_exactly_as_typed(rig):
    script = 'printf "%s|" "$1" "$STRETTO_PARAM_PERM" "$MINE"'
    rig.define(command=("sh", "-c", script, "sh", "{{ perm }}"), env={"MINE": "<{{perm}}>"})
    for member, value in enumerate(AWKWARD):
        await rig.run(member, parameters={"perm": value, "x": "filled twice"})
        assert rig.printed(member) == f"{value}|{value}|<{value}>|"


def test_every_command_is_filled_in_and_only_the_main_one_has_ranks():
    work = Work(
        ("sim", "{{ a }}"),
        "",
        cores=2,
        mpi=Mpi(args=("-x={{ a }}",)),
        setup=(("pre", "{{ member:02d }}"),),
        finish=(("post", "{{ a }}"),),
        benchmark_command=("short", "{{ a }}"),
    )

    def lines(benchmark):
        commands = launch.commands(work, AttemptId(3, 0, benchmark), Filling(3, {"a": "1 2"}))
        return [command.line for command in commands.in_order()]

    mpiexec = ["mpiexec", "-n", "2", "-x=1 2"]
    assert lines(False) == [["pre", "03"], [*mpiexec, "sim", "1 2"], ["post", "1 2"]]
    assert lines(True) == [["pre", "03"], [*mpiexec, "short", "1 2"]]


async def test_a_value_is_never_a_wildcard_or_a_way_out(rig):
    rig.define("touch a.csv 'b[1].csv' '*.csv'; mkdir d; touch d/a.csv", outputs=("{{ x }}.cs?",))
    for member, value in enumerate(["*", "b[1]"]):
        assert (await rig.run(member, parameters={"x": value})).outcome == "succeeded"
        await rig.publish(member)
        assert names_in(rig.store / f"members/{member}") == {f"{value}.csv"}
    reasons = {
        "?": "MissingOutput",
        "**/a": "MissingOutput",
        "d/../a": "BadInput",
        "/a": "BadInput",
    }
    for member, (value, reason) in enumerate(reasons.items(), 2):
        assert (await rig.run(member, parameters={"x": value})).failure.reason == reason


async def test_a_value_that_does_not_suit_its_format_is_bad_input(rig):
    rig.define(command=("echo", "{{ n:03d }}"))
    failure = (await rig.run(parameters={"n": "many"})).failure
    assert failure.reason == "BadInput" and '"many", which is not a number' in failure.message


async def test_setup_and_finish_share_the_directory_and_the_log(rig):
    rig.define(
        "echo main; mv a b",
        setup=(("echo", "setup"), ("touch", "a")),
        finish=(("mv", "b", "c"), ("printenv", "STRETTO_PARAM_X")),
        outputs=("c",),
    )
    assert (await rig.run(parameters={"x": "finish"})).outcome == "succeeded"
    assert rig.printed() == "setup\nmain\nfinish\n"


async def test_finish_runs_after_a_benchmark_only_if_that_is_the_whole_member(rig):
    rig.define(command=("true",), finish=(("false",),))
    await rig.join()
    for member, (fraction, outcome) in enumerate([(0.5, "succeeded"), (1.0, "failed")]):
        rig.send("w", Start(AttemptId(member, 0, True), fraction=fraction))
        assert (await rig.take("w", Ended)).outcome == outcome


async def test_the_first_command_that_fails_ends_the_attempt_and_is_named(rig):
    def step(name):
        return ("sh", "-c", f"echo {name} >&2; [ {{{{ bad }}}} != {name} ]")

    rig.define(command=step("main"), setup=(step("pre"),), finish=(step("post"),))
    cases = [("pre", "the setup command `sh"), ("main", "the command"), ("post", "the finish co")]
    for member, (bad, words) in enumerate(cases):
        failure = (await rig.run(member, parameters={"bad": bad})).failure
        assert (failure.reason, failure.exit_code) == ("ExitCode", 1)
        assert failure.message.startswith(words) and failure.message.endswith(f"code 1: {bad}")
        assert rig.printed(member).split() == ["pre", "main", "post"][: member + 1]


async def test_keep_takes_what_is_there_whatever_the_outcome(rig):
    rig.define(
        "mkdir d; touch out d/a {{ member }}.PRT _manifest.json; ln -s /etc/passwd d/leak; "
        "exit {{ member }}",
        outputs=("out",),
    )
    keep = ("{{ member }}.P*", "d", "absent", "{{ up }}/*", "{{ misspelt }}")
    for member, outcome in enumerate(["succeeded", "failed"]):
        assert (await rig.run(member, parameters={"up": ".."}, keep=keep)).outcome == outcome
    await rig.publish()
    assert names_in(rig.store / "members/0") == {"out", "0.PRT", "d/a"}
    [kept] = [path for path in (rig.store / "attempts/1").iterdir() if path.is_dir()]
    assert names_in(kept) == {"1.PRT", "d/a"}
    assert (await rig.run(0, 1, keep=("_manifest.json",))).outcome == "succeeded"


async def test_the_record_says_what_ran_where_and_at_what_cost(rig):
    script = "i=0; while [ $i -lt {{ n }} ]; do i=$((i+1)); done"
    rig.define(script, image="flow:1", pool="spot", seed=42, env={"LICENCE": "hunter2"})
    await rig.join(STRETTO_AGENT_NODE="node-7")
    before = datetime.now(UTC).replace(microsecond=0)
    ended = await rig.run(parameters={"n": "50000"})
    record = rig.record()
    expected = {
        "parameters": {"n": "50000"},
        "seed": 966268143,
        "image": "flow:1",
        "command": ["sh", "-c", script.replace("{{ n }}", "50000")],
        "pool": "spot",
        "node": "node-7",
        "worker": "w",
        "outcome": "succeeded",
        "exitCode": 0,
        "cpuSeconds": ended.cpu_seconds,
        "peakMemory": ended.peak_memory,
    }
    assert {name: record[name] for name in expected} == expected
    start, end = (datetime.fromisoformat(record[name]) for name in ("startTime", "endTime"))
    assert before <= start < end <= datetime.now(UTC)
    assert 0.01 < ended.cpu_seconds <= ended.seconds and ended.peak_memory > 0
    assert "hunter2" not in json.dumps(record)


async def test_no_two_running_members_have_the_same_gpu(rig):
    rig.define(
        'echo "$CUDA_VISIBLE_DEVICES" > "$HERE/gpus{{ member }}"; '
        'until [ -e "$HERE/go{{ member }}" ]; do sleep 0.01; done',
        slots=3,
        worker_resources={"nvidia.com/gpu": 4},
        member_resources={"nvidia.com/gpu": 2},
    )
    await rig.join()
    rig.send("w", *(Start(AttemptId(member, 0)) for member in range(3)))
    assert [await rig.written(f"gpus{member}") for member in (0, 1)] == ["0,1", "2,3"]
    (rig.directory / "go1").touch()
    await rig.take("w", Ended)
    assert await rig.written("gpus2") == "2,3"


@pytest.mark.parametrize(
    ("resource", "total", "listed", "variable", "shares"),
    [
        ("nvidia.com/mig-1g.5gb", 7, "", "CUDA_VISIBLE_DEVICES", ["0,1", "2,3", "4,5"]),
        (
            "nvidia.com/gpu",
            3,
            "GPU-a,GPU-b,GPU-c",
            "CUDA_VISIBLE_DEVICES",
            ["GPU-a", "GPU-b", "GPU-c"],
        ),
        ("amd.com/gpu", 2, "", "ROCR_VISIBLE_DEVICES", ["0", "1", "0"]),
        ("example.org/fpga", 3, "", "STRETTO_DEVICES_EXAMPLE_ORG_FPGA", ["0", "1", "2"]),
    ],
)
def test_resources_that_a_member_does_not_name_are_shared_evenly(
    resource, total, listed, variable, shares
):
    work = Work(("true",), "", slots=3, worker_resources={resource: total})
    seen = [devices.variables(work, slot, {variable: listed})[variable] for slot in range(3)]
    assert seen == shares
