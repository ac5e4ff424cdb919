"""The demo's 128 reservoir members on 2 workers, beside a bare loop, and across sites.

The loop is xargs, which makes a directory for each member and leaves its outputs there. It has the
same seeds, and the cluster is idle meanwhile. Stretto is timed from its first worker being ready
until the last member is published. For the distance, the store is S3, and both it and the operator
are reached through a relay that adds 50 ms to a round trip, or nothing.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

from benchmarks import lab
from benchmarks.speed.distance import Distance, distance
from benchmarks.speed.results import Panel, Result, Row
from benchmarks.speed.stage_runs import add_pool, run_stage
from stretto.agent.launch import member_seed
from stretto.cli.demo.specs import COMMAND
from stretto.local import reservoir, s3
from stretto.local.control_plane import some_free_ports
from stretto.local.layout import Cluster

MEMBERS, WORKERS, SEED = 128, 2, 42
ROUND_TRIP = 0.05
OUTPUTS = ["wells.csv", "state.npz"]
LOOP, VOLUME, NEAR, FAR = "a bare loop", "Stretto, volume", "Stretto, S3", "Stretto, S3, 50 ms away"

_MEMBER = 'mkdir "$0" && cd "$0" && STRETTO_SEED="$0" exec {} > log 2>&1'


def install() -> None:
    reservoir.install()
    s3.install()


def _loop(cluster: Cluster) -> float:
    seeds = "".join(f"{member_seed(SEED, member)}\n" for member in range(MEMBERS))
    path = os.pathsep.join([*map(str, reservoir.install()), os.environ["PATH"]])
    command = ["xargs", f"-P{WORKERS}", "-n1", "sh", "-c", _MEMBER.format(" ".join(COMMAND))]
    with tempfile.TemporaryDirectory(dir=cluster.directory) as directory:
        began = time.perf_counter()
        subprocess.run(command, input=seeds.encode(), cwd=directory, env={"PATH": path}, check=True)
        return time.perf_counter() - began


def _stage(cluster: Cluster, store: dict[str, Any]) -> float:
    members = {"count": MEMBERS, "seed": SEED}
    return run_stage(cluster, members, COMMAND, outputs=OUTPUTS, store=store).working


@contextlib.contextmanager
def _operator(cluster: Cluster, way: Distance) -> Iterator[None]:
    dispatch, metrics = some_free_ports(2)
    command = [sys.executable, "-m", "stretto", "operator", f"--kubeconfig={cluster.kubeconfig}"]
    command += [f"--dispatch-address=127.0.0.1:{dispatch}", f"--tls-dir={cluster.state / 'tls'}"]
    command += [f"--advertise-address=127.0.0.1:{way.relay(dispatch)}"]
    command += [f"--metrics-address=127.0.0.1:{metrics}"]
    with cluster.log("operator").open("w") as log, subprocess.Popen(command, stderr=log) as running:
        try:
            lab.kubectl(cluster, "wait", "--for=jsonpath={.status.agentImage}", "workerpool/onprem")
            yield
        finally:
            running.terminate()


def _bucket(cluster: Cluster, way: Distance) -> dict[str, Any]:
    server = s3.S3Server(s3.install(), cluster.s3)
    endpoint = f"http://127.0.0.1:{way.relay(int(server.endpoint.rpartition(':')[2]))}"
    return {"s3": {"url": server.new_bucket(), "endpoint": endpoint, "secretName": s3.SECRET}}


def _measure(rounds: int) -> dict[str, list[float]]:
    options = {"operator": False, "s3": True, "extra_path": reservoir.install()}
    with lab.fresh_cluster(**options) as cluster, distance() as way:
        add_pool(cluster, "onprem", WORKERS, cpu=1)
        bucket = _bucket(cluster, way)

        def at(round_trip: float, store: dict[str, Any]) -> float:
            way.round_trip = round_trip
            return _stage(cluster, store)

        timers: dict[str, Callable[[], float]] = {
            LOOP: lambda: _loop(cluster),
            VOLUME: lambda: at(0, {"volume": {"claimName": "results"}}),
            NEAR: lambda: at(0, bucket),
            FAR: lambda: at(ROUND_TRIP, bucket),
        }
        with _operator(cluster, way):
            return lab.in_turn(timers, rounds)


def run(rounds: int) -> Result:
    times = _measure(rounds)

    def row(case: str, ours: str, its: str, beside: str) -> Row:
        more = median(a / b for a, b in zip(times[ours], times[its], strict=True)) - 1
        figures = f"{median(times[ours]):.1f} s: {more:+.1%}"
        return Row(case, figures, f"{beside}: {median(times[its]):.1f} s", "+3%", more <= 0.03)

    title = f"{MEMBERS} reservoir members"
    rows = [
        row(f"{title}, outputs on a volume", VOLUME, LOOP, LOOP),
        row("The same on S3, 50 ms from it and the operator", FAR, NEAR, "no delay"),
    ]
    return Result(rows, [Panel(title, "seconds; less is better", times)])
