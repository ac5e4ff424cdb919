"""Between the core's words and the dispatch protocol's."""

from collections.abc import Iterator
from dataclasses import replace

from stretto.api import units
from stretto.api.files import Input
from stretto.api.stage import EnsembleStageSpec
from stretto.controller.pods import label_value
from stretto.core import events, instructions
from stretto.core.admission import Fit
from stretto.core.stage import Stage
from stretto.core.worker import Worker
from stretto.core.workflow import terms as step_terms
from stretto.core.workflow.holders import Step
from stretto.dispatch import protocol

# The agent reads 16 KiB, and writing that out as JSON can lengthen it.
_LONGEST_SUMMARY = 2**17

AboutWork = (
    instructions.StartAttempt
    | instructions.CancelAttempt
    | instructions.RecallAttempt
    | instructions.Publish
    | instructions.Acknowledge
)


def welcome(stage: Stage, worker: Worker) -> protocol.Welcome:
    # The name becomes part of a file's name in the store, so a long one is cut as in its label.
    return protocol.Welcome(work_of(stage, worker), label_value(worker.name))


def work_of(stage: Stage, worker: Worker) -> protocol.Work:
    pool = stage.pools.get(worker.pool)
    devices = pool.resource.spec.worker.resources if pool else {}
    common = work(stage.spec, stage.store_path, Fit(worker.slots, worker.cores))
    if isinstance(stage, Step):
        cycles = stage.run.cycles
        common = replace(common, inputs=_step_inputs(stage), cycle=cycles[-1] if cycles else 0)
    return replace(common, pool=worker.pool, worker_resources=dict(devices))


def _step_inputs(step: Step) -> tuple[protocol.Input, ...]:
    mounts = {given.mounts: index for index, given in enumerate(step.pod.inputs) if given.mounts}
    # Past what the pod mounts, for an input that needs nothing of that.
    nothing = len(mounts)
    return tuple(
        replace(
            _input(given),
            mount=mounts[given.mounts] if given.mounts else nothing,
            outputs_of=source,
        )
        for given, source in step_terms.inputs(step.node, step.run)
    )


def work(spec: EnsembleStageSpec, store_path: str, fit: Fit) -> protocol.Work:
    template = spec.template
    benchmark, mpi = spec.benchmark, template.mpi
    return protocol.Work(
        command=tuple(template.command),
        store_path=store_path,
        env=dict(template.env),
        cores=fit.cores,
        slots=fit.slots,
        mpi=protocol.Mpi(mpi.threads_per_rank, tuple(mpi.args)) if mpi else None,
        outputs=tuple(spec.outputs),
        seed=spec.members.seed,
        benchmark_fraction=benchmark.fraction if benchmark else 1.0,
        benchmark_command=tuple(benchmark.command) if benchmark and benchmark.command else None,
        setup=tuple(map(tuple, template.setup)),
        finish=tuple(map(tuple, template.finish)),
        inputs=tuple(map(_input, spec.inputs)),
        image=template.image,
        member_resources=dict(template.resources),
    )


def _input(given: Input) -> protocol.Input:
    to, render = given.to, tuple(given.render)
    if s3 := given.s3:
        return protocol.Input("s3", s3.url, to, render, s3.endpoint, s3.region)
    if given.path:
        return protocol.Input("store", given.path, to, render)
    return protocol.Input("mounted", given.description, to, render)


def terms(spec: EnsembleStageSpec) -> protocol.Terms:
    memory, disk = spec.template.memory, spec.template.disk
    return protocol.Terms(
        timeout=units.seconds(spec.timeout) if spec.timeout else None,
        memory=int(units.quantity(memory)) if memory else None,
        disk=int(units.quantity(disk)) if disk else None,
        keep=tuple(spec.keep),
    )


def start(stage: Stage, instruction: instructions.StartAttempt) -> protocol.Start:
    attempt, choice = instruction.attempt, instruction.choice
    return protocol.Start(
        protocol.AttemptId(*attempt),
        stage.design.parameters(attempt.member),
        terms(stage.spec),
        instruction.checkpoint_interval,
        options=dict(choice.options) if choice else {},
        cores=choice.cores if choice else None,
        fraction=instruction.fraction,
        ahead=instruction.ahead,
    )


def order(stage: Stage, instruction: AboutWork) -> protocol.Order:
    match instruction:
        case instructions.StartAttempt():
            return start(stage, instruction)
        case instructions.CancelAttempt(attempt=attempt, within=within, overtaken=overtaken):
            return protocol.Cancel(protocol.AttemptId(*attempt), within, overtaken)
        case instructions.RecallAttempt(attempt=attempt):
            return protocol.Cancel(protocol.AttemptId(*attempt), recall=True)
        case instructions.Publish(attempt=attempt, author=author):
            winner = protocol.Winner(attempt.member, attempt.attempt, label_value(author))
            return protocol.Publish((winner,))
        case instructions.Acknowledge(attempt=attempt):
            return protocol.Acknowledge((protocol.AttemptId(*attempt),))


def connected(
    now: float, stage: str, worker: str, inventory: protocol.Inventory
) -> events.WorkerConnected:
    running = tuple((_attempt(each.attempt), each.elapsed) for each in inventory.running)
    ended = tuple(_ended(now, stage, worker, each) for each in inventory.ended)
    leaving, queues = inventory.leaving, inventory.queues
    return events.WorkerConnected(now, stage, worker, running, ended, leaving, queues)


def reported(
    now: float, stage: str, worker: str, report: protocol.Report
) -> Iterator[events.WorkerEvent]:
    match report:
        case protocol.Ended():
            yield _ended(now, stage, worker, report)
        case protocol.Progress(readings, saves, leaving, store_trouble, returned):
            for each in readings:
                attempt = _attempt(each.attempt)
                yield events.AttemptProgressed(now, stage, worker, attempt, each.progress)
            for save in saves:
                about = now, stage, worker, _attempt(save.attempt)
                yield events.AttemptSaved(*about, save.at, save.took, save.trouble)
            if store_trouble is not None:
                yield events.StoreAwaited(now, stage, worker, store_trouble)
            if returned:
                yield events.AttemptsReturned(now, stage, worker, tuple(map(_attempt, returned)))
            if leaving is not None:
                yield events.WorkerLeaving(now, stage, worker, tuple(map(_attempt, leaving)))
        case protocol.Published(member, result, message, number, also):
            others = tuple(map(_attempt, also))
            yield events.PublishEnded(now, stage, worker, member, result, message, number, others)


def _ended(now: float, stage: str, worker: str, ended: protocol.Ended) -> events.AttemptEnded:
    cause = ended.failure
    failure = events.Failure(cause.reason[:64], cause.exit_code, cause.message) if cause else None
    attempt = _attempt(ended.attempt)
    # A member can read its worker's token, so nothing here may be too large for the ledger.
    summary, error = ended.summary, ended.summary_error
    if summary and len(summary) > _LONGEST_SUMMARY:
        summary, error = None, "the summary is over the limit"
    findings = events.Findings(
        ended.cpu_seconds, ended.peak_memory, summary, error and error[:1000]
    )
    fetching, storing = staging = ended.fetching, ended.storing
    return events.AttemptEnded(
        *(now, stage, worker, attempt, ended.outcome, ended.seconds, failure, ended.ago, findings),
        *(ended.resumed, ended.saved, None if None in staging else (fetching or 0, storing or 0)),
    )


def _attempt(attempt: protocol.AttemptId) -> events.AttemptId:
    return events.AttemptId(attempt.member, attempt.attempt, attempt.benchmark)
