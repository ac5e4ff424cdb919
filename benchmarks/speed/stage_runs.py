"""Runs a stage on the local cluster, as a user would, and reads its times from its ledger."""

import itertools
import time
from typing import Any, NamedTuple

from benchmarks import lab
from stretto.core.journal import Trace
from stretto.local.layout import Cluster

_numbers = itertools.count()


class Times(NamedTuple):
    trace: Trace
    whole: float
    """From `kubectl create` until `kubectl wait` returns."""

    @property
    def working(self) -> float:
        """From the first worker being ready until the last member is published."""
        assert self.trace.finished is not None
        return self.trace.finished - min(w.ready for w in self.trace.workers if w.ready)


def add_pool(cluster: Cluster, name: str, workers: int, cpu: int) -> None:
    size = {"cpu": cpu, "memory": "4Gi"}
    spec = {"site": "OnPrem", "worker": size, "maxWorkers": workers, "startupTime": "0s"}
    lab.create(cluster, "WorkerPool", name, spec)


def run_stage(cluster: Cluster, members: dict[str, int], command: list[str], **spec: Any) -> Times:
    name, template = f"stage-{next(_numbers)}", {"image": "any", "command": command, "cores": 1}
    began = time.perf_counter()
    spec = {"members": members, "template": template} | spec
    uid = lab.create(cluster, "EnsembleStage", name, spec)
    lab.kubectl(cluster, "wait", "--for=condition=Complete", "--timeout=30m", f"stage/{name}")
    whole = time.perf_counter() - began
    trace = lab.ledger(cluster, uid).trace()
    if len(trace.attempts) != members["count"]:
        raise RuntimeError(f"{members} took {len(trace.attempts)} attempts: no fair round.")
    lab.kubectl(cluster, "delete", f"stage/{name}", "--cascade=foreground")
    return Times(trace, whole)
