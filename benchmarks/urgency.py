"""How soon urgent and recurring stages begin on the local cluster, beside ordinary ones.

    python -m benchmarks.urgency [--only preemption|recurrence]

A time is from before `kubectl create` until members have read the clock.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.lab import create, fresh_cluster, kubectl
from stretto.local.cluster import Cluster

GRACE, SLACK, WARM = 10, 5.0, 3.0
STARTUP, PERIOD, RUNS = 30, 60, 8
# A second of a placeholder costs 1, so this pays for three holds but not for five.
CAP = 260
SIZE = {"cpu": 1, "memory": "1Gi"}
# It counts to 40 and ignores SIGTERM, so it takes as long to stop as any member can.
VICTIM = """trap '' TERM; cd "$STRETTO_CHECKPOINT"; n=$(cat n 2>/dev/null || echo 0)
echo $n >> "$0"; while [ $n -lt 40 ]; do sleep 1; n=$((n + 1)); echo $n > t; mv t n; done"""


def lines(path: Path, count: int) -> list[float]:
    while len(found := path.read_text().split() if path.exists() else []) < count:
        time.sleep(0.05)
    return list(map(float, found))


def complete(cluster: Cluster, name: str) -> None:
    kubectl(cluster, "wait", "--for=condition=Complete", "--timeout=5m", f"stage/{name}")


def begin(cluster: Cluster, name: str, count: int, stay: int, spec: dict[str, Any]) -> float:
    """Returns the seconds until all its members run."""
    clock, began = cluster.directory / name, time.time()
    command = ["sh", "-c", f'date +%s.%N >> "$0"; sleep {stay}', str(clock)]
    template = {"image": "forecast", "command": command}
    create(
        cluster, "EnsembleStage", name, {"members": {"count": count}, "template": template} | spec
    )
    return max(lines(clock, count)) - began


def preemption(cluster: Cluster) -> bool:
    kubectl(cluster, "create", "priorityclass", "preempt", "--value=1000")
    urgency, met = {"Critical": {"priorityClassName": "preempt"}}, True
    for name, level, most in (("a", "Normal", 2), ("b", "Critical", 2), ("c", "Critical", 9)):
        pool = {"site": "OnPrem", "worker": SIZE, "maxWorkers": most, "startupTime": "0s"}
        create(cluster, "WorkerPool", name, pool | {"urgency": urgency})
        kubectl(cluster, "annotate", "pool", name, "local.stretto.dev/nodes=2")
        counts = cluster.directory / f"counts-{name}"
        template = {"image": "sweep", "command": ["sh", "-c", VICTIM, str(counts)]}
        sweep = {
            "members": {"count": 2},
            "template": template | {"podTemplate": {"terminationGracePeriodSeconds": GRACE}},
            "store": {"volume": {"claimName": "results"}},
        }
        create(cluster, "EnsembleStage", f"sweep-{name}", sweep | {"pools": [name], "retries": 0})
        lines(counts, 2)
        storm = {"pools": [name], "urgency": level, "deadline": "1m"}
        seconds = begin(cluster, f"storm-{name}", 2, 5, storm)
        complete(cluster, f"sweep-{name}")
        short = "maxWorkers" if most == 2 else "nodes"
        resumed = f"victims resumed from {lines(counts, 2)[2:]}"
        print(f"{level}, short of {short}: {seconds:.1f} s; {resumed}", flush=True)
        met &= level == "Normal" or seconds <= GRACE + SLACK
    return met


def recurrence(cluster: Cluster) -> bool:
    pool = {"site": "Cloud", "worker": SIZE, "maxWorkers": 4, "startupTime": f"{STARTUP}s"}
    terms = {"price": {"perWorkerHour": 3600}, "prewarm": {"maxCostPerDay": CAP}}
    create(cluster, "WorkerPool", "cloud", pool | terms)
    first, times = time.time(), []
    for run in range(RUNS):
        time.sleep(max(first + run * PERIOD - time.time(), 0))
        times.append(begin(cluster, f"run-{run}", 1, 1, {"pools": ["cloud"], "budget": 500}))
        print(f"Run {run + 1}: {times[-1]:.1f} s", flush=True)
    score = json.loads(kubectl(cluster, "get", "pool", "cloud", "-ojson"))["status"]["prewarm"]
    told = ("hits", "misses", "secondsSaved", "wasted", "costLastDay")
    print(", ".join(f"{name} {score[name]:.4g}" for name in told), f"of a cap of {CAP}")
    return max(times[3:6]) <= WARM and score["costLastDay"] <= CAP


def main() -> None:
    cases = {"preemption": preemption, "recurrence": recurrence}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=cases)
    only = parser.parse_args().only
    with fresh_cluster() as cluster:
        missed = [n for n, case in cases.items() if only in (None, n) and not case(cluster)]
    if missed:
        sys.exit(f"The target is missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
