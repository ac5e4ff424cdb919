"""How many members have to succeed, and whether they have."""

import math
from fractions import Fraction

from stretto.core.members import State
from stretto.core.stage import Stage


def needed(stage: Stage) -> int:
    quorum, total = stage.spec.quorum, stage.members.total - stage.members.count(State.SKIPPED)
    if isinstance(quorum, str):
        return max(math.ceil(total * Fraction(quorum.removesuffix("%")) / 100), 1)
    # A count stands however many members earlier steps have lost.
    return min(quorum, stage.design.total) if quorum else max(total, 1)


def met(stage: Stage) -> bool:
    members = stage.members
    return not members.required_left and members.count(State.SUCCEEDED) >= needed(stage)


def shortfall(stage: Stage) -> str:
    """Why it is not met, as a sentence and a space. Nothing if all were needed anyway."""
    members = stage.members
    if members.count(State.SUCCEEDED) >= needed(stage):
        return f"Member {members.first_required_left()} is required, and has not succeeded. "
    return f"The quorum is {needed(stage)}. " * (needed(stage) < members.total)
