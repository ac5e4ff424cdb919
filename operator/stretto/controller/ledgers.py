"""Reads and writes a stage's ledger, and holds back what must wait for it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Final, NamedTuple, TypeVar

from stretto.api.base import API_VERSION
from stretto.api.ledger import STAGE_UID_LABEL, LedgerSpec, head_name
from stretto.controller import metrics
from stretto.controller.client import LEDGERS, ApiError, Client, Object
from stretto.controller.pods import owned_by
from stretto.controller.tasks import pauses
from stretto.core import ledger
from stretto.core.stage import Stage

_SPACING: Final = 0.1
_TRIES_BEFORE_COMPLAINT: Final = 5

Result = TypeVar("Result")


class ConflictError(Exception):
    """Somebody else has changed or deleted the ledger, so what is in memory is out of date."""


class Reading(NamedTuple):
    objects: dict[str, LedgerSpec]
    """Empty if there is no head."""
    version: str | None


async def read(client: Client, namespace: str, uid: str) -> Reading:
    items, _ = await client.list(LEDGERS.path(namespace), f"{STAGE_UID_LABEL}={uid}")
    named = {item["metadata"]["name"]: item for item in items}
    if (head := named.get(head_name(uid))) is None:
        return Reading({}, None)
    objects = {
        name: LedgerSpec(format=item["spec"]["format"], data=item["spec"]["data"])
        for name, item in named.items()
    }
    return Reading(objects, head["metadata"]["resourceVersion"])


class Writer:
    """Writes only when something waits. What happens during one write goes into the next."""

    def __init__(
        self,
        client: Client,
        stage: Stage,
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

    def after(self, action: Callable[[], None]) -> None:
        """Act once the ledger holds the stage as it is now, and earlier actions are done."""
        if self._held >= self._stage.revision and not self._waiting:
            action()
        else:
            self._waiting.append((self._stage.revision, action))
            self._wanted.set()

    async def flush(self) -> None:
        held = asyncio.Event()
        self.after(held.set)
        await held.wait()

    async def run(self) -> None:
        table = await asyncio.to_thread(ledger.unwritten_table, self._stage)
        while True:
            await self._wanted.wait()
            with metrics.LEDGER_WRITE_SECONDS.time():
                await self._write(ledger.prepare(self._stage, self._clock(), table))
            table = []
            while self._waiting and self._waiting[0][0] <= self._held:
                self._waiting.popleft()[1]()
            if not self._waiting:
                self._wanted.clear()
            await asyncio.sleep(_SPACING)

    async def _write(self, write: ledger.Write) -> None:
        for name, chunk in write.chunks.items():
            await self._insist(self._create_chunk, self._object(name, chunk))
        head = self._object(head_name(self._stage.uid), write.head)
        self._version = await self._insist(self._write_head, head)
        write.commit()
        self._held = write.revision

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

    def _object(self, name: str, spec: LedgerSpec) -> Object:
        return {
            "apiVersion": API_VERSION,
            "kind": "Ledger",
            "metadata": owned_by(self._stage.resource, name),
            "spec": spec.manifest(),
        }
