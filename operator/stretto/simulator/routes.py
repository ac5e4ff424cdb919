"""Each choice of pools and urgency for a stage, judged by what those pools have measured."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stretto.api import units
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.urgency import URGENCIES, Urgency
from stretto.core import gangs, views
from stretto.core.stage import Stage
from stretto.core.turnaround import combining, measuring, phases, samples
from stretto.core.turnaround.combining import Part
from stretto.core.urgency import rights
from stretto.simulator import preview

# Each costs a plan, so of more pools than this only the best known are tried alone.
_MOST_ALONE = 8


class Bounds(NamedTuple):
    """Upper bounds, in seconds: for a worker, for a member of the mean weight, and for all."""

    waiting: float
    fetching: float
    running: float
    storing: float
    total: float | None
    probability: float | None


@dataclass(frozen=True)
class Route:
    workers: Mapping[str, int]
    urgency: Urgency
    cost: float
    bounds: Bounds | None
    # What history has too little of.
    lacking: tuple[str, ...] = ()


def routes(
    pools: list[WorkerPool], resource: EnsembleStage, labels: Mapping[str, str] | None
) -> list[Route]:
    """The likeliest to meet the deadline first, and of equals the least urgent and cheapest."""
    stage, _ = preview.admit(pools, resource)
    stage.namespace_labels = labels
    found: dict[tuple[object, ...], Route] = {}
    for names in _choices(stage):
        option = preview.option(pools, preview.edited(resource, pools=names, urgency=None))
        if option.outlook is not None and option.workers:
            for level in rights.ladder(stage, list(option.workers)):
                route = _route(stage, option.workers, level, option.outlook.cost)
                found.setdefault((level, *option.workers), route)
    return sorted(found.values(), key=_rank)


def _choices(stage: Stage) -> Iterator[list[str]]:
    usable = views.usable_pools(stage)
    yield usable
    known = sorted(usable, key=lambda name: -len(stage.pools[name].history.phases(stage.program)))
    yield from ([name] for name in known[:_MOST_ALONE] if len(usable) > 1)


def _rank(route: Route) -> tuple[float, ...]:
    level, bounds = URGENCIES.index(route.urgency), route.bounds
    if bounds is None:
        return 1, 0, level, route.cost
    if bounds.probability is None:
        return 0, bounds.total or math.inf, level, route.cost
    return 0, -round(bounds.probability, 2), level, route.cost


def _route(stage: Stage, workers: Mapping[str, int], level: int, cost: float) -> Route:
    parts, lacking, needed = [], [], samples.needed(stage.confidence)
    for name, count in workers.items():
        pool, fit = stage.pools[name], gangs.fit(stage, name)
        count *= fit.width
        others = pool.resource.status.workers if pool.resource.status else 0
        full, there = others + count > pool.resource.spec.max_workers, rights.on(stage, pool, level)
        waits = measuring.waits_for(stage, pool, there, count, full=full and others > 0)
        slots = min(count // fit.width * fit.slots, stage.spec.max_running or math.inf)
        parts.append(part := Part(max(int(slots), 1), waits, pool.history.phases(stage.program)))
        if len(waits) < needed:
            when = " while it was full" * (full and others > 0)
            lacking.append(
                f"{units.counted(len(waits), 'wait')} on {name} at {URGENCIES[there]}{when}"
            )
        if len(part.phases) < needed:
            lacking.append(f"{units.counted(len(part.phases), 'member')} on {name}")
    bounds = None if lacking else _bounds(stage, parts)
    return Route(workers, URGENCIES[level], cost, bounds, tuple(lacking))


def _bounds(stage: Stage, parts: list[Part]) -> Bounds:
    confidence, weights = stage.confidence, stage.members.weights[stage.members.chosen]
    waiting = max(samples.bound(part.waits, confidence) or 0.0 for part in parts)
    each = np.max([part.phases.bounds(confidence) or [] for part in parts], axis=0)
    each[phases.NAMES.index("running")] *= weights.mean()
    finishes = np.sort(combining.finishes(parts, weights, stage.spec.members.seed))
    total = float(finishes[math.ceil(confidence * len(finishes)) - 1])
    probability = None if stage.deadline is None else float(np.mean(finishes <= stage.deadline))
    fetching, running, storing = each.tolist()
    known = total if total < math.inf else None
    return Bounds(waiting, fetching, running, storing, known, probability)
