"""Reads the table that a step is waiting for, until there is an answer that will not change."""

import asyncio

from stretto.controller import preparation
from stretto.controller.client import ApiError
from stretto.controller.context import Context
from stretto.controller.errors import RefusedError, StalledError
from stretto.controller.tasks import pauses
from stretto.core import events
from stretto.core.instructions import ReadTable
from stretto.core.planning.plan import Note
from stretto.core.workflow.state import Workflow
from stretto.parameters.table import Table


async def read(context: Context, workflow: Workflow, order: ReadTable) -> None:
    def answer(table: Table | Note, *, final: bool) -> None:
        now = context.driver.now()
        context.driver.handle(events.TableRead(now, workflow.uid, order.step, table, final))

    spec = next(node.spec for node in workflow.root.leaves() if node.path == order.step)
    for pause in pauses(first=0.5, longest=30):
        try:
            table = await preparation.table(
                context, workflow.resource, order.step, spec, order.source
            )
        except RefusedError as error:
            answer(Note(error.reason, str(error)), final=True)
            return
        except StalledError as error:
            answer(Note(error.reason, str(error)), final=False)
        except ApiError:
            pass
        else:
            answer(table, final=True)
            return
        await asyncio.sleep(pause)
