"""Runs again the members of a stage that have not succeeded."""

import asyncio
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Final, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from stretto.api import units
from stretto.api.base import PositiveDuration, Quantity
from stretto.api.pool import WorkerPool
from stretto.api.stage import Deadline, EnsembleStage, EnsembleStageSpec, Quorum
from stretto.api.status import MemberFailure
from stretto.api.workflow import EnsembleWorkflow, EnsembleWorkflowSpec
from stretto.client import ending
from stretto.client.remote import Found, Remote, RemoteStage, ShownRun
from stretto.controller.client import POOLS, ApiError
from stretto.core import admission
from stretto.errors import StrettoError

_PATIENCE_SECONDS: Final = 30
_POLL_SECONDS: Final = 0.2
_KINDS: Final[dict[str, Any]] = {
    "memory": Quantity,
    "disk": Quantity,
    "timeout": PositiveDuration,
    "deadline": Deadline,
    "retries": Annotated[int, Field(ge=0, le=100)],
    "quorum": Quorum,
}
REMEDIES: Final = {"OutOfMemory": "memory", "OutOfDisk": "disk", "Timeout": "timeout"}


@dataclass(frozen=True)
class Changes:
    """What is None stays as it is. Raises StrettoError."""

    memory: str | None = None
    disk: str | None = None
    timeout: str | None = None
    deadline: str | None = None
    budget: float | None = None
    retries: int | None = None
    quorum: int | str | None = None

    def __post_init__(self) -> None:
        for name, kind in _KINDS.items():
            if (value := getattr(self, name)) is None:
                continue
            try:
                TypeAdapter(kind).validate_python(value)
            except ValidationError as error:
                why = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
                why = f"It {why}" if why.startswith("must") else why
                raise StrettoError(f'Cannot use "{value}" as the {name}. {why}.') from None
            # Such a size is valid, but is a slip: 8 for 8Gi, or 500m for 500Mi.
            if kind is Quantity and (count := units.quantity(value)) < 2**20:
                raise StrettoError(
                    f'A {name} of "{value}" is {count:g} bytes. Write it like 500Mi or 8Gi.'
                )
        if self.budget is not None and not 0 <= self.budget < float("inf"):
            raise StrettoError(f"The budget must be a number from 0 up, not {self.budget}.")

    def patch(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        template = {name: given.pop(name) for name in ("memory", "disk") if name in given}
        return given | ({"template": template} if template else {})


class Retried(NamedTuple):
    members: int
    """How many run again."""
    rerun: int | None
    """The new `spec.rerun`; None if there was nothing to do."""
    message: str


async def retry(remote: RemoteStage, changes: Changes, warn: Callable[[str], None]) -> Retried:
    stage = await remote.get()
    if isinstance(stage, ShownRun):
        raise StrettoError(
            f'"{remote.name}" only shows the step {stage.step} of a workflow. Retry that: '
            f"stretto retry workflow/{stage.workflow.name} -n {remote.namespace}"
        )
    counts = stage.status.members if stage.status else None
    ended = stage.status is not None and stage.status.phase in ("Succeeded", "Failed")
    if counts and counts.total and counts.succeeded == counts.total:
        return Retried(0, None, f'Every member of "{remote.name}" has succeeded. Nothing to retry.')
    if not ended and not (counts and counts.failed):
        said = f'No member of "{remote.name}" has failed, and it has not ended. Nothing to retry.'
        edit = f" To change it as it runs: kubectl edit stage {remote.name} -n {remote.namespace}"
        return Retried(0, None, said + edit * bool(changes.patch()))
    if stage.status is None or counts is None or not counts.total:
        raise StrettoError(f'"{remote.name}" has no members to retry. {ending.message(stage)}')

    patch = changes.patch() | reopening(stage, changes)
    before = stage.spec.manifest()
    template = before["template"] | patch.get("template", {})
    spec = EnsembleStageSpec.model_validate(before | patch | {"template": template})
    if "template" in patch:
        await check_fit(remote, spec, warn)
    for warning in doubts(stage, spec, time.time()):
        warn(warning)
    await send(remote, stage.metadata.uid, patch)
    again = counts.total - counts.succeeded if ended else counts.failed
    verb = "runs" if again == 1 else "run"
    message = f'{again:,} of the {counts.total:,} members of "{remote.name}" {verb} again.'
    return Retried(again, patch["rerun"], message)


def reopening(before: EnsembleStage | EnsembleWorkflow, changes: Changes) -> dict[str, Any]:
    """The part of the patch that stages and workflows share."""
    assert before.status is not None
    patch = {
        name: value for name, value in changes.patch().items() if name in ("deadline", "budget")
    }
    ended = before.status.phase in ("Succeeded", "Failed")
    if not ended and changes.deadline and re.fullmatch(units.DURATION, changes.deadline):
        # Only what is reopened counts a duration from now.
        patch["deadline"] = units.rfc3339(time.time() + units.seconds(changes.deadline))
    return patch | {"rerun": max(before.spec.rerun or 0, before.status.rerun or 0) + 1}


def doubts(stage: EnsembleStage, spec: EnsembleStageSpec, now: float) -> Iterator[str]:
    """Why running `stage` again with `spec` may not help. Raises StrettoError if it cannot."""
    assert stage.status is not None
    yield from doubts_of_terms(stage, spec, now)
    yield from unmended(stage.status.failures, stage.spec, spec)


def doubts_of_terms(
    before: EnsembleStage | EnsembleWorkflow,
    spec: EnsembleStageSpec | EnsembleWorkflowSpec,
    now: float,
) -> Iterator[str]:
    deadline, status = spec.deadline_time(now), before.status
    assert status is not None
    if status.deadline and not status.completion_time and spec.deadline == before.spec.deadline:
        deadline = units.timestamp(status.deadline)
    if deadline is not None and deadline <= now:
        passed = f"The deadline, {spec.deadline}, has passed"
        when_late = spec.when_late if isinstance(spec, EnsembleStageSpec) else "Continue"
        if when_late != "Continue" and status.completion_time:
            raise StrettoError(f"{passed}, and whenLate is {when_late}. Give a new deadline.")
        yield f"{passed}, so nothing is rented for it. Give a new deadline."
    conditions = {each.type for each in status.conditions if each.status == "True"}
    held_back = "BudgetExhausted" in conditions and spec.budget == before.spec.budget
    if spec.budget is not None and (held_back or 0 < status.cost >= spec.budget):
        yield (
            f"{units.money(status.cost)} of the budget of {units.money(spec.budget)} is "
            "spent, so only free pools can be used. Give a higher budget."
        )
    if spec.suspend:
        noun = "stage" if isinstance(spec, EnsembleStageSpec) else "workflow"
        yield f"The {noun} is suspended, so nothing runs until spec.suspend is false."


def unmended(
    failures: Sequence[MemberFailure], before: EnsembleStageSpec, after: EnsembleStageSpec
) -> Iterator[str]:
    reasons = {failure.reason: failure.member for failure in reversed(failures)}
    for reason, field in REMEDIES.items():
        old, new = (s if field == "timeout" else s.template for s in (before, after))
        if reason in reasons and getattr(old, field) == getattr(new, field):
            yield f"Member {reasons[reason]} failed with {reason}, and the {field} is unchanged."


async def check_fit(
    remote: Remote[Found], spec: EnsembleStageSpec, warn: Callable[[str], None]
) -> None:
    try:
        items, _ = await remote.client.list(POOLS.path())
    except ApiError as error:
        if error.status != 403:
            raise
        warn("You may not list WorkerPools, so it is not known whether a member still fits one.")
        return
    pools = {
        i["metadata"]["name"]: WorkerPool.model_validate(i, extra="ignore").spec for i in items
    }
    for problem in admission.problems(spec, pools):
        if problem.reason == "MemberTooLarge":
            raise StrettoError(f"{problem.message} Nothing was changed.")


async def send(remote: Remote[Found], uid: str, patch: dict[str, Any]) -> None:
    """Returns once the operator has taken the patch's `rerun` up."""
    # With the UID, a new object of the same name is left alone.
    await remote.client.patch(remote.path, {"metadata": {"uid": uid}, "spec": patch})
    rerun, give_up = patch["rerun"], time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < give_up:
        stage = await remote.find()
        if stage is None or stage.metadata.uid != uid:
            raise StrettoError(f'The {remote.noun} "{remote.name}" was deleted.')
        if stage.status and (stage.status.rerun or 0) >= rerun:
            return
        await asyncio.sleep(_POLL_SECONDS)
    raise StrettoError(
        f"The {remote.noun} now has rerun: {rerun}, but the operator has not taken that up in "
        f"{_PATIENCE_SECONDS} s. Check that it runs; there is no need to retry again."
    )
