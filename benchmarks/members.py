"""How fast `stretto members` answers for a large stage, beside kubectl fetching the same ledger.

    python -m benchmarks.members [--members 100000] [--rounds 3]

No program runs: the real core is told of attempts, and its ledger and status are put into the local
cluster. Each time is a whole process's, from its start until the last byte is in a file.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
from collections import deque
from pathlib import Path
from typing import Any

from benchmarks.lab import fresh_cluster, kubectl
from stretto.api.base import API_VERSION
from stretto.api.ledger import STAGE_UID_LABEL, head_name
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.controller.pods import owned_by
from stretto.core import events, instructions, ledger, status
from stretto.core.design import Design
from stretto.core.planning.plan import Lease, Note, Plan, Request
from stretto.core.reactor import Reactor
from stretto.core.stage import Stage
from stretto.local.cluster import Cluster
from stretto.parameters.table import SEPARATOR, Table

TARGET_SECONDS = 5.0
"""For 100,000 members."""
WORKERS = 50
CRASH = events.Failure("ExitCode", 1, "The command exited with 1. Error: the solver diverged")
# A child starts with its parent's peak memory, so commands are run from a small process.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - began, peak / 1024, file=sys.stderr)
"""


def designs(count: int) -> dict[str, tuple[dict[str, Any], Table | None]]:
    draw = random.Random(0).random
    rows = [SEPARATOR.join(f"{draw() * 500:.2f}" for _ in range(10)) for _ in range(count)]
    axes = {"permeability": [50 * (i + 1) for i in range(10)], "skin": [i / 4 for i in range(10)]}
    sample = {name: {"normal": {"mean": 0, "std": 1}} for name in ("a", "b", "c")}
    table = Table(tuple(f"layer{i}" for i in range(10)), rows)
    return {
        "grid": ({"grid": axes | {"case": list(range(100))}, "count": count // 10_000}, None),
        "table": ({"table": {"path": "design.csv"}}, table),
        "sample": ({"count": count, "sample": sample}, None),
        "hypercube": ({"count": count, "sample": sample, "sampling": "LatinHypercube"}, None),
    }


def finished(resource: EnsembleStage, table: Table | None) -> tuple[Stage, float]:
    """The stage after all its members have ended; one in a hundred fails, and is retried."""
    reactor, uid, now = Reactor(), resource.metadata.uid, resource.created
    size, draw = {"cpu": 1, "memory": "8Gi"}, random.Random(1).random
    spec = {"site": "OnPrem", "worker": size, "maxWorkers": WORKERS}
    pool = WorkerPool.model_validate({"metadata": {"name": "onprem"}, "spec": spec})
    reactor.handle(events.PoolSeen(now, pool))
    reactor.handle(events.StageAdded(now, uid, resource, {}, Design(resource.spec.members, table)))
    requests, reasons = (Request("onprem", WORKERS, Lease()),), {"onprem": Note("Added", "")}
    plan = Plan(made=now, review_at=math.inf, requests=requests, reasons=reasons)
    todo = deque(reactor.handle(events.PlanMade(now, uid, plan)))
    while todo:
        now += draw()
        event: events.Event
        match todo.popleft():
            case instructions.RequestWorker(worker=worker):
                event = events.WorkerConnected(now, uid, worker)
            case instructions.StartAttempt(worker=worker, attempt=key) if key.member % 100 == 7:
                event = events.AttemptEnded(now, uid, worker, key, "failed", draw(), CRASH)
            case instructions.StartAttempt(worker=worker, attempt=key):
                found = events.Findings(
                    cpu_seconds=round(40 * draw(), 3),
                    peak_memory=int(2**20 * draw()) * 1024,
                    summary=json.dumps({"oil": round(1e6 * draw(), 1), "wct": round(draw(), 4)}),
                )
                event = events.AttemptEnded(
                    now, uid, worker, key, "succeeded", 40 * draw(), findings=found
                )
            case instructions.Publish(worker=worker, attempt=key):
                event = events.PublishEnded(now, uid, worker, key.member)
            case instructions.ReleaseWorker(worker=worker):
                event = events.WorkerEnded(now, uid, worker, now, "", None)
            case _:
                continue
        todo += reactor.handle(event)
    return reactor.stages[uid], now


def create(cluster: Cluster, name: str, members: dict[str, Any], table: Table | None) -> str:
    """Returns the UID."""
    spec = {
        "members": members,
        "template": {"image": "any", "command": ["true"]},
        "store": {"volume": {"claimName": "results"}},
        "quorum": "90%",
    }
    manifest = {"apiVersion": API_VERSION, "kind": "EnsembleStage", "metadata": {"name": name}}
    text = json.dumps(manifest | {"spec": spec})
    created = kubectl(cluster, "create", "-f-", "-ojson", text=text)
    resource = EnsembleStage.model_validate_json(created)
    stage, now = finished(resource, table)
    write = ledger.prepare(stage, now)
    items = [
        manifest | {"kind": "Ledger", "metadata": owned_by(resource, key), "spec": part.manifest()}
        for key, part in (write.chunks | {head_name(stage.uid): write.head}).items()
    ]
    listed = {"apiVersion": "v1", "kind": "List", "items": items}
    kubectl(cluster, "create", "-f-", "--validate=false", text=json.dumps(listed))
    patch = json.dumps({"status": status.status(stage, now).manifest()})
    kubectl(cluster, "patch", "stage", name, "--subresource=status", "--type=merge", "-p", patch)
    return stage.uid


def measure(command: list[str], out: Path) -> tuple[float, float]:
    """Seconds, and peak MiB."""
    with out.open("wb") as file:
        wrapped = [sys.executable, "-S", "-c", MEASURE, *command]
        run = subprocess.run(wrapped, stdout=file, stderr=subprocess.PIPE, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    seconds, peak = run.stderr.split()[-2:]
    return float(seconds), float(peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--members", type=int, default=100_000, help="a multiple of 10,000")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    count, worst = options.members, 0.0
    if count <= 0 or count % 10_000:
        parser.error("--members must be a multiple of 10,000")

    print(f"{count:,} members, on {os.cpu_count()} cores")
    print(f"{'':44}{'median':>9}{'worst':>9}{'MiB':>7}")
    with fresh_cluster(operator=False) as cluster:
        out, config = cluster.directory / "out", f"--kubeconfig={cluster.kubeconfig}"
        for name, (members, table) in designs(count).items():
            selector = f"-l{STAGE_UID_LABEL}={create(cluster, name, members, table)}"
            peer = [str(cluster.kubectl), config, "get", "ledgers", selector, "-ojson"]
            ours = [sys.executable, "-m", "stretto", config, "members", name]
            # Each with the lines that it must print.
            commands = {
                "kubectl get ledgers -o json": (peer, None),
                "members": (ours, count + 1),
                "members -o json": ([*ours, "-o", "json"], count + 2),
                "members --state failed": ([*ours, "--state", "failed"], count // 100 + 1),
            }
            for label, (command, lines) in commands.items():
                times, peaks = zip(
                    *(measure(command, out) for _ in range(options.rounds)), strict=True
                )
                if lines and (printed := out.read_bytes().count(b"\n")) != lines:
                    sys.exit(f"{label} printed {printed} lines, not {lines}.")
                worst = max(worst, *times) if lines else worst
                figures = f"{statistics.median(times):8.2f}s{max(times):8.2f}s{max(peaks):7.0f}"
                print(f"{name:12}{label:32}{figures}", flush=True)
    if worst > (target := TARGET_SECONDS * max(count / 100_000, 1)):
        sys.exit(f"A round missed the target of {target:g} s.")


if __name__ == "__main__":
    main()
