"""What `tuning` chooses for the reservoir simulator, beside trying every candidate.

    python -m benchmarks.tuning.search [--only 20x20x20] [--save build/tuning.json]

Trying everything runs member 0 whole with each candidate, once: that is its cost. Those near the
best are then repeated in turn, and their medians say which is best. The stage has 128 members, on
the local cluster's one worker of 2 cores, and is deleted once its search has ended. A cost is the
cores times the seconds, and so is a candidate's merit.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.lab import create, fresh_cluster, kubectl
from stretto.api.tuning import PoolTuning
from stretto.cli import races
from stretto.cli.summary import table
from stretto.client import Client
from stretto.local import reservoir
from stretto.local.cluster import Cluster

# The paper's sizes, with steps enough for a member of a few seconds.
GRIDS = {"20x10x10": 1000, "20x20x20": 200, "40x20x20": 60}
OPTIONS = {"ksp": ["gmres", "cg", "bicg"], "pc": ["bjacobi", "none"]}
CORES = 1, 2
MOST_BEHIND, MOST_COST = 0.05, 1 / 3
_NEAR, _REPEATS = 1.3, 4


class Candidate(NamedTuple):
    ksp: str
    pc: str
    cores: int

    def __str__(self) -> str:
        return f"{self.ksp}/{self.pc}/{self.cores}"


class Run(NamedTuple):
    candidate: Candidate
    seconds: float
    converged: bool


def command(grid: str, ksp: str, pc: str) -> list[str]:
    return ["reservoir", f"--grid={grid}", f"--steps={GRIDS[grid]}", f"--ksp={ksp}", f"--pc={pc}"]


def run_each(grid: str, candidates: list[Candidate], path: str) -> list[Run]:
    """As many at once as the cores have room for, as on a worker."""

    def run(each: Candidate) -> Run:
        line = ["mpiexec", "-n", str(each.cores), *command(grid, each.ksp, each.pc)]
        with tempfile.TemporaryDirectory() as directory:
            began = time.perf_counter()
            ended = subprocess.run(line, cwd=directory, env={"PATH": path}, capture_output=True)
            return Run(each, time.perf_counter() - began, ended.returncode == 0)

    runs: list[Run] = []
    for cores in CORES:
        with ThreadPoolExecutor(max(CORES) // cores) as threads:
            runs += threads.map(run, [each for each in candidates if each.cores == cores])
    return runs


def try_everything(grid: str, path: str) -> tuple[dict[Candidate, float], float]:
    """The seconds of those that converge, and what finding them cost."""
    combinations = itertools.product(OPTIONS["ksp"], OPTIONS["pc"], CORES)
    everything = list(itertools.starmap(Candidate, combinations))
    runs = run_each(grid, everything, path)
    cost = sum(run.seconds * run.candidate.cores for run in runs)
    merits = {run.candidate: run.seconds * run.candidate.cores for run in runs if run.converged}
    near = [each for each, merit in merits.items() if merit < _NEAR * min(merits.values())]
    runs += run_each(grid, near * _REPEATS, path)
    times = {each: [run.seconds for run in runs if run.candidate == each] for each in merits}
    return {each: statistics.median(found) for each, found in times.items()}, cost


def tune(cluster: Cluster, grid: str) -> PoolTuning:
    template = {"image": "any", "command": command(grid, "{{ ksp }}", "{{ pc }}"), "mpi": {}}
    spec = {"members": {"count": 128}, "template": template, "benchmark": {"fraction": 0.05}}
    spec |= {"tuning": {"options": OPTIONS, "cores": CORES}}
    create(cluster, "EnsembleStage", name := f"grid-{grid}", spec)
    settled = "--for=jsonpath={.status.tuning[0].state}=Settled"
    kubectl(cluster, "wait", settled, "--timeout=10m", f"stage/{name}")
    found = Client(cluster.kubeconfig).stage(name).status().tuning
    kubectl(cluster, "delete", "stage", name, "--cascade=foreground")
    assert found
    return found[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=GRIDS)
    parser.add_argument("--save", type=Path, default=Path("build/tuning.json"))
    options = parser.parse_args()
    grids, programs = [options.only] if options.only else list(GRIDS), reservoir.install()
    path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
    tried = {grid: try_everything(grid, path) for grid in grids}
    with fresh_cluster(extra_path=programs) as cluster:
        size = {"cpu": max(CORES), "memory": "4Gi"}
        create(cluster, "WorkerPool", "onprem", {"site": "OnPrem", "worker": size, "maxWorkers": 1})
        tuned = {grid: tune(cluster, grid) for grid in grids}
    rows, missed = [["GRID", "BEST", "CHOSEN", "BEHIND", "EVERYTHING", "TUNING", "SHARE"]], False
    for grid, (times, cost) in tried.items():
        merits = {each: seconds * each.cores for each, seconds in times.items()}
        best, top = min(merits, key=merits.__getitem__), tuned[grid].candidates[0]
        chosen = Candidate(top.options["ksp"], top.options["pc"], top.cores)
        behind = merits.get(chosen, float("inf")) / merits[best] - 1
        spent = tuned[grid].trial_seconds * max(CORES)
        missed |= behind > MOST_BEHIND or spent > MOST_COST * cost
        costs = f"{cost:.0f}", f"{spent:.1f}", f"{spent / cost:.0%}"
        rows.append([grid, str(best), str(chosen), f"{behind:.1%}", *costs])
        print(f"{grid}, whole: " + ", ".join(f"{c} {seconds:.2f}s" for c, seconds in times.items()))
        print(races.text([tuned[grid]]), end="\n\n")
    print(table(rows))
    options.save.parent.mkdir(parents=True, exist_ok=True)
    saved = {grid: [[*each, s] for each, s in times.items()] for grid, (times, _) in tried.items()}
    options.save.write_text(json.dumps(saved))
    if missed:
        sys.exit(f"That misses a target: {MOST_BEHIND:.0%} behind, or {MOST_COST:.0%} of the cost.")


if __name__ == "__main__":
    main()
