"""Shows each run of a workflow's step as an EnsembleStage with a ledger, and prunes old ones.

They are for people and commands to read. What the operator goes by is the workflow's ledger.
"""

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

from stretto.api.base import API_VERSION, GROUP
from stretto.api.ledger import STAGE_UID_LABEL, head_name
from stretto.api.workflow import (
    CYCLE_ANNOTATION,
    RUN_ANNOTATION,
    STEP_ANNOTATION,
    WORKFLOW_LABEL,
    WORKFLOW_UID_LABEL,
)
from stretto.controller import ledgers
from stretto.controller.client import LEDGERS, STAGES, ApiError, Object
from stretto.controller.context import Context
from stretto.controller.pods import owned_by
from stretto.core import events, ledger
from stretto.core.status import status
from stretto.core.workflow.holders import Step
from stretto.core.workflow.state import Workflow

_HEAD_LABEL: Final = f"{GROUP}/step-head"
_STAGE_ANNOTATION: Final = f"{GROUP}/stage"
_APPLY: Final = {"fieldManager": "stretto-operator", "force": "true"}


class Look(NamedTuple):
    """A step as it was before the ledger was written."""

    step: Step
    revision: int
    done: bool
    status: Object


@dataclass
class _Shown:
    head: dict[str, Any] | None = None
    spec: Object | None = None
    stage: Object | None = None
    status: Object | None = None


class Projector:
    def __init__(
        self, context: Context, resource: Object, workflow: Workflow, writer: ledgers.Writer
    ) -> None:
        self._context, self._client = context, context.client
        self._resource, self._workflow, self._writer = resource, workflow, writer
        self._namespace = workflow.resource.metadata.namespace
        self._live: dict[str, _Shown] = defaultdict(_Shown)
        self._kept: dict[str, dict[str, str]] | None = None
        """By a step's path and then a run's UID: the name of its EnsembleStage."""
        self._refused = False

    def look(self) -> list[Look]:
        now = self._context.driver.now()
        return [
            Look(step, step.revision, step.done, status(step, now).manifest())
            for step in self._workflow.steps.values()
            if not step.shown
        ]

    async def show(self, looks: list[Look]) -> bool:
        """Whether any status had to be written. Raises ApiError."""
        if self._kept is None:
            self._kept = await self._find_kept()
        kept = self._kept
        for step, *_ in looks:
            kept[step.node.path][step.uid] = step.resource.metadata.name
        outcomes = await asyncio.gather(*map(self._show, looks), return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
        await self._prune(kept)
        return any(outcomes)

    async def _find_kept(self) -> dict[str, dict[str, str]]:
        labels = f"{WORKFLOW_UID_LABEL}={self._workflow.uid},{_HEAD_LABEL}"
        heads, _ = await self._client.list(LEDGERS.path(self._namespace), labels)
        kept: dict[str, dict[str, str]] = defaultdict(dict)
        for metadata in (head["metadata"] for head in heads):
            notes, uid = metadata["annotations"], metadata["labels"][STAGE_UID_LABEL]
            kept[notes[STEP_ANNOTATION]][uid] = notes[_STAGE_ANNOTATION]
        return kept

    async def _show(self, look: Look) -> bool:
        step, shown = look.step, self._live[look.step.uid]
        async with self._context.creations:
            await self._write_head(step, shown)
            try:
                wrote = await self._write_stage(look, shown)
            except ApiError as error:
                if error.transient or error.status in (404, 409):
                    raise
                # A quota on objects, say. The work does not depend on this one.
                self._complain(step, error)
                wrote = True
        if look.done and step.revision == look.revision:
            del self._live[step.uid]
            driver = self._context.driver
            driver.handle(events.StepShown(driver.now(), self._workflow.uid, step.uid))
        return wrote

    async def _write_head(self, step: Step, shown: _Shown) -> None:
        head = self._writer.heads[step.uid]
        if head is shown.head:
            return
        owner, name = self._workflow.resource, head_name(step.uid)
        body = ledgers.manifest(owner, step.uid, name, ledger.pack(head))
        body["metadata"]["labels"][_HEAD_LABEL] = "true"
        body["metadata"]["annotations"] = {
            STEP_ANNOTATION: step.node.path,
            _STAGE_ANNOTATION: step.resource.metadata.name,
        }
        await self._client.apply(LEDGERS.path_of(body), body, _APPLY)
        shown.head = head

    async def _write_stage(self, look: Look, shown: _Shown) -> bool:
        mirror, spec = self._context.stages, look.step.spec.manifest()
        stage = shown.stage
        if stage is None or stage["metadata"]["uid"] not in mirror.objects or spec != shown.spec:
            body = self._manifest(look.step, spec)
            stage = await self._client.apply(STAGES.path_of(body), body, _APPLY)
            shown.stage, shown.spec, shown.status = stage, spec, None
            mirror.seen(stage)
        if look.status == shown.status:
            return False
        observed = {"observedGeneration": stage["metadata"]["generation"]}
        conditions = [each | observed for each in look.status.get("conditions", [])]
        summary = look.status | observed | {"conditions": conditions}
        path, uid = STAGES.path_of(stage), stage["metadata"]["uid"]
        mirror.seen(await self._client.set_status(path, uid, summary))
        shown.status = look.status
        return True

    def _manifest(self, step: Step, spec: Object) -> Object:
        metadata = owned_by(self._workflow.resource, step.resource.metadata.name)
        metadata["labels"] = {
            name: metadata["labels"][name] for name in (WORKFLOW_LABEL, WORKFLOW_UID_LABEL)
        }
        metadata["annotations"] = {
            STEP_ANNOTATION: step.node.path,
            CYCLE_ANNOTATION: ".".join(map(str, step.run.cycles)),
            RUN_ANNOTATION: step.uid,
        }
        kind = step.resource.kind
        return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}

    def _complain(self, step: Step, error: ApiError) -> None:
        if not self._refused:
            self._refused = True
            message = f"{step.label} runs, but has no EnsembleStage to show it: {error}"
            self._context.announcer.say(self._resource, "StepNotShown", message, warning=True)

    async def _prune(self, kept: dict[str, dict[str, str]]) -> None:
        workflow = self._workflow
        for runs in kept.values():
            oldest_first = sorted(runs, key=lambda uid: int(uid.rpartition("-")[2]))
            # A run that is under way does not count: after a restart, CEL reads the one before.
            over = [uid for uid in oldest_first if uid not in workflow.steps]
            for index, uid in enumerate(over[: -workflow.spec.keep_cycles]):
                if uid in self._writer.heads or over[index + 1] in self._writer.heads:
                    # A restart would still look for its chunks, or take it for the latest run.
                    await self._writer.flush()
                path = STAGES.path(self._namespace, runs[uid])
                if stage := await self._client.find(path):
                    await self._client.delete(path, stage["metadata"]["uid"])
                labels = f"{STAGE_UID_LABEL}={uid}"
                await self._client.delete_all(LEDGERS.path(self._namespace), labels)
                del runs[uid]
