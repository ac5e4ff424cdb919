"""Sums a workflow up as its status, and says when a warning becomes true."""

from collections import defaultdict

from stretto.api import units
from stretto.api.status import Forecast, MemberCounts, Phase, PoolUse
from stretto.api.workflow import EnsembleWorkflowStatus, StepPhase, StepStatus
from stretto.core import conditions
from stretto.core import status as stage_status
from stretto.core.conditions import Verdict
from stretto.core.planning.plan import Note
from stretto.core.urgency import rights
from stretto.core.workflow import holders, progress
from stretto.core.workflow.holders import Step
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.state import Workflow

_PHASES: dict[str, StepPhase] = {
    "pending": "Pending",
    "running": "Running",
    "done": "Succeeded",
    "skipped": "Skipped",
}
_NAMED = 3


def status(workflow: Workflow, now: float) -> EnsembleWorkflowStatus:
    ending, generation = workflow.ending, workflow.resource.metadata.generation
    labels = [step.label for step in workflow.running.values()]
    more = f" and {len(labels) - _NAMED} more" * (len(labels) > _NAMED)
    workflow.conditions = stage_status.stamped(
        _verdicts(workflow, now), workflow.conditions, generation, now
    )
    accruing: dict[Node, float] = defaultdict(float)
    for step in workflow.steps.values():
        accruing[step.node] += step.cost(now)
    return EnsembleWorkflowStatus(
        observed_generation=generation,
        rerun=workflow.rerun or None,
        phase=_phase(workflow),
        current=", ".join(labels[:_NAMED]) + more or None,
        steps=[_step(workflow, node, accruing[node]) for node in workflow.root.leaves()],
        workers=len(workflow.workers),
        store_path=workflow.store_path,
        start_time=units.rfc3339(workflow.started),
        completion_time=units.rfc3339(ending.time) if ending and workflow.done else None,
        deadline=None if workflow.deadline is None else units.rfc3339(workflow.deadline),
        forecast=_forecast(workflow, now),
        cost=stage_status.money(workflow.cost(now), workflow.spec.budget),
        pools=_pools(workflow, now),
        conditions=list(workflow.conditions.values()),
    )


def _phase(workflow: Workflow) -> Phase:
    if workflow.ending is not None and workflow.done:
        return "Succeeded" if workflow.ending.succeeded else "Failed"
    if workflow.spec.suspend and workflow.ending is None:
        return "Suspended"
    return "Pending" if workflow.unopened else "Running"


def _step(workflow: Workflow, node: Node, accruing: float) -> StepStatus:
    place, step, cycles = workflow.places[node], workflow.running.get(node), workflow.cycles(node)
    phase, stage, members = _PHASES[place.state], None, None
    if step is not None:
        stage, members = step.resource.metadata.name, stage_status.member_counts(step)
    elif latest := place.latest:
        stage = holders.run_name(workflow, node, latest.cycles)
        members = MemberCounts(
            total=latest.total,
            waiting=latest.total - latest.succeeded - latest.failed,
            running=0,
            succeeded=latest.succeeded,
            failed=latest.failed,
        )
    if step is not None and step.ending is not None:
        phase = "Succeeded" if step.ending.succeeded else "Failed"
    elif phase == "Running" and not workflow.active:
        phase = "Suspended"
    return StepStatus(
        name=node.path,
        phase=phase,
        cycle=cycles[-1] if cycles else None,
        stage=stage,
        members=members,
        runs=place.runs,
        cost=stage_status.money(place.cost + accruing, workflow.spec.budget),
    )


def _forecast(workflow: Workflow, now: float) -> Forecast | None:
    expected = workflow.forecast if workflow.active else None
    outlook = stage_status.outlook(workflow.ending, expected, workflow.deadline, workflow.cost(now))
    return stage_status.forecast(outlook, workflow.spec.budget)


def _pools(workflow: Workflow, now: float) -> list[PoolUse]:
    totals: dict[str, list[float]] = defaultdict(lambda: [0, 0, 0.0])
    for uses in (workflow.settled, *(holder.uses for holder in workflow.holders())):
        for name, use in uses.items():
            totals[name][1] += use.succeeded
            totals[name][2] += use.cost_of_ended
    for worker in workflow.workers.values():
        totals[worker.pool][0] += 1
        totals[worker.pool][2] += worker.cost(now)
    return [
        PoolUse(
            name=name,
            workers=int(workers),
            succeeded=int(succeeded),
            cost=stage_status.money(cost, workflow.spec.budget),
        )
        for name, (workers, succeeded, cost) in sorted(totals.items())
    ]


def _verdicts(workflow: Workflow, now: float) -> dict[str, Verdict]:
    if workflow.ending is not None and workflow.done:
        found = conditions.of_ended(workflow.ending, workflow.deadline, "workflow")
    else:
        risk = deadline_at_risk(workflow, now)
        found = conditions.of_live(workflow, stalled(workflow), risk, now)
    if workflow.spec.budget is not None:
        found["BudgetExhausted"] = conditions.of_budget(budget_exhausted(workflow), "workflow")
    for step in (each for each in workflow.running.values() if rights.ceiling(each)):
        granted, note = conditions.urgency_granted(step)
        if found.get("UrgencyGranted", (True,))[0]:
            found["UrgencyGranted"] = granted, Note(note.reason, f"{step.label}: {note.message}")
    return found


def _of_step(step: Step, note: Note | None) -> Note | None:
    return note and Note(note.reason, f"{step.label}: {note.message}")


def stalled(workflow: Workflow) -> Note | None:
    if not workflow.active:
        return None
    if workflow.unopened:
        return next((Note(*problem[1:]) for problem in progress.problems(workflow)), None)
    notes = [n and Note(n.reason, f"{s.path}: {n.message}") for s, n in workflow.reading.items()]
    notes += [
        _of_step(s, _in_all(workflow, s, _stalled_step(s))) for s in workflow.running.values()
    ]
    return next(filter(None, notes), None)


def _stalled_step(step: Step) -> Note | None:
    """One that has used up only its share of the budget is about to be given more."""
    note = conditions.stalled(step)
    return None if note and note.reason == "BudgetExhausted" and not step.starved else note


def budget_exhausted(workflow: Workflow) -> Note | None:
    steps = [step for step in workflow.running.values() if workflow.active and step.starved]
    notes = (_of_step(s, _in_all(workflow, s, conditions.budget_exhausted(s))) for s in steps)
    return next(filter(None, notes), None)


def _in_all(workflow: Workflow, step: Step, note: Note | None) -> Note | None:
    """A step's plan takes what the other steps have left for the whole budget."""
    budget = workflow.spec.budget
    if note is None or note.reason != "BudgetExhausted" or step.spec.budget is not None:
        return note
    left, whole = units.money(workflow.spare_budget), units.money(budget or 0)
    message = f"The {left} that is left of the budget of {whole} is too little to go on with."
    return Note(note.reason, f"{message} Raise spec.budget; the workflow then goes on.")


def deadline_at_risk(workflow: Workflow, now: float) -> Note | None:
    if workflow.deadline is None or workflow.ending is not None:
        return None
    return conditions.risk_of(workflow, workflow.obstacle, stalled(workflow), now, "workflow")


def announce_changes(workflow: Workflow, now: float) -> None:
    warnings = deadline_at_risk(workflow, now), budget_exhausted(workflow)
    conditions.announce(workflow, *warnings, now)
