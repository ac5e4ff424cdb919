"""`members.min`: members for which there is no time or money are skipped, at random.

The order in which they are given up is drawn beforehand, and every member that is kept runs to its
end. So what a member's runtime turns out to be has no bearing on whether it counts.
"""

import math

from stretto.core.members import State
from stretto.core.planning.plan import Plan
from stretto.core.stage import Stage

# The number is said again when it has moved by this share of all.
_WORTH_SAYING = 0.1


def apply(stage: Stage, plan: Plan, now: float) -> None:
    members = stage.members
    if plan.kept is None or plan.kept == members.kept:
        return
    members.keep(plan.kept)
    stage.revision += 1
    skipped, said = members.count(State.SKIPPED), stage.skipped_said
    if abs(skipped - said) < _WORTH_SAYING * members.total and (said or not skipped):
        return
    stage.skipped_said = skipped
    if skipped:
        message = (
            f"{cause(stage)} for about {members.total - skipped} of the {members.total} members. "
            "They are drawn at random; the others are skipped, unless that changes."
        )
        stage.announce(now, "MembersSkipped", message, warning=True)
    else:
        stage.announce(now, "MembersRestored", "There is room for all members again.")


def cause(stage: Stage) -> str:
    if stage.bench is not None:
        return "The step's share of the workflow's time and money allows"
    if stage.deadline is None:
        return "The budget allows"
    return "The deadline allows" if stage.budget is None else "The deadline and the budget allow"


def is_final(stage: Stage, now: float) -> bool:
    """All that were kept have ended. One more plan may find room for others."""
    done = stage.members.total - stage.members.count(State.SKIPPED)
    if stage.last_look[0] != done:
        stage.last_look = done, now
        stage.replan_by(now)
    return stage.plan.made >= stage.last_look[1] > -math.inf
