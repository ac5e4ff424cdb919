"""Brings a stage back from its ledger."""

from collections.abc import Iterable
from dataclasses import replace

from stretto.core import attempts, blame, checkpoints, reruns, results, workers
from stretto.core.events import AttemptId, WorkerEnded, WorkerPlaced
from stretto.core.instructions import ReleaseWorker
from stretto.core.journal import (
    AttemptRecord,
    Journal,
    LeftOut,
    Pardon,
    Record,
    Rerun,
    Revocation,
    WorkerRecord,
)
from stretto.core.ledger import Stored
from stretto.core.members import State
from stretto.core.stage import Ending, Stage, Winner
from stretto.core.worker import Worker

# How long dispatch waits for the workers of a previous operator to reconnect.
RECONNECTION = 10.0


def restore(stage: Stage, stored: Stored, records: Iterable[Record], now: float) -> None:
    head, left_out = stored.head, []
    for record in records:
        stage.tally.add(record)
        if isinstance(record, AttemptRecord):
            results.count_attempt(stage, record)
        elif isinstance(record, Revocation):
            results.count_revocation(stage, record)
        elif isinstance(record, Pardon):
            results.count_pardon(stage, record)
        elif isinstance(record, Rerun):
            reruns.give_retries_back(stage)
        elif isinstance(record, LeftOut):
            left_out += record.members
        elif isinstance(record, WorkerRecord):
            stage.uses[record.pool].cost_of_ended += record.cost
            stage.committed += record.cost
    if left_out:
        stage.members.leave_out(left_out)
    stage.journal = Journal(head["chunks"], stored.tail(), head["table"])
    stage.rerun, stage.opened = head["rerun"], head["opened"]
    stage.deadline = stage.spec.deadline_time(stage.opened)
    stage.started = head["started"]
    stage.workers_requested = head["workersRequested"]
    stage.said = set(head["said"])
    stage.ending = Ending(*head["ending"]) if head["ending"] else None

    for key, author, pool in head["unpublished"]:
        stage.unpublished[key[0]] = Winner(AttemptId(*key), author, pool)
    stage.orphans = set(stage.unpublished)
    for member in stage.members.having(State.PUBLISHING).tolist():
        if member not in stage.unpublished:
            stage.members.set(member, State.SUCCEEDED)
    restore_workers(stage, stored.workers(), now)
    stage.members.keep(head.get("kept"))
    stage.skipped_said = stage.members.count(State.SKIPPED)


def restore_workers(stage: Stage, stored: list[Worker], now: float) -> None:
    for worker in stored:
        workers.enrol(stage, worker)
    for worker in stored:
        running, worker.running = worker.running, {}
        for key, attempt in running.items():
            attempts.occupy(stage, worker, key, attempt)
            if attempt.saved is not None:
                checkpoints.note(stage, key, worker.pool, attempt.saved)
        if worker.released is not None:
            stage.out.append(ReleaseWorker(stage.uid, worker.name))
            for slot in range(0 if worker.ready is None else worker.slots):
                attempts.await_stop(stage, worker, slot)
        elif worker.placed is not None:
            worker.silent_since = None if worker.ready is None else now
            stage.awaited.add(worker.name)


def on_worker_placed(stage: Stage, worker: Worker, event: WorkerPlaced) -> None:
    """One that got its node too shortly before a restart to be in the ledger may be at work too."""
    inherited = worker.requested < stage.resumed and event.since <= stage.resumed
    if inherited and worker.placed is None and worker.released is None:
        stage.awaited.add(worker.name)
    workers.on_worker_placed(stage, worker, event)


def on_worker_ended(stage: Stage, worker: Worker, event: WorkerEnded) -> None:
    """Of one that has not been heard from since a restart, the ledger may tell only part."""
    kept = worker.released is None or worker.released >= stage.resumed
    if event.at is None and kept and worker.pod is not None and worker.placed is None:
        # Somebody else has removed its pod, which may well have had a node by then.
        worker.placed = worker.began
    if worker.silent_since == stage.resumed and (event.failure or event.crashed):
        # It may have gone on to other members.
        stage.suspects.update(key.member for key in worker.running if event.failure)
        event = replace(event, failure=None, crashed=False)
    blame.on_worker_ended(stage, worker, event)


def stop_waiting(stage: Stage, now: float) -> None:
    if now >= stage.resumed + RECONNECTION:
        stage.awaited.clear()
    elif stage.awaited:
        stage.wake_by(stage.resumed + RECONNECTION)
