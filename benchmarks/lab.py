"""A local cluster for a benchmark, and what a user would do with it."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import psutil

from stretto.api.base import API_VERSION
from stretto.api.ledger import STAGE_UID_LABEL, LedgerSpec
from stretto.core.ledger import Stored
from stretto.local.cluster import Cluster, down, up


@contextlib.contextmanager
def fresh_cluster(**options: Any) -> Iterator[Cluster]:
    """The options are those of `up`."""
    with tempfile.TemporaryDirectory(prefix="stretto-bench-") as directory:
        cluster = up(Path(directory), tied_to=os.getpid(), **options)
        try:
            yield cluster
        finally:
            down(cluster.directory)


def kubectl(cluster: Cluster, *arguments: str, text: str = "") -> str:
    command = [str(cluster.kubectl), f"--kubeconfig={cluster.kubeconfig}", *arguments]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def create(cluster: Cluster, kind: str, name: str, spec: dict[str, Any]) -> str:
    """Returns the UID."""
    manifest = {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
    uid = "--output=jsonpath={.metadata.uid}"
    return kubectl(cluster, "create", "-f-", uid, text=json.dumps(manifest))


def ledger(cluster: Cluster, uid: str) -> Stored:
    found = json.loads(kubectl(cluster, "get", "ledgers", f"-l{STAGE_UID_LABEL}={uid}", "-ojson"))
    objects = {item["metadata"]["name"]: LedgerSpec(**item["spec"]) for item in found["items"]}
    return Stored(uid, objects)


def operator(cluster: Cluster) -> psutil.Process:
    return psutil.Process(json.loads(cluster.operator_record.read_text())["pid"])


def in_turn(timers: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """So that the machine's moods touch all alike."""
    measured = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: [each[name] for each in measured] for name in timers}


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system
