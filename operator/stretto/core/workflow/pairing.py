"""`afterEach`: a member starts when its namesake in the step before has succeeded."""

import numpy as np

from stretto.core import handover, results
from stretto.core.members import State
from stretto.core.planning.plan import Lease
from stretto.core.workflow import lineage
from stretto.core.workflow.holders import Step
from stretto.core.workflow.state import Workflow


def align(workflow: Workflow, step: Step, now: float) -> None:
    """Hold back or let go every member, by how the step before stands. It is worked out anew
    after a restart."""
    if step.node.each is None:
        return
    members, upstream = step.members, workflow.running.get(step.node.each)
    free, hopeless = np.zeros(members.size, dtype=bool), np.ones(members.size, dtype=bool)
    if upstream is not None:
        free[upstream.members.having(State.SUCCEEDED)] = True
        # A failed member may yet be given another chance, by a rerun.
        hopeless[upstream.members.chosen] = False
    elif latest := workflow.places[step.node.each].latest:
        free = lineage.published(latest)
    unbegun = np.union1d(members.having(State.WAITING), members.having(State.BLOCKED))
    results.leave_out(step, unbegun[~free[unbegun] & hopeless[unbegun]])
    for member in unbegun[free[unbegun] | ~hopeless[unbegun]].tolist():
        members.set(member, State.WAITING if free[member] else State.BLOCKED)
    step.basis = None
    _rouse(step, now)


def on_published(workflow: Workflow, upstream: Step, member: int, now: float) -> None:
    if upstream.members.state(member) is not State.SUCCEEDED:
        return
    for step in workflow.running.values():
        if step.node.each is upstream.node and step.members.state(member) is State.BLOCKED:
            step.members.set(member, State.WAITING)
            step.expecting = _next_expected(upstream, step, now)
            step.wake_by(now)
            # Plans see only the members that can start, so one is due when those have doubled.
            if step.waiting & (step.waiting - 1) == 0:
                _rouse(step, now)


def _rouse(step: Step, now: float) -> None:
    for worker in step.workers.values():
        if worker.tariff.free:
            worker.lease = Lease()
    handover.take_enough(step, now)
    step.replan_by(now)
    step.wake_by(now)


def _next_expected(upstream: Step, step: Step, now: float) -> float | None:
    """Workers with the same pod go back and forth at no cost, so none need wait."""
    paces = [pace.likely for pace in upstream.plan.paces.values()]
    if upstream.node.pod == step.node.pod or not paces:
        return None
    return now + max(paces) / max(upstream.running, 1)
