"""Follows the queue in each agent, which holds the members that were sent ahead to it.

An agent begins them in order as its slots come free, so each end that it reports begins the next
here too. Until then such a member counts as waiting, and the ledger knows nothing of it.
"""

from collections.abc import Container

from stretto.core import attempts, checkpoints
from stretto.core.events import AttemptId, AttemptsReturned
from stretto.core.instructions import RecallAttempt, StartAttempt
from stretto.core.stage import Stage
from stretto.core.worker import Worker


def send(stage: Stage, worker: Worker, member: int) -> None:
    key = attempts.next_key(stage, worker, member, benchmark=False)
    worker.ahead[key] = None
    stage.members.reserve(member)
    stage.queuing[worker.name] = worker
    interval = checkpoints.interval(stage, worker.pool)
    stage.out.append(StartAttempt(stage.uid, worker.name, key, interval, ahead=True))


def on_attempt_ended(stage: Stage, worker: Worker, key: AttemptId) -> None:
    """It may have overtaken the one before it, whose outputs are still being stored."""
    strike(stage, worker, key)
    worker.refill_at = max(worker.refill_at, 0)


def advance(stage: Stage, worker: Worker, since: float) -> None:
    while worker.ahead and len(worker.running) < worker.slots and not worker.leaving:
        _begin(stage, worker, next(iter(worker.ahead)), since)


def _begin(stage: Stage, worker: Worker, key: AttemptId, since: float) -> None:
    strike(stage, worker, key)
    if not attempts.adopt(stage, worker, key, since):
        attempts.disown(stage, worker, key)


def strike(stage: Stage, worker: Worker, key: AttemptId) -> None:
    if key in worker.ahead:
        del worker.ahead[key]
        stage.members.unreserve(key.member)
        if not worker.ahead:
            stage.queuing.pop(worker.name, None)


def recall(stage: Stage, worker: Worker) -> None:
    """They stay reserved until the agent answers, as it may have begun them by then."""
    if stage.queuing.pop(worker.name, None):
        stage.out += [RecallAttempt(stage.uid, worker.name, key) for key in worker.ahead]


def is_recalled(stage: Stage, worker: Worker) -> bool:
    return bool(worker.ahead) and worker.name not in stage.queuing


def drop(stage: Stage, worker: Worker, now: float, begun: Container[AttemptId] = ()) -> None:
    """The agent has dropped its queue, or is gone."""
    for key in list(worker.ahead):
        if key in begun:
            _begin(stage, worker, key, now)
        else:
            strike(stage, worker, key)
        stage.wake_by(now)


def on_attempts_returned(stage: Stage, worker: Worker, event: AttemptsReturned) -> None:
    for key in event.attempts:
        strike(stage, worker, key)
    # If the agent has fewer slots than it is taken to have, it can be behind what is followed here.
    attempts.take_back(stage, worker, worker.running.keys() - event.attempts, event.time)
    # It gets no more until it has ended a member, or it would take these straight back.
    worker.refill_at = -1
    stage.wake_by(event.time)
