"""A workflow's series. A step's are the same in every cycle, so a long loop adds none."""

import asyncio
import copy
from typing import Final

from stretto.api.ledger import LedgerSpec, head_name
from stretto.api.workflow import EnsembleWorkflowStatus
from stretto.controller.client import LEDGERS, Client, Object
from stretto.controller.metrics import owners
from stretto.controller.metrics.families import Family
from stretto.core.ledger import Stored
from stretto.core.tally import Tally
from stretto.core.workflow.state import Workflow
from stretto.core.workflow.status import status

FAMILIES: Final = owners.FAMILIES | {
    "step_phase": Family("gauge", "1 for the step's phase in the current cycle."),
    "step_members": Family("gauge", "The members of the step's latest run, by state."),
    "step_cycle": Family("gauge", "The current cycle of the innermost loop around the step."),
    "step_runs": Family("counter", "How many times the step has succeeded."),
    "step_cost": Family("gauge", "The cost of all the step's runs."),
}


def add(series: owners.OwnerSeries, resource: Object, running: Workflow | None, now: float) -> None:
    if running:
        # Making a status stamps the conditions, and a scrape must leave no mark.
        summary = status(copy.copy(running), now)
        series.add_running(running, summary, now)
    else:
        summary = EnsembleWorkflowStatus.model_validate(resource.get("status", {}))
        series.add_stored(summary)
    for step in summary.steps:
        series.add("step_phase", 1, step=step.name, phase=step.phase)
        series.add("step_cycle", step.cycle, step=step.name)
        series.add("step_runs", step.runs, step=step.name)
        series.add("step_cost", step.cost, step=step.name)
        for state, count in step.members or ():
            if state != "total":
                series.add("step_members", count, step=step.name, state=state)


async def recall(client: Client, namespace: str, uid: str) -> Tally:
    """The head is enough, however many cycles have run."""
    name = head_name(uid)
    if (head := await client.find(LEDGERS.path(namespace, name))) is None:
        return Tally()
    spec = LedgerSpec(format=head["spec"]["format"], data=head["spec"]["data"])
    stored = await asyncio.to_thread(Stored, uid, {name: spec})
    return Tally.unpack(stored.head["tally"])
