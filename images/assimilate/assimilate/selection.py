"""Which observations an update uses, and what becomes of the others."""

from enum import StrEnum

import numpy as np

from assimilate.analysis import outliers
from assimilate.errors import BadInputError
from assimilate.keys import Key, Time
from assimilate.members import Member
from assimilate.observations import Observations
from assimilate.options import Run
from stretto.parameters.names import hint


class Fate(StrEnum):
    USED = "used"
    REJECTED = "rejected"
    MISSING = "missing"
    SKIPPED = "skipped"


def select(observations: Observations, members: list[Member], run: Run) -> list[Fate]:
    responses = np.array([member.responses for member in members])
    simulated = ~np.isnan(responses).all(axis=0)
    missing = np.isnan(observations.values)
    times = frozenset().union(*(member.times for member in members))
    spans = {
        kind: (min(alike), max(alike))
        for kind in set(map(type, times))
        if (alike := [time for time in times if type(time) is kind])
    }

    far = np.zeros_like(missing)
    if run.outliers is not None:
        usable = simulated & ~missing
        residuals = (observations.values - responses)[:, usable] / observations.errors[usable]
        far[usable] = outliers(residuals, run.outliers)

    fates = []
    for index, key in enumerate(observations.keys):
        if _another_period(key, spans):
            fates.append(Fate.SKIPPED)
        elif missing[index]:
            fates.append(Fate.MISSING)
        elif simulated[index]:
            fates.append(Fate.REJECTED if far[index] else Fate.USED)
        elif run.skip_unmatched:
            fates.append(Fate.SKIPPED)
        else:
            raise BadInputError(
                f"{run.observations} has {key}, and no member gives that response. "
                f"{_advice(key, members[0])} To go on without it, pass --skip-unmatched."
            )
    # With --skip-unmatched the user has said that a period may have no data.
    if set(fates) == {Fate.SKIPPED} and not run.skip_unmatched:
        covered = " and ".join(f"{first} to {last}" for first, last in spans.values())
        raise BadInputError(
            f"no observation of {run.observations} falls within the responses' times, {covered}. "
            "Give both in the same unit. If this period has no data, pass --skip-unmatched."
        )
    return fates


def _another_period(key: Key, spans: dict[type, tuple[Time, Time]]) -> bool:
    span = spans.get(type(key.time))
    return span is not None and not span[0] <= key.time <= span[1]  # type: ignore[operator]


def _advice(key: Key, member: Member) -> str:
    if key.name not in member.names:
        return hint(key.name, sorted(member.names)) or "They give none at all."
    return "Have the simulator report at the observations' times, written in the same way."
