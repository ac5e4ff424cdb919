"""How a run did against its deadline and its floor."""

import math
from collections.abc import Callable, Sequence
from statistics import geometric_mean
from typing import NamedTuple, Protocol, TypeVar

from benchmarks.planner.queueing import Queue
from benchmarks.planner.rivals import RIVALS
from benchmarks.planner.sites import TOLERANCE, bill, deadline
from stretto.cli.summary import table
from stretto.simulator.scenario import Result, Scenario


class _OfFamily(Protocol):
    @property
    def family(self) -> str: ...


R = TypeVar("R", bound=_OfFamily)


class Score(NamedTuple):
    # Infinite if the stage did not succeed.
    finish: float
    deadline: float
    cost: float

    @property
    def met(self) -> bool:
        return self.finish <= self.deadline + TOLERANCE


def of_stretto(scenario: Scenario, result: Result) -> Score:
    finish = result.trace.finished if result.status.phase == "Succeeded" else None
    cost = bill(scenario, result.trace.workers)
    return Score(math.inf if finish is None else finish, deadline(scenario), cost)


def of_rival(scenario: Scenario, name: str) -> Score:
    queue = Queue(scenario, RIVALS[name]())
    return Score(queue.run(), deadline(scenario), bill(scenario, queue.workers))


def met(scores: Sequence[Score]) -> str:
    return f"{sum(score.met for score in scores)}/{len(scores)}"


def over_floor(scores: Sequence[Score], floors: Sequence[float]) -> str:
    """The geometric mean of cost / floor, over the runs in which both are finite and not zero."""
    pairs = zip(scores, floors, strict=True)
    ratios = [s.cost / floor for s, floor in pairs if s.cost and 0 < floor < math.inf]
    return f"{geometric_mean(ratios):.3f}" if ratios else "-"


def by_family(runs: list[R], figures: Callable[[list[R]], dict[str, str]]) -> str:
    """A table with a row for each figure, and a column for each family and for all."""
    families = dict.fromkeys(run.family for run in runs)
    columns = [*(figures([r for r in runs if r.family == f]) for f in families), figures(runs)]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return table([["", *families, "all"], *rows])
