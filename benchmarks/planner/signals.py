"""Deadlines met and true cost when pools change, with signals and without, on the same worlds.

python -m benchmarks.planner.signals [--count 60] [--seed S]
"""

import math
from dataclasses import replace
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.planner import cases, scenarios, scores
from benchmarks.planner.sites import deadline
from stretto.api.pool import WorkerPool
from stretto.api.signals import Signals
from stretto.simulator.scenario import Scenario
from stretto.simulator.world import PoolTruth

FAMILIES = ("slowdown", "drift", "price", "capacity", "startup", "quiet")


class Pair(NamedTuple):
    family: str
    blind: scores.Score
    told: scores.Score


def generated(count: int, seed: int) -> list[cases.Case]:
    """The planner benchmark's metered scenarios, each with one kind of change."""
    step = len(scenarios.FAMILIES)
    found = []
    for index, (_, plain) in enumerate(cases.generated(count * step, seed)[::step]):
        family, random = FAMILIES[index % len(FAMILIES)], np.random.default_rng([seed, index, 1])
        changes = _changes(family, plain, random)
        noise = random.uniform(0.1, 0.3) if family == "quiet" else random.uniform(0, 0.1)
        truths = {
            name: PoolTruth.model_validate(
                truth.manifest()
                | changes.get(name, {})
                | {"signalNoise": noise, "signalSeed": index}
            )
            for name, truth in plain.world.pools.items()
        }
        world = plain.world.model_copy(update={"pools": truths})
        found.append(cases.Case(f"{family}_{seed}_{index}", replace(plain, world=world)))
    return found


def _changes(family: str, plain: Scenario, random: np.random.Generator) -> dict[str, Any]:
    length = deadline(plain)
    at = length * random.uniform(0.05, 0.95)
    best = min((pool for pool in plain.pools if pool.spec.price), key=lambda p: _price(plain, p))
    name = best.metadata.name
    match family:
        case "slowdown":
            slowed = random.choice(["onprem", name], p=[0.7, 0.3])
            return {slowed: {"speedChanges": [{"at": at, "factor": random.uniform(0.25, 0.7)}]}}
        case "drift":
            times = np.arange(0, 3 * length, 60.0)
            return {pool: {"speedChanges": _wandering(times, random)} for pool in ("onprem", name)}
        case "price":
            return {name: {"priceChanges": [{"at": at, "factor": random.uniform(1.5, 4)}]}}
        case "capacity":
            gone = {"at": at * random.integers(2), "workers": int(random.integers(3))}
            return {name: {"capacityChanges": [gone]}}
        case "startup":
            # A batch queue from the start, or a cloud that turns slow.
            pool, since = ("onprem", 0.0) if random.random() < 0.5 else (name, at / 2)
            usual = np.mean(plain.world.pools[pool].startup_seconds or [])
            factor = length * random.uniform(0.15, 0.7) / usual
            return {pool: {"startupChanges": [{"at": since, "factor": factor}]}}
    return {}


def _wandering(times: np.ndarray, random: np.random.Generator) -> list[dict[str, float]]:
    """Load from neighbours, which comes and goes over about twenty minutes."""
    load, changes = 0.0, []
    for time in times.tolist():
        load = 0.95 * load + random.normal(0, 0.12)
        changes.append({"at": time, "factor": math.exp(-abs(load))})
    return changes


def _price(plain: Scenario, pool: WorkerPool) -> float:
    assert pool.spec.price
    return pool.spec.price.per_worker_hour / plain.world.pools[pool.metadata.name].speed


def _with_signals(pool: WorkerPool) -> WorkerPool:
    price = "price" if pool.spec.price else None
    signals = Signals(price=price, capacity="capacity", speed="speed", startup="startup")
    return pool.model_copy(update={"spec": pool.spec.model_copy(update={"signals": signals})})


def _score(scenario: Scenario) -> scores.Score:
    trace, status = scenario.run()
    finish = trace.finished if status.phase == "Succeeded" else None
    return scores.Score(math.inf if finish is None else finish, deadline(scenario), trace.cost)


def run(case: cases.Case) -> Pair:
    told = replace(case.scenario, pools=[_with_signals(pool) for pool in case.scenario.pools])
    return Pair(case.family, _score(case.scenario), _score(told))


def report(pairs: list[Pair]) -> str:
    return scores.by_family(pairs, _figures)


def _figures(pairs: list[Pair]) -> dict[str, str]:
    ratios = [p.told.cost / p.blind.cost for p in pairs if p.told.cost and p.blind.cost]
    return {
        "deadlines met, without": scores.met([p.blind for p in pairs]),
        "deadlines met, with": scores.met([p.told for p in pairs]),
        "mean cost, without": f"{np.mean([p.blind.cost for p in pairs]):.2f}",
        "mean cost, with": f"{np.mean([p.told.cost for p in pairs]):.2f}",
        "cost with / without": f"{geometric_mean(ratios):.3f}" if ratios else "-",
    }


def main() -> None:
    args = cases.plain_parser("Compare plans with signals and without.", count=60).parse_args()
    print(report(cases.each(run, generated(args.count, args.seed), args.processes)))


if __name__ == "__main__":
    main()
