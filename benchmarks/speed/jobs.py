"""Beside an Indexed Job on the same local cluster: many short members, and the first one's start.

Stretto has one worker with a slot for each of the Job's parallel pods. Both are timed from before
`kubectl create`: until `kubectl wait` returns, or until the first member reads the clock.
"""

import itertools
import json
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks import lab
from benchmarks.speed.results import Panel, Result, Row
from benchmarks.speed.stage_runs import add_pool, run_stage
from stretto.local.layout import Cluster

MEMBERS, AT_ONCE = 500, 8
COMMAND = ["sleep", "0.1"]
JOB = "Indexed Job"

_numbers = itertools.count()


def _job(cluster: Cluster, members: int, command: list[str]) -> float:
    name = f"job-{next(_numbers)}"
    container = {"name": "member", "image": "any", "command": command}
    pod = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    spec = {"completionMode": "Indexed", "completions": members, "parallelism": AT_ONCE}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}}
    began = time.perf_counter()
    lab.kubectl(cluster, "create", "-f-", text=json.dumps(job | {"spec": spec | {"template": pod}}))
    lab.kubectl(cluster, "wait", "--for=condition=Complete", "--timeout=30m", f"job/{name}")
    seconds = time.perf_counter() - began
    lab.kubectl(cluster, "delete", f"job/{name}", "--cascade=foreground")
    return seconds


def _stage(cluster: Cluster, members: int, command: list[str]) -> float:
    return run_stage(cluster, {"count": members}, command).whole


def _first(cluster: Cluster, submit: Callable[[Cluster, int, list[str]], float]) -> float:
    clock, began = cluster.directory / "clock", time.time()
    submit(cluster, 1, ["sh", "-c", 'date +%s.%N > "$0"', str(clock)])
    return float(clock.read_text()) - began


def run(rounds: int) -> Result:
    ways = {"Stretto": _stage, JOB: _job}
    with lab.fresh_cluster() as cluster:
        add_pool(cluster, "onprem", 1, cpu=AT_ONCE)
        # So that the pool's node is there.
        _first(cluster, _stage)
        firsts = {name: partial(_first, cluster, way) for name, way in ways.items()}
        first = lab.in_turn(firsts, 2 * rounds)
        wholes = {name: partial(way, cluster, MEMBERS, COMMAND) for name, way in ways.items()}
        whole = lab.in_turn(wholes, rounds)
    (ours, its), (our_first, its_first) = (map(median, each.values()) for each in (whole, first))
    many = f"{MEMBERS} members of `{' '.join(COMMAND)}`, {AT_ONCE} at a time"
    sooner, later = its / ours, our_first - its_first
    return Result(
        [
            Row(
                many,
                f"{ours:.1f} s: {sooner:.1f} × sooner",
                f"{JOB}: {its:.1f} s",
                "5 ×",
                sooner >= 5,
            ),
            Row(
                "From `kubectl` to the first member, on a ready node",
                f"{our_first:.2f} s: {later:+.2f} s",
                f"{JOB}: {its_first:.2f} s",
                "+1 s",
                later <= 1,
            ),
        ],
        [
            Panel(many.replace("`", ""), "seconds; less is better", whole),
            Panel("Until the first member runs", "seconds; less is better", first),
        ],
    )
