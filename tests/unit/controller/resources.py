"""Small stages and pools, as the API server would give them."""

from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.controller.pods import worker_pod


def stage(name="forecast", uid="uid-1", **spec):
    usual = {"members": {"count": 4}, "template": {"image": "flow:1", "command": ["flow"]}}
    metadata = {"name": name, "namespace": "team", "uid": uid}
    return EnsembleStage.model_validate({"metadata": metadata, "spec": usual | spec})


def pool(name="onprem", **spec):
    usual = {"site": "OnPrem", "worker": {"cpu": 4, "memory": "8Gi"}, "maxWorkers": 2}
    return WorkerPool.model_validate({"metadata": {"name": name}, "spec": usual | spec})


def pod_of(owner, *rest):
    return worker_pod(owner, owner.spec, *rest)
