"""How long it takes from a step's last member to the next step's first, beside separate stages.

    python -m benchmarks.turnover [--cycles 20] [--members 8] [--workers 2] [--startup 0s]

Each cycle is an ensemble and a one-member step that takes all its outputs, through a volume. The
members read the clock themselves, so a gap includes storing, publishing, the ledger and fetching.
The peer is a script that applies each stage once `kubectl wait` has seen the last one Complete.
"""

import argparse
import itertools
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.lab import create, fresh_cluster, kubectl
from stretto.local.cluster import Cluster

TARGET = 1.0
STORE = {"volume": {"claimName": "results"}}


def spec(name: str, members: int, clock: Path) -> dict[str, Any]:
    note = f'echo "{name}-$STRETTO_CYCLE $(date +%s.%N)" >> "$0"'
    command = ["sh", "-c", f"{note}; sleep 0.2; touch out; {note}", str(clock)]
    template = {"image": "any", "command": command}
    return {"members": {"count": members}, "template": template, "outputs": ["out"]}


def run_workflow(cluster: Cluster, pool: str, cycles: int, members: int, clock: Path) -> None:
    state = {"step": "gather", "cycle": "Previous", "to": "state"}
    outputs = {"step": "spread", "members": "All", "to": "all"}
    steps = [
        {"name": "spread", "spec": spec("spread", members, clock) | {"inputs": [state]}},
        {"name": "gather", "spec": spec("gather", 1, clock) | {"inputs": [outputs]}},
    ]
    loop = {"name": "loop", "repeat": {"times": cycles}, "steps": steps}
    whole = {"store": STORE, "pools": [pool], "steps": [loop]}
    haste = {"budget": 1000, "objective": "Fastest"}
    create(cluster, "EnsembleWorkflow", pool, whole | haste)
    kubectl(cluster, "wait", "--for=condition=Complete", "--timeout=1h", f"ensembleworkflow/{pool}")


def run_stages(cluster: Cluster, pool: str, cycles: int, members: int, clock: Path) -> None:
    for index in range(2 * cycles):
        name = f"stage-{index}"
        own = spec(name, 1 if index % 2 else members, clock)
        create(cluster, "EnsembleStage", name, own | {"store": STORE, "pools": [pool]})
        kubectl(cluster, "wait", "--for=condition=Complete", "--timeout=1h", f"stage/{name}")


def gaps(clock: Path) -> list[float]:
    times = defaultdict(list)
    for run, time in map(str.split, clock.read_text().splitlines()):
        times[run].append(float(time))
    runs = sorted(times.values(), key=min)
    return [min(after) - max(before) for before, after in itertools.pairwise(runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cycles", type=int, default=20)
    parser.add_argument("--members", type=int, default=8)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--startup", default="0s", help="the pools' startupTime")
    options = parser.parse_args()

    common = {
        "worker": {"cpu": 1, "memory": "1Gi"},
        "maxWorkers": options.workers,
        "startupTime": options.startup,
    }
    peer = "separate stages, free pool"
    cases = {
        "a workflow, free pool": (run_workflow, "onprem"),
        "a workflow, priced pool": (run_workflow, "cloud"),
        peer: (run_stages, "onprem"),
    }
    found = {}
    with fresh_cluster() as cluster:
        create(cluster, "WorkerPool", "onprem", common | {"site": "OnPrem"})
        priced = {"site": "Cloud", "price": {"perWorkerHour": 1}}
        create(cluster, "WorkerPool", "cloud", common | priced)
        for index, (name, (run, pool)) in enumerate(cases.items()):
            clock = cluster.directory / f"clock-{index}"
            run(cluster, pool, options.cycles, options.members, clock)
            found[name] = gaps(clock)

    print(f"{2 * options.cycles - 1} changes of step, {options.workers} workers")
    print(f"{'':28}{'median':>9}{'worst':>9}")
    for name, each in found.items():
        print(f"{name:28}{statistics.median(each):8.2f}s{max(each):8.2f}s")
    if any(max(each) > TARGET for name, each in found.items() if name != peer):
        sys.exit(f"A change of step missed the target of {TARGET:g} s.")


if __name__ == "__main__":
    main()
