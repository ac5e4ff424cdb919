"""Lets steps rest that stand far back in the line for workers.

Whenever a full pool is shared out anew, every stage that waits makes a new plan, which changes what
it claims. Among 200 steps that would never end, and only the first few can gain by it.
"""

import math
from collections import defaultdict

from stretto.core.workflow.holders import Step
from stretto.core.workflow.state import Workflow

_FRONT = 2
# A step rests for this share of the time that it has waited, but for no more than this share of
# the time to its deadline; and at least this many seconds for each step in the line.
_OF_WAIT, _OF_TIME_LEFT, _LEAST = 3.0, 0.2, 0.05
# Up to this many steps at once, all of them follow every change.
_FEW = 8


def review(workflow: Workflow, now: float) -> None:
    """Who rests changes only with the steps that run, their deadlines and the pools' shares."""
    served = {uid for pool in workflow.pools.values() for uid, n in pool.shares.items() if n}
    basis = served, workflow.steps_opened, len(workflow.running), workflow.shared_at
    if basis != workflow.lined_up_for:
        workflow.lined_up_for = basis
        back = _far_back(workflow, served) if len(workflow.running) > _FEW else set()
        for step in workflow.resting - back:
            step.wake_by(now)
        workflow.resting = back


def is_due(workflow: Workflow, step: Step, now: float) -> bool:
    """A step that is woken while it rests is put off until its rest is over."""
    if step.wake_at <= now and step in workflow.resting and step.active and not step.workers:
        step.wake_at = max(_rests_until(workflow, step), step.wake_at)
    return step.wake_at <= now


def _far_back(workflow: Workflow, served: set[str]) -> set[Step]:
    lines: dict[object, list[Step]] = defaultdict(list)
    for step in workflow.running.values():
        if not (step.workers or step.uid in served) and step.active and step.waiting:
            lines[_kind(step)].append(step)
    # In the order in which pools serve them.
    ordered = (sorted(line, key=lambda s: (s.due, s.opened, s.uid)) for line in lines.values())
    return {step for line in ordered for step in line[_FRONT:]}


def _kind(step: Step) -> object:
    """Steps of one kind can get the same workers."""
    spec, template = step.spec, step.spec.template
    size = template.cores, template.memory, *template.resources.items()
    return size, spec.urgency, spec.objective, spec.budget, *(spec.pools or ())


def _rests_until(workflow: Workflow, step: Step) -> float:
    """It still plans now and then, since it may have to rent where those before it need not."""
    planned = step.planned_at
    if planned < workflow.stirred_at or planned <= step.invited_at:
        return -math.inf
    rest = _OF_WAIT * (planned - step.started)
    if step.deadline is not None and step.deadline > planned:
        rest = min(rest, _OF_TIME_LEFT * (step.deadline - planned))
    until, promised = planned + max(rest, _LEAST * len(workflow.resting)), step.promised
    return min(until, promised) if promised is not None and promised > planned else until
