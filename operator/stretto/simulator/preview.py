"""What the planner would forecast for a stage, and for the same stage with other deadlines."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from stretto.api import units
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.core import conditions, events, instructions
from stretto.core.planning import planner
from stretto.core.planning.plan import Note, Outlook
from stretto.core.planning.snapshot import Snapshot
from stretto.core.reactor import Reactor
from stretto.core.stage import Stage

Kind = Literal["fastest", "deadline", "unhurried", "free"]
Plannable = TypeVar("Plannable", EnsembleStage, EnsembleWorkflow)

_RUNGS = 7
# With no free pool to mark the slow end, deadlines go up to this many times the shortest.
_WIDEST = 8
# A deadline within this share of the stage's own would say nothing new.
_TOO_CLOSE = 0.05
_NO_CAP = 1e12
_ROUND_LENGTHS = (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 6 * 3600, 86400)


@dataclass(frozen=True)
class Option:
    """One way to run the stage. Times are in seconds from its creation."""

    kind: Kind
    deadline: float | None
    # None if the stage would not finish.
    outlook: Outlook | None
    workers: Mapping[str, int]
    obstacle: Note | None
    # Whether it is the stage as it is written.
    own: bool = False


def admit(pools: Iterable[WorkerPool], resource: EnsembleStage) -> tuple[Stage, Snapshot]:
    """A stage whose members fit the pools, and what the core hands the planner on its arrival."""
    reactor = Reactor()
    for pool in pools:
        reactor.handle(events.PoolSeen(0.0, pool))
    asked = reactor.handle(events.StageAdded(0.0, "preview", resource))
    [snapshot] = [i.snapshot for i in asked if isinstance(i, instructions.MakePlan)]
    return reactor.stages["preview"], snapshot


def edited(resource: Plannable, **changes: object) -> Plannable:
    return resource.model_copy(update={"spec": resource.spec.model_copy(update=changes)})


def options(
    pools: list[WorkerPool], resource: EnsembleStage, deadlines: Iterable[float] = ()
) -> list[Option]:
    return compared(resource, lambda each: option(pools, each), deadlines)


def compared(
    resource: Plannable, foresee: Callable[[Plannable], Option], deadlines: Iterable[float]
) -> list[Option]:
    """From the fastest to the most patient. Without `deadlines`, some are spread between those."""
    spec = resource.spec
    budget = _NO_CAP if spec.budget is None else spec.budget
    own: Option = replace(foresee(resource), own=True)
    fastest: Option = foresee(edited(resource, objective="Fastest", deadline=None, budget=budget))
    free: Option = foresee(edited(resource, objective="Cheapest", deadline=None, budget=None))
    objective = "Cheapest" if spec.objective == "Fastest" else spec.objective
    between: list[Option] = [
        foresee(edited(resource, objective=objective, deadline=units.rfc3339(deadline)))
        for deadline in set(deadlines) or _ladder(fastest.outlook, free.outlook, own.deadline)
    ]
    others: list[Option] = [fastest, *between, *[free] * (free.outlook is not None)]
    return sorted([own, *(other for other in others if _rank(other) != _rank(own))], key=_rank)


def _rank(option: Option) -> tuple[int, float]:
    order = ("fastest", "deadline", "unhurried", "free").index(option.kind)
    return order, option.deadline or 0.0 if option.kind == "deadline" else 0.0


def option(pools: list[WorkerPool], resource: EnsembleStage) -> Option:
    stage, snapshot = admit(pools, resource)
    stage.plan = plan = planner.plan(snapshot)
    kind = kind_of(resource, stage.deadline)
    if plan.outlook is None:
        return Option(kind, stage.deadline, None, {}, conditions.stalled(stage) or plan.obstacle)
    return Option(kind, stage.deadline, plan.outlook, plan.fleet, plan.obstacle)


def kind_of(resource: EnsembleStage | EnsembleWorkflow, deadline: float | None) -> Kind:
    if deadline is None and resource.spec.budget is None:
        return "free"
    if resource.spec.objective == "Fastest":
        return "fastest"
    return "unhurried" if deadline is None else "deadline"


def _ladder(fastest: Outlook | None, free: Outlook | None, own: float | None) -> set[float]:
    if fastest is None:
        return set()
    low = max(fastest.finish, 1.0)
    high = max(_WIDEST * low if free is None else free.finish, fastest.bound, low)
    rungs = set(map(_rounded_up, np.geomspace(low, high, _RUNGS + 1)[1:]))
    return {rung for rung in rungs if own is None or abs(rung - own) > _TOO_CLOSE * own}


def _rounded_up(length: float) -> float:
    step = max((step for step in _ROUND_LENGTHS if step <= length / 6), default=1)
    return float(math.ceil(length / step) * step)
