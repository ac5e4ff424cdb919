"""A member's winning attempt is published exactly once, by whichever worker can."""

from stretto.core import results
from stretto.core.events import Failure, PublishEnded, StoreAwaited
from stretto.core.instructions import Publish
from stretto.core.journal import Revocation
from stretto.core.members import State
from stretto.core.planning.plan import Note
from stretto.core.stage import Stage
from stretto.core.turnaround import measuring
from stretto.core.worker import Worker

# A worker has waited a minute for the store before it reports one.
_PUBLISH_ERRORS = 5


def on_store_awaited(stage: Stage, worker: Worker, event: StoreAwaited) -> None:
    message = (
        f"Worker {worker.name} waits for the store: {event.cause.rstrip('.')}. "
        "If that is mended soon, no member runs again."
    )
    stage.warn_once(event.time, Note("StoreUnavailable", results.shortened(message)))


def publish(stage: Stage, worker: Worker, member: int) -> None:
    stage.orphans.discard(member)
    if not worker.usable:
        stage.orphans.add(member)
        return
    winner = stage.unpublished[member]
    worker.publishing.add(member)
    # Another step may be waiting for this very member.
    can_wait = bool(worker.ahead) and stage.bench is None
    stage.out.append(Publish(stage.uid, worker.name, winner.attempt, winner.author, can_wait))


def publish_orphans(stage: Stage, worker: Worker) -> None:
    if worker.usable:
        for member in sorted(stage.orphans):
            publish(stage, worker, member)


def on_publish_ended(stage: Stage, worker: Worker, event: PublishEnded) -> None:
    _settle(stage, worker, event.member, event.attempt, event)
    for other in event.also:
        _settle(stage, worker, other.member, other.attempt, event)


def _settle(
    stage: Stage, worker: Worker, member: int, number: int | None, event: PublishEnded
) -> None:
    measuring.on_published(stage, member, event.time)
    if member not in worker.publishing:
        return
    current = stage.unpublished.get(member)
    if current and number not in (None, current.attempt.attempt):
        # The order for an earlier winner was given twice, as after a reconnection.
        return
    worker.publishing.remove(member)
    stage.orphans.discard(member)
    if member not in stage.unpublished:
        return
    stage.publish_errors[member] += 1
    if event.result == "error" and stage.publish_errors[member] < _PUBLISH_ERRORS:
        # The outputs are staged, and may even be published. Running it again would gain nothing.
        message = f"Member {member} is finished, but cannot be published yet: {event.message}"
        stage.warn_once(event.time, Note("StoreUnavailable", results.shortened(message)))
        publish(stage, worker, member)
        return
    del stage.publish_errors[member]
    winner = stage.unpublished.pop(member)
    stage.revision += 1
    if event.result == "published":
        stage.members.set(member, State.SUCCEEDED)
        return
    # Even outputs that are merely gone cost a retry, or a store that keeps none would loop.
    message = event.message or "Its outputs were gone from the store before they were published."
    failure = Failure("StoreError", None, results.shortened(message))
    final = results.is_final(stage, member, failure)
    record = Revocation(member, winner.pool, failure, final)
    stage.record(record)
    results.count_revocation(stage, record)


def orphan_publications(stage: Stage, worker: Worker) -> None:
    """Outputs are staged in the store, so any other worker can publish them."""
    stage.orphans |= worker.publishing & stage.unpublished.keys()
    worker.publishing.clear()
