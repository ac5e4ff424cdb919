"""Generates workflows of ten cycles for the simulator, each with its pools and its World."""

import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.planner import scenarios
from stretto.api.pool import WorkerPool
from stretto.api.workflow import EnsembleWorkflow
from stretto.simulator.world import WorldSpec

CYCLES = 10
FAMILIES = ("metered", "hourly", "spot", "queue", "slowdown", "drift")
_CORES = 4
# The deadline lies this far, at least, above the time that `_soonest` gives.
_ROOM = 1.15


@dataclass(frozen=True)
class Case:
    family: str
    pools: list[WorkerPool]
    workflow: EnsembleWorkflow
    world: WorldSpec
    # In order: a step's name, and the work of its members.
    runs: list[tuple[str, list[float]]]
    deadline: float


def generate(seed: int, index: int) -> Case:
    random, family = np.random.default_rng([seed, index]), FAMILIES[index % len(FAMILIES)]
    members, mean = int(random.choice([32, 48, 64])), random.uniform(90, 400)
    own = scenarios.draw_work(random, str(random.choice(scenarios.SHAPES)), members)
    forecasts = mean * own / own.mean() * random.lognormal(0, 0.1, (CYCLES, members))
    # In every other round it is not the same members that are slow in each cycle.
    if index // len(FAMILIES) % 2:
        forecasts = random.permuted(forecasts, axis=1)
    if family == "drift":
        forecasts *= np.geomspace(1, random.choice([0.6, 1.6]), CYCLES)[:, None]
    analyses = mean * random.uniform(0.1, 0.6) * random.lognormal(0, 0.1, (CYCLES, 1))
    work = {"forecast": forecasts.round(1), "analysis": analyses.round(1)}
    runs = [(name, work[name][cycle].tolist()) for cycle in range(CYCLES) for name in work]

    pools, truths = _pools(random, family, members)
    # From the least that is feasible towards what on-prem needs by itself, so that renting pays.
    least, alone = _ROOM * _soonest(runs, truths), _alone(runs, pools[0])
    deadline = round(least + random.uniform(0.1, 0.7) * max(alone - least, 0))
    if family == "slowdown":
        at, factor = deadline * random.uniform(0.15, 0.65), random.uniform(0.5, 0.8)
        truths["onprem"]["slowdown"] = {"at": round(at), "factor": round(factor, 2)}

    steps = [
        {"name": "forecast", "spec": stage_spec("forecast", members)},
        {"name": "analysis", "after": ["forecast"], "spec": stage_spec("analysis", 1)},
    ]
    cycle = {"name": "cycle", "repeat": {"times": CYCLES}, "steps": steps}
    workflow = {"metadata": {"name": "run"}, "spec": {"deadline": f"{deadline}s", "steps": [cycle]}}
    by_step = {f"cycle.{name}": {"memberWork": w.ravel().tolist()} for name, w in work.items()}
    return Case(
        family,
        [WorkerPool.model_validate(pool) for pool in pools],
        EnsembleWorkflow.model_validate(workflow),
        WorldSpec.model_validate({"steps": by_step, "pools": truths}),
        runs,
        deadline,
    )


def stage_spec(name: str, members: int) -> dict[str, Any]:
    template = {"image": "model", "command": [name], "cores": _CORES}
    return {"members": {"count": members}, "template": template}


def _pools(
    random: np.random.Generator, family: str, members: int
) -> tuple[list[scenarios.Document], dict[str, Any]]:
    """On-prem comes first. Every worker runs one member at a time."""
    startup, hourly = float(random.choice([45, 90, 180])), family == "hourly"
    wait = random.uniform(200, 600) if family == "queue" else 15
    pools = [scenarios.pool("onprem", _CORES, round(members * random.uniform(0.08, 0.25)), 15)]
    truths: dict[str, Any] = {"onprem": {"startupSeconds": scenarios.waits(random, wait, 4)}}
    prices = {"cloud": (0.04, 0.06)} | ({"spot": (0.013, 0.025)} if family == "spot" else {})
    for name, per_core in prices.items():
        price = _CORES * random.uniform(*per_core)
        pools.append(scenarios.pool(name, _CORES, members, startup, price, hourly))
        truths[name] = {
            "speed": round(random.lognormal(0, 0.2), 4),
            "startupSeconds": scenarios.waits(random, startup, 16),
        }
    if family == "spot":
        pools[-1]["spec"]["preemptible"] = True
        lives = 1 + random.exponential(random.uniform(1800, 9000), 64)
        truths["spot"]["lifetimeSeconds"] = lives.round(1).tolist()
    return pools, truths


def _soonest(runs: list[tuple[str, list[float]]], truths: dict[str, Any]) -> float:
    """A schedule that exists and needs no hindsight: rent a cloud worker for every member at the
    start, and keep them all."""
    cloud = truths["cloud"]
    return float(max(cloud["startupSeconds"]) + sum(max(w) for _, w in runs) / cloud["speed"])


def _alone(runs: list[tuple[str, list[float]]], onprem: scenarios.Document) -> float:
    total = 0.0
    for _, work in runs:
        ends = [0.0] * onprem["spec"]["maxWorkers"]
        for seconds in work:
            heapq.heapreplace(ends, ends[0] + seconds)
        total += max(ends)
    return total
