"""Between the core's words and the dispatch protocol's."""

from collections.abc import Iterator

from stretto.controller.pods import label_value
from stretto.core import events, instructions
from stretto.core.stage import Stage
from stretto.core.worker import Worker
from stretto.dispatch import protocol

WorkerInstruction = (
    instructions.StartAttempt
    | instructions.CancelAttempt
    | instructions.GrantTime
    | instructions.Publish
    | instructions.Acknowledge
    | instructions.ReleaseWorker
)


def welcome(stage: Stage, worker: Worker) -> protocol.Welcome:
    spec, template = stage.spec, stage.spec.template
    benchmark, mpi = spec.benchmark, template.mpi
    work = protocol.Work(
        command=tuple(template.command),
        store_path=stage.store_path,
        env=dict(template.env),
        cores=worker.cores,
        slots=worker.slots,
        mpi=protocol.Mpi(mpi.threads_per_rank, tuple(mpi.args)) if mpi else None,
        outputs=tuple(spec.outputs),
        seed=spec.members.seed,
        benchmark_fraction=benchmark.fraction if benchmark else 1.0,
        benchmark_command=tuple(benchmark.command) if benchmark and benchmark.command else None,
    )
    # The name becomes part of a file's name in the store, so a long one is cut as in its label.
    return protocol.Welcome(work, label_value(worker.name))


def order(instruction: WorkerInstruction, now: float) -> protocol.Order:
    match instruction:
        case instructions.StartAttempt(attempt=attempt):
            return protocol.Start(protocol.AttemptId(*attempt))
        case instructions.CancelAttempt(attempt=attempt):
            return protocol.Cancel(protocol.AttemptId(*attempt))
        case instructions.GrantTime(until=until):
            return protocol.Grant(None if until is None else max(until - now, 0.0))
        case instructions.Publish(attempt=attempt, author=author):
            winner = protocol.Winner(attempt.member, attempt.attempt, label_value(author))
            return protocol.Publish((winner,))
        case instructions.Acknowledge(attempt=attempt):
            return protocol.Acknowledge((protocol.AttemptId(*attempt),))
        case instructions.ReleaseWorker():
            return protocol.Release()


def connected(
    now: float, stage: str, worker: str, inventory: protocol.Inventory
) -> events.WorkerConnected:
    running = tuple((_attempt(each.attempt), each.elapsed) for each in inventory.running)
    ended = tuple(_ended(now, stage, worker, each) for each in inventory.ended)
    return events.WorkerConnected(now, stage, worker, running, ended)


def reported(
    now: float, stage: str, worker: str, report: protocol.Report
) -> Iterator[events.WorkerEvent]:
    match report:
        case protocol.Ended():
            yield _ended(now, stage, worker, report)
        case protocol.Progress(readings):
            for each in readings:
                attempt = _attempt(each.attempt)
                yield events.AttemptProgressed(now, stage, worker, attempt, each.progress)
        case protocol.Published(member, result, message):
            yield events.PublishEnded(now, stage, worker, member, result, message)


def _ended(now: float, stage: str, worker: str, ended: protocol.Ended) -> events.AttemptEnded:
    cause = ended.failure
    failure = events.Failure(cause.reason, cause.exit_code, cause.message) if cause else None
    attempt = _attempt(ended.attempt)
    return events.AttemptEnded(
        now, stage, worker, attempt, ended.outcome, ended.seconds, failure, ended.ago
    )


def _attempt(attempt: protocol.AttemptId) -> events.AttemptId:
    return events.AttemptId(attempt.member, attempt.attempt, attempt.benchmark)
