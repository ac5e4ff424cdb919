"""Reads and writes the ledger of a stage or workflow, and holds back what must wait for it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, Final, NamedTuple, TypeVar

from stretto.api.base import API_VERSION
from stretto.api.ledger import STAGE_UID_LABEL, LedgerSpec, head_name
from stretto.controller import metrics
from stretto.controller.client import LEDGERS, ApiError, Client, Object
from stretto.controller.pods import Applied, owned_by
from stretto.controller.tasks import pauses
from stretto.core import ledger, pacing
from stretto.core.reactor import Owner
from stretto.core.stage import Stage
from stretto.core.workflow import ledger as workflow_ledger

_TRIES_BEFORE_COMPLAINT: Final = 5
# What can wait is mostly taken along by the write that comes before each status.
_PATIENCE: Final = 1.5

Result = TypeVar("Result")


class ConflictError(Exception):
    """Somebody else has changed or deleted the ledger, so what is in memory is out of date."""


class Reading(NamedTuple):
    objects: dict[str, LedgerSpec]
    """Empty if there is no head."""
    version: str | None


async def read(client: Client, namespace: str, uid: str, label: str = STAGE_UID_LABEL) -> Reading:
    """By the workflow's label, its steps' objects come too."""
    items, _ = await client.list(LEDGERS.path(namespace), f"{label}={uid}")
    named = {item["metadata"]["name"]: item for item in items}
    if (head := named.get(head_name(uid))) is None:
        return Reading({}, None)
    objects = {
        name: LedgerSpec(format=item["spec"]["format"], data=item["spec"]["data"])
        for name, item in named.items()
    }
    return Reading(objects, head["metadata"]["resourceVersion"])


def manifest(owner: Applied, uid: str, name: str, spec: LedgerSpec) -> Object:
    """`uid` is the owner's, or that of a run of one of its steps."""
    metadata = owned_by(owner, name)
    metadata["labels"][STAGE_UID_LABEL] = uid
    return {
        "apiVersion": API_VERSION,
        "kind": "Ledger",
        "metadata": metadata,
        "spec": spec.manifest(),
    }


class Writer:
    """Writes only when something waits. What happens during one write goes into the next."""

    def __init__(
        self,
        client: Client,
        stage: Owner,
        version: str | None,
        clock: Callable[[], float],
        complain: Callable[[ApiError], None],
    ) -> None:
        self._client, self._stage, self._clock, self._complain = client, stage, clock, complain
        self._namespace = stage.resource.metadata.namespace
        self._version = version
        # Nothing counts as held before a first write, which also shuts out any earlier writer.
        self._held = -1
        self._waiting: deque[tuple[int, Callable[[], None]]] = deque()
        self._wanted = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self.heads: dict[str, dict[str, Any]] = {}
        """By UID: each step's part of what the ledger holds."""

    def after(self, action: Callable[[], None], *, can_wait: bool = False) -> None:
        """Act once the ledger holds the stage as it is now, and earlier actions are done."""
        if self._held >= self._stage.revision and not self._waiting:
            action()
            return
        self._waiting.append((self._stage.revision, action))
        if not can_wait:
            self._wanted.set()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_PATIENCE, self._wanted.set)

    async def flush(self) -> None:
        held = asyncio.Event()
        self.after(held.set)
        await held.wait()

    async def run(self) -> None:
        table = []
        if isinstance(self._stage, Stage):
            table = await asyncio.to_thread(ledger.unwritten_table, self._stage)
        while True:
            await self._wanted.wait()
            self._forget_wishes()
            with metrics.LEDGER_WRITE_SECONDS.time():
                await self._write(self._prepare(table))
            table = []
            while self._waiting and self._waiting[0][0] <= self._held:
                self._waiting.popleft()[1]()
            if not self._waiting:
                self._forget_wishes()
            await asyncio.sleep(pacing.write_seconds(len(self._stage.workers)))

    def _forget_wishes(self) -> None:
        self._wanted.clear()
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _prepare(self, table: list[LedgerSpec]) -> ledger.Write:
        if isinstance(self._stage, Stage):
            return ledger.prepare(self._stage, self._clock(), table)
        return workflow_ledger.prepare(self._stage, self._clock())

    async def _write(self, write: ledger.Write) -> None:
        owner, uid = self._stage.resource, self._stage.uid
        chunks = [
            manifest(owner, draft.uid, name, chunk)
            for draft in write.drafts
            for name, chunk in draft.chunks.items()
        ]
        # One at a time, each would wait for turns of a busy loop, in which several more fill up.
        await asyncio.gather(*(self._insist(self._create_chunk, chunk) for chunk in chunks))
        head = manifest(owner, uid, head_name(uid), write.head)
        self._version = await self._insist(self._write_head, head)
        write.commit()
        self._held = write.revision
        self.heads = {draft.uid: draft.head for draft in write.drafts if draft.uid != uid}

    async def _insist(self, send: Callable[[Object], Awaitable[Result]], body: Object) -> Result:
        """The same bytes are sent each time, so that a write whose answer was lost is known."""
        waits, tries = pauses(), 0
        while True:
            try:
                return await send(body)
            except ApiError as error:
                if (tries := tries + 1) == _TRIES_BEFORE_COMPLAINT:
                    self._complain(error)
                await asyncio.sleep(next(waits))

    async def _create_chunk(self, chunk: Object) -> None:
        try:
            await self._client.create(LEDGERS.path(self._namespace), chunk)
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise

    async def _write_head(self, head: Object) -> str:
        path = LEDGERS.path_of(head)
        try:
            if self._version is None:
                stored = await self._client.create(LEDGERS.path(self._namespace), head)
            else:
                head["metadata"]["resourceVersion"] = self._version
                stored = await self._client.replace(path, head)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            found = await self._client.find(path)
            if found is None and self._version is None:
                raise
            if found is None or found["spec"] != head["spec"]:
                raise ConflictError(str(error)) from error
            stored = found
        return str(stored["metadata"]["resourceVersion"])
