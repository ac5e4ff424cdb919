"""Each limit is refused in under a second, under a cap on memory, and works just below it.

Refusals. `stretto check` and `stretto submit` (for a summary, `stretto try`) get a file that is
just past a limit, or absurdly far past it. The time is the whole process's, with its address space
capped and its bytecode compiled, as it is after `pip install`. Files that are small enough for
Kubernetes also go to `kubectl apply` on the local cluster, whose operator has its data capped. That
time runs until the API server has refused the object, or the operator has marked it Failed. A
refusal counts only if it names the limit. A row has the median of the rounds, of its slowest case.

At the limit. The simulator drives the real core to the end, once at a tenth of the limit and once
at the limit, two at a time, each in a fresh process under the same cap as the commands. The status
and the ledger are written after every 100 events. Growth is the CPU time at the limit over ten
times that at a tenth, so 1 is in proportion to the work.
"""

import json
import multiprocessing
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import yaml

from benchmarks import lab
from benchmarks.limits import growth, refusals
from benchmarks.limits.manifests import Object
from benchmarks.limits.refusals import CAP, Files, Limit
from benchmarks.speed.results import Result, Row
from stretto.cli import threads
from stretto.local.cluster import Cluster

_OPERATOR_CAP = 2**30
# What `kubectl apply` can keep in its annotation.
_APPLIABLE = 2**17
_PATIENCE = 10.0
# Up to this, growth cannot be told from the noise of one run.
_IN_PROPORTION = 1.5
_CLUSTER = "kubectl apply"

Times = dict[str, dict[str, float]]
"""By command and case: the median seconds."""


def run(rounds: int) -> Result:
    cases = [(each, each.files(each.most + 1)) for each in (*refusals.LIMITS, *refusals.ABSURD)]
    times = _by_commands(cases, rounds) | {_CLUSTER: _by_cluster(cases, rounds)}
    return Result([*_refusal_rows(times), *_growth_rows()])


def _by_commands(cases: list[tuple[Limit, Files]], rounds: int) -> Times:
    times: Times = {}
    with tempfile.TemporaryDirectory(prefix="stretto-bench-") as name:
        directory = Path(name)
        compiled = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{name}/bytecode"}
        for limit, files in cases:
            refusals.write(files, directory)
            for command in limit.commands:
                if command not in times or not files.keys() <= {"manifest.yaml", "cases.csv"}:
                    # It is the first to import some modules.
                    refusals.capped(command, directory, **compiled)
                outcomes = [refusals.capped(command, directory, **compiled) for _ in range(rounds)]
                seconds = statistics.median(_counted(limit, o.said, o.seconds) for o in outcomes)
                times.setdefault(f"stretto {command}", {})[limit.name] = seconds
    return times


def _counted(limit: Limit, said: str, seconds: float) -> float:
    if not limit.is_named_in(said):
        raise RuntimeError(f"{limit.name} was not refused with its limit: {said}")
    return seconds


def _by_cluster(cases: list[tuple[Limit, Files]], rounds: int) -> dict[str, float]:
    times = {}
    with lab.fresh_cluster() as cluster:
        resource.prlimit(lab.operator(cluster).pid, resource.RLIMIT_DATA, (_OPERATOR_CAP,) * 2)
        # It fills kubectl's cache of the API.
        lab.kubectl(cluster, "get", "ensemblestages,ensembleworkflows", "--ignore-not-found")
        for index, (limit, files) in enumerate(cases):
            text = files["manifest.yaml"]
            if "submit" in limit.commands and len(files) == 1 and len(text) < _APPLIABLE:
                manifest = yaml.load(text, yaml.CSafeLoader)
                named = (manifest | {"metadata": {"name": f"m{index}-{n}"}} for n in range(rounds))
                tries = (_counted(limit, *_applied(cluster, each)) for each in named)
                times[limit.name] = statistics.median(tries)
    return times


def _applied(cluster: Cluster, manifest: Object) -> tuple[str, float]:
    """What the API server or the operator says against it, and after how long."""
    command = [str(cluster.kubectl), f"--kubeconfig={cluster.kubeconfig}", "apply", "-f-"]
    started = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(manifest), capture_output=True, text=True)
    said = done.stderr if done.returncode else ""
    name = f"{manifest['kind']}/{manifest['metadata']['name']}"
    failed = '{.status.conditions[?(@.type=="Failed")].message}'
    while not said and time.perf_counter() < started + _PATIENCE:
        said = lab.kubectl(cluster, "get", name, f"--output=jsonpath={failed}")
    return said, time.perf_counter() - started


def _refusal_rows(times: Times) -> Iterator[Row]:
    for command, found in times.items():
        slowest = max(found, key=found.__getitem__)
        cap = _OPERATOR_CAP if command == _CLUSTER else CAP
        yield Row(
            f"Past a limit: `{command}`, {len(found)} cases, in {cap >> 20:,} MiB",
            f"refused in {statistics.median(found.values()):.2f} s",
            f"slowest: {found[slowest]:.2f} s ({slowest})",
            "each under 1 s",
            found[slowest] < 1,
        )


def _growth_rows() -> list[Row]:
    threads.use_one()
    scenes = [case.scene(n) for case in growth.CASES for n in (case.limit // 10, case.limit)]
    spawning = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, spawning, max_tasks_per_child=1) as processes:
        runs = processes.map(_capped, scenes)
        return [_growth_row(case, *next(runs), *next(runs)) for case in growth.CASES]


def _growth_row(
    case: growth.Case, tenth: growth.Usage, small: int, whole: growth.Usage, large: int
) -> Row:
    grown = whole.cpu_seconds / (10 * tenth.cpu_seconds)
    fits = whole.status < growth.STATUS_LIMIT and whole.ledger < growth.OBJECT_LIMIT
    return Row(
        f"At the limit: {case.limit:,} {case.name}",
        f"{whole.cpu_seconds:.1f} s of CPU, {large} MiB; status {whole.status / 1024:.0f} KiB, "
        f"largest Ledger {whole.ledger / 1024:.0f} KiB" + "; it failed" * (not whole.succeeded),
        f"a tenth: {tenth.cpu_seconds:.2f} s, {small} MiB; growth {grown:.1f}",
        f"growth ≤ {_IN_PROPORTION}; status under {growth.STATUS_LIMIT >> 10} KiB",
        whole.succeeded and fits and grown <= _IN_PROPORTION and large <= 10 * small,
    )


def _capped(scene: growth.Scene) -> tuple[growth.Usage, int]:
    """With the peak of its resident memory in MiB, which getrusage would mix with the parent's."""
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    usage = growth.drive(scene)
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return usage, int(peak) >> 10
