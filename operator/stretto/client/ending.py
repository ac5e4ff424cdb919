"""Whether a stage or a workflow has ended, and how, by its status."""

from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow


def reopening(stage: EnsembleStage | EnsembleWorkflow) -> bool:
    """Whether `rerun` has been raised, and the status is from before that."""
    if (status := stage.status) is None:
        return False
    behind = (status.observed_generation or 0) < stage.metadata.generation
    return behind and (stage.spec.rerun or 0) > (status.rerun or 0)


def message(stage: EnsembleStage | EnsembleWorkflow) -> str | None:
    """How it ended, in the operator's words."""
    if stage.status is None or reopening(stage):
        return None
    for condition in stage.status.conditions:
        if condition.type in ("Complete", "Failed") and condition.status == "True":
            return condition.message or condition.reason
    return None


def failed(stage: EnsembleStage | EnsembleWorkflow) -> bool:
    return stage.status is not None and stage.status.phase == "Failed" and not reopening(stage)
