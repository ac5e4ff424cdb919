"""What more workers in mid-run gain, and what one slow worker costs, on the local cluster.

    python -m benchmarks.elasticity [--only doubling|straggler] [--seconds 4]

Members sleep, each for its own time between 0.8 and 1.2 times `--seconds`, so that two cores can
stand for many workers. They read the clock themselves. A run lasts from its first member's start
until its last member's end.
"""

import argparse
import json
import sys
import time
from typing import Any

from benchmarks.lab import create, fresh_cluster, kubectl
from stretto.local.cluster import Cluster

LEAST_GAIN, MOST_DELAY = 0.95, 0.15
# The first worker to come is the slow one.
SCRIPT = """
cd "$0"
date +%s.%N >> starts
ln -s "$HOSTNAME" slow 2>/dev/null
[ "$(readlink slow)" = "$HOSTNAME" ] && factor=$2 || factor=1
sleep "$(( $1 * factor ))e-3"
echo "$STRETTO_MEMBER $(date +%s.%N)" >> ends
"""


class Run:
    """A stage, on a pool of its own."""

    def __init__(self, cluster: Cluster, name: str, workers: int) -> None:
        self._cluster, self._name = cluster, name
        self._directory = cluster.directory / name
        self._directory.mkdir()
        size = {"cpu": 1, "memory": "256Mi"}
        pool = {"site": "OnPrem", "worker": size, "maxWorkers": workers, "startupTime": "0s"}
        create(cluster, "WorkerPool", name, pool | {"nodeSelector": {"pool": name}})

    def start(self, count: int, seconds: float, slowness: int = 1, **fields: Any) -> "Run":
        # The same times in every run, spread evenly and in no order.
        shares = (0.8 + 0.4 * (index * 0.618034 % 1) for index in range(count))
        members = {"list": [{"ms": round(1000 * seconds * share)} for share in shares]}
        command = ["sh", "-c", SCRIPT, str(self._directory), "{{ ms }}", str(slowness)]
        spec = {
            "members": members,
            "template": {"image": "any", "command": command},
            "pools": [self._name],
            "store": {"volume": {"claimName": "results"}},
        }
        create(self._cluster, "EnsembleStage", self._name, spec | fields)
        return self

    def resize(self, workers: int) -> None:
        patch = json.dumps({"spec": {"maxWorkers": workers}})
        kubectl(self._cluster, "patch", "pool", self._name, "--type=merge", "-p", patch)

    def wait(self, condition: str) -> None:
        kubectl(self._cluster, "wait", f"--for={condition}", "--timeout=1h", f"stage/{self._name}")

    def began(self) -> float:
        return min(map(float, (self._directory / "starts").read_text().split()))

    def length(self) -> float:
        self.wait("condition=Complete")
        lines = (self._directory / "ends").read_text().splitlines()
        firsts = dict(map(str.split, reversed(lines)))
        return max(map(float, firsts.values())) - self.began()


def doubling(cluster: Cluster, seconds: float) -> bool:
    workers, count = 10, 600
    fixed, doubled = (Run(cluster, name, workers) for name in ("fixed", "doubled"))
    for run in (fixed, doubled):
        run.start(count, seconds)
    doubled.wait("jsonpath={.status.members.running}=10")
    time.sleep(count / workers * seconds / 4)
    edited = time.time() - doubled.began()
    doubled.resize(2 * workers)
    shorter, longer = doubled.length(), fixed.length()
    ideal = edited + (longer - edited) / 2
    gain = (longer - shorter) / (longer - ideal)
    print(f"{count} members on {workers} workers: {longer:.1f} s")
    print(
        f"With maxWorkers doubled after {edited:.1f} s: {shorter:.1f} s; the ideal is {ideal:.1f} s"
    )
    print(f"That is {gain:.1%} of the ideal gain, the new pods' start included.")
    return gain > LEAST_GAIN


def straggler(cluster: Cluster, seconds: float) -> bool:
    workers, count = 20, 240
    healthy = Run(cluster, "healthy", workers).start(count, seconds).length()
    print(f"{count} members on {workers} healthy workers: {healthy:.1f} s")
    delay = 0.0
    for name, speculate in (("without", False), ("with", True)):
        length = Run(cluster, name, workers).start(count, seconds, 10, speculate=speculate).length()
        delay = length / healthy - 1
        print(f"One is ten times slower, {name} speculate: {length:.1f} s, {delay:+.1%}")
    return delay <= MOST_DELAY


def main() -> None:
    cases = {"doubling": doubling, "straggler": straggler}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=cases)
    parser.add_argument("--seconds", type=float, default=4.0)
    options = parser.parse_args()
    with fresh_cluster() as cluster:
        chosen = [options.only] if options.only else list(cases)
        missed = [name for name in chosen if not cases[name](cluster, options.seconds)]
    if missed:
        sys.exit(f"Missed the target: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
