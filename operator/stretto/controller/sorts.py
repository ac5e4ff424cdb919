"""The two things that users apply and the operator runs, and how it tells them apart."""

from typing import NamedTuple

from stretto.api.ledger import STAGE_UID_LABEL
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import WORKFLOW_UID_LABEL, EnsembleWorkflow
from stretto.controller.context import Context
from stretto.controller.mirror import Mirror


class Sort(NamedTuple):
    noun: str
    model: type[EnsembleStage] | type[EnsembleWorkflow]
    mirror: Mirror
    # The label that all objects of its ledger have, with its UID.
    label: str


def sorts(context: Context) -> tuple[Sort, Sort]:
    return (
        Sort("stage", EnsembleStage, context.stages, STAGE_UID_LABEL),
        Sort("workflow", EnsembleWorkflow, context.workflows, WORKFLOW_UID_LABEL),
    )
