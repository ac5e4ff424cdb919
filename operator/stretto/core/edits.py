"""What an edit to a stage does."""

import math

from stretto.api import units
from stretto.api.stage import EnsembleStage
from stretto.core import endings, reruns, retries, workers
from stretto.core.planning.plan import Note
from stretto.core.stage import Stage
from stretto.core.worker import Drain

SUSPENDED = "Running attempts are stopped, and their checkpoints saved. All workers are let go."


def apply(stage: Stage, resource: EnsembleStage, now: float) -> None:
    before, stage.resource = stage.spec, resource
    reruns.consider(stage, now)
    if stage.spec == before or stage.ending is not None:
        return
    stage.deadline = stage.spec.deadline_time(stage.opened)
    stage.revision += 1
    stage.warned_at = -math.inf
    if stage.spec.suspend != before.suspend:
        stage.requests = []
        if stage.spec.suspend:
            stage.announce(now, "Suspended", SUSPENDED)
        else:
            stage.announce(now, "Resumed", f"Members left to run: {stage.waiting}.")
    if stage.spec.retry_delay != before.retry_delay:
        retries.reschedule(stage)
    if stage.spec.tuning != before.tuning:
        stage.tuner.start_over()
    if stage.spec.tuning and not before.tuning:
        # Their agents may be from a release that would ignore a candidate's cores.
        for worker in stage.workers.values():
            worker.drain = worker.drain or Drain(math.inf, "the stage now has tuning.")
    if (stage.spec.template.memory, stage.spec.tuning) != (before.template.memory, before.tuning):
        workers.repack(stage)
    if (stage.spec.pools, stage.spec.tuning) != (before.pools, before.tuning) and endings.begun(
        stage
    ):
        for problem in endings.problems(stage):
            stage.announce(now, problem.reason, problem.message, warning=True)
    budget = stage.spec.budget
    if budget is not None and budget != before.budget and not stage.spare_budget:
        stage.announce(now, *budget_lowered(stage.committed, budget), warning=True)
    stage.replan_by(now)
    stage.wake_by(now)


def budget_lowered(committed: float, budget: float) -> Note:
    return Note(
        "BudgetLowered",
        f"{units.money(committed)} is already spent or promised to workers, so with a "
        f"budget of {units.money(budget)} nothing more is.",
    )
