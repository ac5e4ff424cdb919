"""Looks at a stage or a workflow again and again, until it has ended."""

import asyncio
from collections.abc import AsyncIterator, Callable

from stretto.client import ending
from stretto.client.remote import Found, Remote
from stretto.controller.client import ApiError
from stretto.core.journal import Decision
from stretto.errors import StrettoError

# The operator writes a status at most this often, and polling has no stream that could go stale.
_POLL_SECONDS = 1.0


async def until_ended(
    remote: Remote[Found], notify: Callable[[str], None], *, events: bool = False
) -> AsyncIterator[tuple[Found, dict[str, Decision]]]:
    """The object, and its decisions if `events`. A cluster that stops answering is waited for."""
    uid = (await remote.get()).metadata.uid
    connected = True
    while True:
        try:
            stage = await remote.find()
            if stage is None or stage.metadata.uid != uid:
                raise StrettoError(
                    f'The {remote.noun} "{remote.name}" was deleted before it ended.'
                )
            decisions = await remote.decisions(uid) if events else {}
        except ApiError as error:
            if not error.transient or error.status == 401:
                raise
            if connected:
                notify(f"Lost the cluster ({error}). Trying again.")
            connected = False
        else:
            if not connected:
                notify("The cluster answers again.")
            connected = True
            yield stage, decisions
            if ending.message(stage) is not None:
                return
        await asyncio.sleep(_POLL_SECONDS)
