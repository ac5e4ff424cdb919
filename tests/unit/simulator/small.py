"""A scenario small enough to work out by hand: 24 members of 100 s, two free workers, a cloud."""

import yaml

from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.simulator.scenario import Scenario
from stretto.simulator.world import World

API = "stretto.dev/v1alpha1"


def pool(name, workers, cpu=4, **spec):
    usual = {"site": "Cloud", "worker": {"cpu": cpu, "memory": "8Gi"}, "startupTime": "10s"}
    spec = usual | {"maxWorkers": workers} | spec
    return {"apiVersion": API, "kind": "WorkerPool", "metadata": {"name": name}, "spec": spec}


def cloud(workers=30, cpu=4, **price):
    """A worker costs 0.001 a second."""
    return pool("cloud", workers, cpu, price={"perWorkerHour": 3.6} | price)


def documents(pools=None, world=None, metadata=None, **spec):
    spec = {
        "members": {"count": 24},
        "template": {"image": "model", "command": ["model"]},
        "deadline": "10m",
    } | spec
    world = {"memberWork": [100] * spec["members"]["count"]} | (world or {})
    metadata = {"name": "small"} | (metadata or {})
    return [
        *([pool("onprem", 2), cloud()] if pools is None else pools),
        {"apiVersion": API, "kind": "EnsembleStage", "metadata": metadata, "spec": spec},
        {"apiVersion": API, "kind": "World", "spec": world},
    ]


def text(**changes):
    return yaml.safe_dump_all(documents(**changes))


def scenario(**changes):
    *pools, stage, world = documents(**changes)
    return Scenario(
        [WorkerPool.model_validate(each) for each in pools],
        EnsembleStage.model_validate(stage),
        World.model_validate(world).spec,
    )
