"""How fast short members get through Stretto, beside xargs running the same command.

    python benchmarks/dispatch.py [--members 2000] [--workers 4] [--rounds 3]

A round lasts from the first worker being ready, by the ledger, until `kubectl wait` has seen the
stage Complete. The cluster, the operator and the workers all share this machine's cores.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

from stretto.api.base import API_VERSION
from stretto.api.ledger import STAGE_UID_LABEL, LedgerSpec
from stretto.core.ledger import Stored
from stretto.local.cluster import Cluster, down, up

TARGET_RATE = 100.0
"""Members a second: 2,000 in 20 s."""


def kubectl(cluster: Cluster, *arguments: str, text: str = "") -> str:
    command = [str(cluster.kubectl), f"--kubeconfig={cluster.kubeconfig}", *arguments]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def create(cluster: Cluster, kind: str, name: str, spec: dict[str, Any]) -> str:
    """Returns the UID."""
    manifest = {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
    uid = "--output=jsonpath={.metadata.uid}"
    return kubectl(cluster, "create", "-f-", uid, text=json.dumps(manifest))


def time_stage(cluster: Cluster, name: str, members: int, workers: int, store: bool) -> float:
    spec: dict[str, Any] = {
        "members": {"count": members},
        "template": {"image": "any", "command": ["true"]},
    }
    if store:
        spec["store"] = {"volume": {"claimName": "results"}}
    uid = create(cluster, "EnsembleStage", name, spec)
    kubectl(cluster, "wait", "--for=condition=Complete", "--timeout=30m", f"stage/{name}")
    seen = time.time()

    ledgers = json.loads(kubectl(cluster, "get", "ledgers", f"-l{STAGE_UID_LABEL}={uid}", "-ojson"))
    objects = {item["metadata"]["name"]: LedgerSpec(**item["spec"]) for item in ledgers["items"]}
    trace = Stored(uid, objects).trace()
    if len(trace.attempts) != members or len(trace.workers) != workers:
        sys.exit(f"{len(trace.attempts)} attempts on {len(trace.workers)} workers: no fair round.")
    return seen - min(worker.ready for worker in trace.workers if worker.ready is not None)


def time_xargs(members: int, workers: int) -> float:
    began = time.perf_counter()
    subprocess.run(["xargs", f"-P{workers}", "-n1", "true"], input=b"x\n" * members, check=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--members", type=int, default=2000)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    members, workers = options.members, options.workers

    peer, bare, stored = f"xargs -P{workers}", "Stretto, no store", "Stretto, volume store"
    times: dict[str, list[float]] = {peer: [], bare: [], stored: []}
    with tempfile.TemporaryDirectory(prefix="stretto-dispatch-") as directory:
        cluster = up(Path(directory), tied_to=os.getpid())
        try:
            size = {"cpu": 1, "memory": "1Gi"}
            pool = {"site": "OnPrem", "worker": size, "maxWorkers": workers, "startupTime": "0s"}
            create(cluster, "WorkerPool", "onprem", pool)
            operator = psutil.Process(json.loads(cluster.operator_record.read_text())["pid"])
            cpu_before = sum(operator.cpu_times()[:2])
            for index in range(options.rounds):
                times[peer].append(time_xargs(members, workers))
                times[bare].append(time_stage(cluster, f"bare-{index}", members, workers, False))
                times[stored].append(time_stage(cluster, f"kept-{index}", members, workers, True))
            cpu = (sum(operator.cpu_times()[:2]) - cpu_before) / (2 * options.rounds * members)
            memory = operator.memory_info().rss / 2**20
        finally:
            down(cluster.directory)

    print(f"{members} runs of `true`, {workers} at a time, on {os.cpu_count()} cores")
    print(f"{'':24}{'median':>9}{'worst':>9}{'a second':>10}")
    for name, rounds in times.items():
        median = statistics.median(rounds)
        print(f"{name:24}{median:8.2f}s{max(rounds):8.2f}s{members / median:10.0f}")
    print(f"The operator: {cpu * 1000:.2f} ms of CPU for each member, and {memory:.0f} MiB")
    if max(times[bare] + times[stored]) > (target := members / TARGET_RATE):
        sys.exit(f"A round missed the target of {target:g} s.")


if __name__ == "__main__":
    main()
