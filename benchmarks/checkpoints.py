"""What checkpoints add to a reservoir member, beside the same member without them.

    python -m benchmarks.checkpoints [--seconds 300] [--interval 30s] [--grid 50x50x20]

The two run at the same time, each on a worker of its own, so that the machine's moods touch both.
Checkpoints go to the local cluster's S3 server. Times are from the ledger.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.lab import create, fresh_cluster, kubectl
from stretto.client import Client
from stretto.local import reservoir, s3
from stretto.local.cluster import Cluster

TARGET = 0.02
DAYS_A_STEP = 2
COMMANDS = {"without": ["env", "-u", "STRETTO_CHECKPOINT"], "with": []}


def member(grid: str, steps: int) -> list[str]:
    return ["reservoir", f"--grid={grid}", f"--steps={steps}", f"--days={DAYS_A_STEP * steps}"]


def steps_for(seconds: float, grid: str, programs: Path, directory: Path) -> int:
    def run(steps: int) -> float:
        began = time.perf_counter()
        command = [str(programs / "reservoir"), *member(grid, steps)[1:]]
        subprocess.run(command, cwd=directory, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began

    run(1)
    return round(seconds * 20 / (run(22) - run(2)))


def agents(cluster: Cluster) -> dict[str, psutil.Process]:
    """By the stage that each serves."""
    supervisor = psutil.Process(int(cluster.lock.read_text()))
    found = (each for each in supervisor.children(recursive=True) if each.name() == "agent")
    return {each.environ()["HOSTNAME"].partition("-")[0]: each for each in found}


def race(cluster: Cluster, command: list[str], interval: str) -> dict[str, float]:
    """Returns the CPU seconds of each one's agent, which makes the copies."""
    server = s3.S3Server(s3.install(), cluster.s3)
    keys = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}}
    kubectl(cluster, "create", "-f-", text=json.dumps(keys | {"stringData": dict(server.keys)}))
    bucket = {"url": server.new_bucket(), "endpoint": server.endpoint, "secretName": "keys"}
    size = {"cpu": 1, "memory": "2Gi"}
    create(cluster, "WorkerPool", "onprem", {"site": "OnPrem", "worker": size, "maxWorkers": 2})
    for name, prefix in COMMANDS.items():
        spec = {
            "members": {"count": 1},
            "template": {"image": "any", "command": prefix + command},
            "store": {"s3": bucket},
            "checkpointInterval": interval,
        }
        create(cluster, "EnsembleStage", name, spec)
    both = [f"stage/{name}" for name in COMMANDS]
    kubectl(cluster, "wait", "--for=jsonpath={.status.members.running}=1", "--timeout=5m", *both)
    cpu, running = dict[str, float](), agents(cluster)
    while running:
        for name, agent in list(running.items()):
            try:
                cpu[name] = sum(agent.cpu_times()[:2])
            except psutil.NoSuchProcess:
                del running[name]
        time.sleep(0.5)
    kubectl(cluster, "wait", "--for=condition=Complete", "--timeout=5m", *both)
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--interval", default="30s")
    parser.add_argument("--grid", default="50x50x20")
    options = parser.parse_args()
    programs, times = reservoir.install(), {}
    with tempfile.TemporaryDirectory(prefix="stretto-checkpoints-") as directory:
        steps = steps_for(options.seconds, options.grid, programs[0], Path(directory))
    with fresh_cluster(s3=True, extra_path=programs) as cluster:
        cpu = race(cluster, member(options.grid, steps), options.interval)
        print(f"{options.grid} cells, {steps} steps, a copy every {options.interval}")
        print(f"{'':22}{'time':>9}{'its CPU':>10}{'the agent':>11}")
        for name in COMMANDS:
            (ran,) = Client(cluster.kubeconfig).stage(name).members()
            times[name] = ran.seconds or 0
            cells = f"{ran.seconds:8.1f}s{ran.cpu_seconds:9.1f}s{cpu[name]:10.2f}s"
            print(f"{f'{name} checkpoints':22}{cells}")
    added = times["with"] / times["without"] - 1
    print(f"Checkpoints add {added:+.2%}.")
    if added >= TARGET:
        sys.exit(f"That misses the target of {TARGET:.0%}.")


if __name__ == "__main__":
    main()
