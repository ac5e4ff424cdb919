"""Reads one stage or workflow, its Events and its ledger from the API server."""

import asyncio
import contextlib
import os
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, TypeVar
from urllib.parse import quote

from kubernetes.aio.config.kube_config import KubeConfigMerger

from stretto.api import units
from stretto.api.base import Metadata
from stretto.api.ledger import STAGE_UID_LABEL, LedgerSpec, head_name
from stretto.api.stage import EnsembleStage, EnsembleStageSpec
from stretto.api.workflow import (
    RUN_ANNOTATION,
    STEP_ANNOTATION,
    WORKFLOW_LABEL,
    WORKFLOW_UID_LABEL,
    EnsembleWorkflow,
)
from stretto.client import ending
from stretto.client.members import Census
from stretto.controller.client import (
    EVENTS,
    LEDGERS,
    STAGES,
    WORKFLOWS,
    ApiError,
    Client,
    Kind,
    Object,
)
from stretto.controller.errors import StartupError
from stretto.controller.login import Login
from stretto.core.design import DesignError
from stretto.core.journal import Decision, Trace
from stretto.core.ledger import Stored, UnreadableLedgerError
from stretto.core.roster import Roster
from stretto.errors import StrettoError
from stretto.manifests.explanations import nearest
from stretto.store.files import Files

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_NEW_STAGE_SECONDS = 5

Found = TypeVar("Found", EnsembleStage, EnsembleWorkflow)


class NothingRecordedError(StrettoError):
    """There is no ledger."""


class ShownRun(EnsembleStage):
    """The EnsembleStage by which a workflow shows a run of a step. Editing it does nothing."""

    workflow: Metadata
    step: str
    run: str
    """What its ledger is filed under."""


@dataclass(frozen=True)
class Remote(ABC, Generic[Found]):
    client: Client
    namespace: str
    name: str

    kind: ClassVar[Kind]
    noun: ClassVar[str]

    @property
    def path(self) -> str:
        return self.kind.path(self.namespace, quote(self.name, safe=""))

    @abstractmethod
    def _parse(self, found: Object) -> Found:
        """The cluster may run a newer release, with fields that this one does not know."""

    async def find(self) -> Found | None:
        found = await self.client.find(self.path) if self.name else None
        return None if found is None else self._parse(found)

    async def get(self) -> Found:
        if found := await self.find():
            return found
        raise self.missing(f"Ensemble{self.noun.title()}", await self.names())

    def missing(self, what: str, names: list[str]) -> StrettoError:
        hint = f"It has {', '.join(names[:10])}." if names else "Choose another with -n."
        if guess := nearest(self.name, names):
            hint = f'Did you mean "{guess}"?'
        return StrettoError(
            f'There is no {what} "{self.name}" in the namespace {self.namespace}. {hint}'
        )

    async def names(self) -> list[str]:
        """Of all of its kind in the namespace."""
        listed = await self.client.find(self.kind.path(self.namespace))
        if listed is None:
            raise StrettoError(self._not_installed())
        return sorted(item["metadata"]["name"] for item in listed["items"])

    def _not_installed(self) -> str:
        return (
            f"Stretto is not installed in the cluster at {self.client.server}. "
            "Install it, or choose another cluster with --context."
        )

    async def decisions(self, uid: str) -> dict[str, Decision]:
        """Its Events by name, oldest first. Unlike the ledger, they are cheap to poll."""
        selector = quote(f"involvedObject.uid={uid}")
        listed = await self.client.find(f"{EVENTS.path(self.namespace)}?fieldSelector={selector}")
        found = {
            event["metadata"]["name"]: Decision(
                units.timestamp(
                    event.get("firstTimestamp") or event["metadata"]["creationTimestamp"]
                ),
                event.get("reason", ""),
                event.get("message", ""),
                event.get("type") == "Warning",
            )
            for event in (listed["items"] if listed else [])
        }
        return dict(sorted(found.items(), key=lambda item: (item[1].time, item[0])))

    async def ledger(self, uid: str) -> Stored:
        path = LEDGERS.path(self.namespace)
        items, _ = await self.client.list(path, f"{STAGE_UID_LABEL}={uid}")
        objects = {i["metadata"]["name"]: LedgerSpec.model_validate(i["spec"]) for i in items}
        if head_name(uid) not in objects:
            raise NothingRecordedError(
                f'Nothing is recorded of "{self.name}" yet. '
                f"If that lasts, check that the operator runs, and see: "
                f"kubectl describe {self.noun} {self.name} -n {self.namespace}"
            )
        return Stored(uid, objects)


class RemoteStage(Remote[EnsembleStage]):
    kind, noun = STAGES, "stage"

    @property
    def title(self) -> str:
        """What a message calls it."""
        return f'"{self.name}"'

    @property
    def reference(self) -> str:
        """What a command line calls it."""
        return self.name

    def _parse(self, found: Object) -> EnsembleStage:
        metadata = found["metadata"]
        labels, notes = metadata.get("labels", {}), metadata.get("annotations", {})
        if RUN_ANNOTATION not in notes or WORKFLOW_UID_LABEL not in labels:
            return EnsembleStage.model_validate(found, extra="ignore")
        uid = labels[WORKFLOW_UID_LABEL]
        # A label is too short for some names.
        owners = [
            each["name"] for each in metadata.get("ownerReferences", []) if each["uid"] == uid
        ]
        workflow = {"name": owners[0] if owners else labels[WORKFLOW_LABEL], "uid": uid}
        place = {"workflow": workflow, "step": notes[STEP_ANNOTATION], "run": notes[RUN_ANNOTATION]}
        return ShownRun.model_validate(found | place, extra="ignore")

    async def ledger_of(self, stage: EnsembleStage) -> Stored:
        return await self.ledger(stage.run if isinstance(stage, ShownRun) else stage.metadata.uid)

    async def has_worker(self, stage: EnsembleStage, worker: str) -> bool:
        """A run is shown late: its worker may by now have a namesake in the next step."""
        if not isinstance(stage, ShownRun):
            return True
        from stretto.core.workflow.holders import run_uid

        uid = stage.workflow.uid
        return any(
            run_uid(uid, run[0]) == stage.run
            and any(row["name"] == worker for row in head["workers"])
            for _, run, _, head in (await self.ledger(uid)).head["steps"]
        )

    def files(
        self, spec: EnsembleStageSpec, notify: Callable[[str], None]
    ) -> contextlib.AbstractAsyncContextManager[Files]:
        from stretto.client.access import open_files

        return open_files(self.client, self.namespace, spec, notify=notify)

    async def roster(self) -> tuple[EnsembleStage, Census]:
        """The stage and its members. One that has just been made is given a moment."""
        give_up = time.monotonic() + _NEW_STAGE_SECONDS
        while True:
            stage = await self.get()
            try:
                return stage, Roster(stage, await self.ledger_of(stage))
            except (NothingRecordedError, DesignError) as error:
                if ended := ending.message(stage):
                    raise StrettoError(f'"{self.name}" ran no members. {ended}') from error
                if time.monotonic() > give_up:
                    raise StrettoError(str(error)) from error
            await asyncio.sleep(0.25)


class RemoteWorkflow(Remote[EnsembleWorkflow]):
    kind, noun = WORKFLOWS, "workflow"

    def _parse(self, found: Object) -> EnsembleWorkflow:
        return EnsembleWorkflow.model_validate(found, extra="ignore")

    def _not_installed(self) -> str:
        return (
            f"The cluster at {self.client.server} knows no workflows. "
            "Install or upgrade Stretto with its CRDs, or choose another cluster with --context."
        )

    async def trace(self, uid: str) -> Trace:
        from stretto.core.workflow import ledger

        return ledger.trace(await self.ledger(uid))


@contextlib.asynccontextmanager
async def connect(
    name: str, kubeconfig: Path | None, context: str | None, namespace: str | None
) -> AsyncIterator[RemoteStage]:
    try:
        client = await Client.open(Login(kubeconfig, context))
    except StartupError as error:
        raise StrettoError(str(error)) from error
    try:
        yield RemoteStage(client, namespace or _default_namespace(kubeconfig, context), name)
    except UnreadableLedgerError as error:
        raise StrettoError(str(error)) from error
    except ApiError as error:
        if error.status == 0:
            raise StrettoError(
                f"Cannot reach the cluster at {client.server}: {error}. "
                "Check that it is up, or choose another with --kubeconfig or --context."
            ) from error
        raise StrettoError(f"The cluster at {client.server} refused: {error}") from error
    finally:
        await client.close()


def _default_namespace(kubeconfig: Path | None, context: str | None) -> str:
    files = str(kubeconfig or os.environ.get("KUBECONFIG") or Path.home() / ".kube" / "config")
    config = KubeConfigMerger(files).config  # type: ignore[no-untyped-call]
    if config is None:
        return _POD_NAMESPACE.read_text().strip()
    chosen = config["contexts"].get_with_name(context or config["current-context"])
    return str(chosen["context"].safe_get("namespace") or "default")
