"""Sees one stage or workflow through: loads it, runs it, and loads it again after a mishap."""

import asyncio
import logging
import math
from dataclasses import replace
from typing import Final

from pydantic import ValidationError

from stretto.api.ledger import head_name
from stretto.api.workflow import RUN_ANNOTATION, EnsembleWorkflow
from stretto.controller import ledgers, loading, logs, refusals
from stretto.controller.client import NAMESPACES, ApiError, Client, Object
from stretto.controller.context import Context
from stretto.controller.errors import RefusedError, StalledError
from stretto.controller.pods import Applied
from stretto.controller.run import Run
from stretto.controller.sorts import Sort
from stretto.controller.tasks import pauses, wait_for
from stretto.core import events
from stretto.core.ledger import UnreadableLedgerError

_LONGEST_PAUSE: Final = 30.0
_SHORT_PAUSE: Final = 2.0

log = logging.getLogger(__name__)


def is_live(stage: Object) -> bool:
    """An edit to a finished stage may be a rerun, which is for the core to say."""
    status, metadata = stage.get("status", {}), stage["metadata"]
    if RUN_ANNOTATION in metadata.get("annotations", {}):
        # It only shows a step, even if a restore from a backup has left it without its owner.
        return False
    finished = status.get("phase") in ("Succeeded", "Failed")
    edited = metadata["generation"] > status.get("observedGeneration", math.inf)
    return (edited or not finished) and not metadata.get("deletionTimestamp")


async def namespace_labels(client: Client, namespace: str) -> dict[str, str] | None:
    """None without the right to read them, which only pools with a namespaceSelector call for."""
    try:
        found = await client.find(NAMESPACES.path(name=namespace))
    except ApiError as error:
        if error.status != 403:
            raise
        return None
    return found["metadata"].get("labels", {}) if found else None


class Keeper:
    def __init__(self, context: Context, sort: Sort, resource: Object) -> None:
        self._context, self._driver = context, context.driver
        self._sort, self._mirror = sort, sort.mirror
        self._resource = resource
        self._uid: str = resource["metadata"]["uid"]
        self._log = logging.LoggerAdapter(log, logs.about(resource))
        self._edited = asyncio.Event()
        self._generation = 0
        self.run: Run | None = None
        self.tried = asyncio.Event()
        """The stage has been loaded, or found unfit to be."""

    def on_seen(self, resource: Object) -> None:
        self._resource = resource
        if resource["metadata"]["generation"] <= self._generation:
            return
        self._edited.set()
        if self.run is None:
            return
        self._generation = resource["metadata"]["generation"]
        try:
            edited = self._parse(resource)
        except RefusedError as error:
            self._warn(error.reason, f"The edit is ignored. {error}")
            return
        if isinstance(edited, EnsembleWorkflow):
            self._driver.handle(events.WorkflowEdited(self._driver.now(), self._uid, edited))
        else:
            self._driver.handle(events.StageEdited(self._driver.now(), self._uid, edited))

    async def keep(self) -> None:
        """Return when the stage is finished or gone."""
        await self._context.listed.wait()
        noun = self._sort.noun
        for pause in pauses(first=0.5, longest=_LONGEST_PAUSE):
            try:
                await self._load_and_run()
                return
            except ledgers.ConflictError:
                self._log.info("The ledger of %s has changed, and is read again", self._name)
            except ApiError as error:
                self._log.warning("Cannot load %s yet: %s", self._name, error)
            except StalledError as error:
                await self._refuse(error.reason, str(error))
                # Looking for a ConfigMap is cheap, and it is often only a moment late.
                if error.reason == "MissingConfigMap":
                    pause = min(pause, _SHORT_PAUSE)
            except RefusedError as error:
                final = "startTime" not in self._resource.get("status", {})
                then = f"delete this {noun} and apply it again" if final else f"the {noun} goes on"
                await self._refuse(error.reason, f"{error} Once it is right, {then}.", final=final)
            except UnreadableLedgerError as error:
                await self._refuse("UnreadableLedger", str(error))
            except Exception as error:
                self._log.exception("%s %s hit a bug", noun.title(), self._name)
                message = f"The {noun} will be resumed from its ledger, after a bug: {error!r}"
                await self._refuse("InternalError", message[:1000])
            self.tried.set()
            self._edited.clear()
            await wait_for(self._edited, pause)

    async def _load_and_run(self) -> None:
        client, path = self._context.client, self._mirror.kind.path_of(self._resource)
        # Not from the mirror, which may not yet show that the stage has finished.
        fresh = await client.find(path)
        if fresh is None or fresh["metadata"]["uid"] != self._uid:
            self._mirror.deleted(self._resource)
            return
        self._mirror.seen(fresh)
        if not is_live(fresh):
            return
        self._generation = fresh["metadata"]["generation"]
        resource = self._parse(fresh)
        namespace = resource.metadata.namespace
        reading = await ledgers.read(client, namespace, self._uid, self._sort.label)
        if not reading.objects and resource.status and resource.status.start_time:
            raise UnreadableLedgerError(
                f"Ledger {head_name(self._uid)} is missing, and starting over would run and pay "
                f"for everything again. Restore it, or delete this {self._sort.noun} and apply it "
                "again."
            )
        if not reading.objects and _stays_refused(resource):
            seen = fresh["status"] | {"observedGeneration": resource.metadata.generation}
            self._mirror.seen(await client.set_status(path, self._uid, seen))
            return
        if not reading.objects:
            # It holds nothing of any pool, so the other stages need not wait for its table.
            self.tried.set()
        added = await loading.load(self._context, resource, reading.objects)
        await self._context.signals.first_readings()
        labels = await namespace_labels(client, namespace)
        first = self._driver.add(replace(added, time=self._driver.now(), namespace_labels=labels))
        owner = self._driver.reactor.owner(self._uid)
        assert owner is not None
        self.run = Run(self._context, self._mirror, fresh, owner, reading.version)
        self.tried.set()
        # An edit may have come while the ledger was being read.
        asyncio.get_running_loop().call_soon(lambda: self.on_seen(self._resource))
        try:
            await self.run.go(first)
        finally:
            self.run = None

    async def _refuse(self, reason: str, message: str, *, final: bool = False) -> None:
        resource = self._resource
        status = refusals.status(resource, reason, message, self._driver.now(), final=final)
        if status == resource.get("status"):
            return
        self._warn(reason, message)
        try:
            path = self._mirror.kind.path_of(resource)
            self._mirror.seen(await self._context.client.set_status(path, self._uid, status))
        except ApiError as error:
            self._log.warning("Cannot write the status of %s: %s", self._name, error)

    def _warn(self, reason: str, message: str) -> None:
        self._context.announcer.say(self._resource, reason, message, warning=True)

    def _parse(self, resource: Object) -> Applied:
        try:
            return self._sort.model.model_validate(resource)
        except ValidationError as error:
            # Told apart from a ValidationError, which a bug in making a status raises too.
            raise RefusedError("InvalidSpec", refusals.describe(error)) from error

    @property
    def _name(self) -> str:
        return "{namespace}/{name}".format_map(self._resource["metadata"])


def _stays_refused(stage: Applied) -> bool:
    """An edit, such as one that adds a ttl, must not start a stage that has failed. A rerun may."""
    status = stage.status
    return bool(
        status and status.phase == "Failed" and (stage.spec.rerun or 0) <= (status.rerun or 0)
    )
