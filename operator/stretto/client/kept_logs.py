"""What is left of an attempt that has ended: its log and record, or what the ledger knows."""

import asyncio
import json
from collections.abc import Callable

from stretto.api import units
from stretto.api.stage import EnsembleStage
from stretto.client.remote import RemoteStage
from stretto.controller.pods import label_value
from stretto.core.journal import AttemptRecord
from stretto.errors import StrettoError
from stretto.store import layout
from stretto.store.files import MissingError
from stretto.store.interface import Origin


class NoLogError(StrettoError):
    """The attempt left none."""


async def read(
    remote: RemoteStage,
    stage: EnsembleStage,
    attempt: AttemptRecord,
    notify: Callable[[str], None],
    *,
    record: bool,
) -> bytes:
    kept = await _stored(remote, stage, attempt, notify, record)
    if kept is not None:
        return json.dumps(json.loads(kept), indent=2).encode() + b"\n" if record else kept
    if record:
        notify(f"{_absence(stage, attempt, 'record')} This is what the ledger has.")
        return json.dumps(_from_ledger(attempt), indent=2).encode() + b"\n"
    if stage.spec.store:
        raise NoLogError(_absence(stage, attempt, "log"))
    if not (attempt.failure and attempt.failure.message):
        raise NoLogError(_absence(stage, attempt, "log"))
    notify(f"{_absence(stage, attempt, 'log')} This is what the ledger has of its failure.")
    return attempt.failure.message.encode() + b"\n"


def ending(attempt: AttemptRecord) -> str:
    what = {"lost": "was lost with its worker", "cancelled": "was stopped"}
    if attempt.overtaken:
        return f"Attempt {attempt.attempt} was overtaken by another, and stopped."
    text = f"Attempt {attempt.attempt} {what.get(attempt.outcome, attempt.outcome)}"
    if failure := attempt.failure:
        text += f": {failure.reason}"
        text += f", exit code {failure.exit_code}" if failure.exit_code else ""
    return f"{text}."


async def _stored(
    remote: RemoteStage,
    stage: EnsembleStage,
    attempt: AttemptRecord,
    notify: Callable[[str], None],
    record: bool,
) -> bytes | None:
    if not (stage.spec.store and stage.status and stage.status.store_path):
        return None
    origin = Origin(attempt.member, attempt.attempt, label_value(attempt.worker))
    path = (layout.record_path if record else layout.log_path)(stage.status.store_path, origin)
    async with remote.files(stage.spec, notify) as files:
        try:
            return await asyncio.to_thread(lambda: b"".join(files.read(path)))
        except MissingError:
            return None


def _absence(stage: EnsembleStage, attempt: AttemptRecord, what: str) -> str:
    if stage.spec.store is None:
        return f"The stage has no store, so no {what} is kept. To keep them, give it a spec.store."
    if attempt.outcome == "lost":
        why = "its worker was killed or cut off before it could keep one"
    elif attempt.outcome == "cancelled":
        why = "it was stopped, and its worker has not kept one"
    else:
        why = "its worker was killed or could not write to the store, or the file was removed"
    said = f" {ending(attempt)} {attempt.failure.message}" if attempt.failure else ""
    return f"Attempt {attempt.attempt} of member {attempt.member} has no {what}: {why}.{said}"


def _from_ledger(attempt: AttemptRecord) -> dict[str, object]:
    failure = attempt.failure
    record = {
        "member": attempt.member,
        "attempt": attempt.attempt,
        "worker": attempt.worker,
        "pool": attempt.pool,
        "startTime": units.rfc3339(attempt.start),
        "endTime": units.rfc3339(attempt.end),
        "outcome": attempt.outcome,
        "reason": failure and failure.reason,
        "exitCode": failure and failure.exit_code,
        "message": failure and failure.message,
        "cpuSeconds": attempt.cpu_seconds,
        "peakMemory": attempt.peak_memory,
    }
    return {key: value for key, value in record.items() if value is not None}
