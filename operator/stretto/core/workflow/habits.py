"""A member that was slow in one cycle may be slow in the next, and should then start first.

How far that holds is measured. This is not in the ledger: after a restart it is learned again.
"""

from typing import NamedTuple

import numpy as np

from stretto.core.members import State
from stretto.core.planning import evidence
from stretto.core.planning.plan import Floats, Order
from stretto.core.workflow.holders import Step

# With fewer members nothing can be told from chance. With more, a stage forgets their times, and
# its last members are a small part of it.
_FEWEST, _MOST = 8, 1000
# The share of a member's deviation that is taken to recur, until two runs can be compared.
_ASSUMED = 0.5
_NEWEST_WEIGHT = 0.5
_NEGLIGIBLE = 0.03
_REMEMBERED = 100


class Habits(NamedTuple):
    ensemble: str
    # By member: the logarithm of its time over the others', averaged over the runs.
    deviations: Floats
    recurring: float
    # The deviations that were not foreseen, of the newest members.
    surprises: tuple[float, ...]


def learn(step: Step, before: Habits | None) -> Habits | None:
    size = step.members.size
    if not _FEWEST <= size <= _MOST or step.design.weights is not None:
        return None
    before = before if _fit(before, step) else None
    expected: Floats = before.deviations if before else np.zeros(size)
    latest = _deviations(step, expected)
    surprises = latest - np.log(step.members.weights)
    surprises = (surprises - surprises.mean())[step.members.having(State.SUCCEEDED)]
    if before is None:
        return Habits(step.run.ensemble, latest, _ASSUMED, tuple(surprises.tolist()))
    slope = np.clip(float(expected @ latest) / max(float(expected @ expected), 1e-9), 0, 1)
    averaged: Floats = expected + _NEWEST_WEIGHT * (latest - expected)
    newest = (*before.surprises, *surprises.tolist())[-max(_REMEMBERED, size) :]
    return Habits(before.ensemble, averaged, float(slope), newest)


def _deviations(step: Step, expected: Floats) -> Floats:
    """A pool's speed is told from its members' by what was expected of them."""
    found = expected.copy()
    for use in step.uses.values():
        if whole := [timing for timing in use.timings if timing.whole]:
            members = [timing.member for timing in whole]
            logs = np.log([max(timing.normal_seconds, evidence.SHORTEST) for timing in whole])
            found[members] = logs - (logs - expected[members]).mean()
    found -= found.mean()
    return found


def apply(habits: Habits | None, step: Step) -> None:
    """They serve as the weights that the user did not give."""
    if habits is not None and _fit(habits, step):
        step.earlier = habits.surprises
        logs = habits.recurring * habits.deviations
        if logs.std() > _NEGLIGIBLE:
            step.members.weights = np.exp(logs)
            step.members.reorder(Order.by_weight(step.members.weights))


def _fit(habits: Habits | None, step: Step) -> bool:
    same = habits is not None and habits.ensemble == step.run.ensemble
    return habits is not None and same and len(habits.deviations) == step.members.size
