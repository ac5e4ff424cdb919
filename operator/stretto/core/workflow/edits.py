"""What an edit to a workflow does."""

import math

from stretto.api.workflow import EnsembleWorkflow
from stretto.core import edits
from stretto.core.workflow import corrections, terms, vetting
from stretto.core.workflow.state import Workflow


def apply(workflow: Workflow, resource: EnsembleWorkflow, now: float) -> None:
    before, workflow.resource = workflow.spec, resource
    spec = resource.spec
    corrections.apply(spec, workflow.root)
    if not consider_rerun(workflow, now) and (spec == before or workflow.ending is not None):
        return
    workflow.deadline = spec.deadline_time(workflow.opened)
    workflow.warned_at = -math.inf
    if spec.suspend != before.suspend and workflow.ending is None:
        if spec.suspend:
            workflow.announce(now, "Suspended", edits.SUSPENDED)
        else:
            workflow.announce(now, "Resumed", "It goes on from the steps that were running.")
    if spec.amendments != before.amendments:
        for problem in vetting.amendment_problems(spec, workflow.root):
            message = f"An amendment is ignored. {problem.message}"
            workflow.announce(now, problem.reason, message, warning=True)
    if spec.budget is not None and spec.budget != before.budget and not workflow.spare_budget:
        workflow.announce(now, *edits.budget_lowered(workflow.committed, spec.budget), warning=True)
    terms.pass_on(workflow, now)
    for step in workflow.running.values():
        step.deadline = step.promised
        step.replan_by(now)
        step.wake_by(now)


def consider_rerun(workflow: Workflow, now: float) -> bool:
    """A workflow that has succeeded stays so: its later steps did without the members it lost."""
    asked, ending = workflow.spec.rerun or 0, workflow.ending
    if asked <= workflow.rerun:
        return False
    workflow.rerun = asked
    workflow.changes += 1
    if ending is not None and not ending.succeeded:
        workflow.ending = workflow.forecast = None
        workflow.opened = workflow.started = workflow.resumed = now
        workflow.deadline = workflow.spec.deadline_time(now)
        workflow.said.clear()
        workflow.announce(now, "Rerun", "It goes on from the step that failed.")
    return True
