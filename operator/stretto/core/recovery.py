"""Brings a stage back from its ledger."""

from collections.abc import Iterable

from stretto.core import attempts, checkpoints, reruns, results, workers
from stretto.core.events import AttemptId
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


def restore_workers(stage: Stage, stored: Iterable[Worker], now: float) -> None:
    for worker in stored:
        running, worker.running = worker.running, {}
        workers.enrol(stage, worker)
        for key, attempt in running.items():
            attempts.occupy(stage, worker, key, attempt)
            if attempt.saved is not None:
                checkpoints.note(stage, key, worker.pool, attempt.saved)
        if worker.released is not None:
            stage.out.append(ReleaseWorker(stage.uid, worker.name))
        elif worker.placed is not None:
            worker.silent_since = None if worker.ready is None else now
            stage.awaited.add(worker.name)


def stop_waiting(stage: Stage, now: float) -> None:
    if now >= stage.resumed + RECONNECTION:
        stage.awaited.clear()
    elif stage.awaited:
        stage.wake_by(stage.resumed + RECONNECTION)
