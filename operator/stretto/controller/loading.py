"""Makes the event that puts a stage or workflow in the core: from its ledger, or anew."""

import asyncio
from collections.abc import Mapping

from stretto.api.ledger import LedgerSpec
from stretto.api.stage import EnsembleStage
from stretto.controller import preparation
from stretto.controller.context import Context
from stretto.controller.pods import Applied
from stretto.core import events
from stretto.core.design import Design
from stretto.core.ledger import Stored


async def load(
    context: Context, resource: Applied, ledger: Mapping[str, LedgerSpec]
) -> events.StageAdded | events.WorkflowAdded:
    """Raises RefusedError, StalledError or UnreadableLedgerError."""
    uid, now = resource.metadata.uid, context.driver.now
    if isinstance(resource, EnsembleStage):
        if ledger:
            design = await asyncio.to_thread(_design, resource, Stored(uid, ledger))
        else:
            design = await preparation.of_stage(context, resource)
        return events.StageAdded(now(), uid, resource, ledger, design)
    root = await preparation.graph_of(resource)
    designs = {} if ledger else await preparation.of_workflow(context, resource, root)
    return events.WorkflowAdded(now(), uid, resource, ledger, designs)


def _design(resource: EnsembleStage, stored: Stored) -> Design:
    return Design(resource.spec.members, stored.table())
