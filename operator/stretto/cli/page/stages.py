"""The page of one stage or workflow."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from stretto.api import units
from stretto.api.stage import EnsembleStage
from stretto.api.status import EnsembleStageStatus, MemberCounts
from stretto.api.workflow import EnsembleWorkflow, EnsembleWorkflowStatus
from stretto.cli import layout, summary
from stretto.cli.page import cost, document, failures, forecast, steps, tuning, verdict, workers
from stretto.cli.page.chart import Axis
from stretto.cli.page.decisions import Decisions
from stretto.client import ending
from stretto.core.journal import AttemptRecord, Trace

_TROUBLES = ("Failed", "Stalled", "BudgetExhausted", "DeadlineAtRisk")


def page(
    stage: EnsembleStage | EnsembleWorkflow,
    trace: Trace,
    running: Sequence[AttemptRecord],
    clock: float | None,
) -> str:
    """`clock` is the time of writing, or None if it was simulated."""
    status = stage.status if stage.status and not ending.reopening(stage) else EnsembleStageStatus()
    workflow = status if isinstance(status, EnsembleWorkflowStatus) else None
    axis = Axis(layout.window(trace, running))
    decisions, totals = Decisions(axis, trace.decisions), summary.pools(trace, workflow)
    sections = [
        workers.section(axis, decisions, trace, running, totals),
        forecast.section(axis, decisions, trace.forecasts, trace.finished, stage.spec.confidence),
        cost.section(axis, decisions, trace.workers, totals, trace.forecasts, stage.spec.budget),
    ]
    if isinstance(stage, EnsembleWorkflow):
        sections.insert(0, steps.section(axis, decisions, trace, workflow))
        sections.append(steps.shortfalls(None if clock is None else stage.metadata.name, trace))
    elif isinstance(status, EnsembleStageStatus):
        sections += [tuning.section(status.tuning)] if status.tuning else []
        sections.append(failures.section(trace.attempts, status.failures))
    top = _header(stage, status, trace, clock, max(axis.window.now, clock or 0))
    return document.page(stage.metadata.name, top, sections, decisions.section())


def _header(
    stage: EnsembleStage | EnsembleWorkflow,
    status: EnsembleStageStatus | EnsembleWorkflowStatus,
    trace: Trace,
    clock: float | None,
    now: float,
) -> Element:
    about = f"Stretto · a simulated {stage.kind.removeprefix('Ensemble').lower()}"
    if clock is not None:
        about = (
            f"Stretto · namespace {stage.metadata.namespace} · created {_date(trace.created)} "
            f"· as of {_date(clock)}"
        )
    holding = {c.type: c.message for c in status.conditions if c.status == "True"}
    failed = status.phase == "Failed"
    phase = "Stalled" if "Stalled" in holding and not failed else status.phase
    troubles = [holding[kind] for kind in _TROUBLES if holding.get(kind)]
    counts = status.members if isinstance(status, EnsembleStageStatus) else None
    used = {worker.pool for worker in trace.workers}
    if counts and counts.succeeded < counts.total and holding.get("Complete"):
        troubles.append(holding["Complete"])
    lost = sum(worker.lost for worker in trace.workers)
    tiles = [
        verdict.time(trace, now),
        verdict.cost(trace, stage.spec.budget),
        *([_members(counts)] if counts else []),
        *([steps.tile(trace)] if trace.steps else []),
        verdict.tile(
            "Workers used",
            f"{len(trace.workers):,}",
            f"in {units.counted(len(used), 'pool')}" + f"; {lost:,} lost" * bool(lost)
            if used
            else "",
        ),
    ]
    return verdict.header(
        stage.metadata.name,
        about,
        verdict.judge(trace, phase, stage.spec.confidence, now),
        summary.headline(trace, failed=failed),
        list(dict.fromkeys(troubles)),
        tiles,
    )


def _members(counts: MemberCounts) -> Element:
    others = {"running": counts.running, "waiting": counts.waiting, "failed": counts.failed}
    others["skipped"] = counts.skipped or 0
    return verdict.tile(
        "Members succeeded",
        f"{counts.succeeded:,}",
        f"of {counts.total:,}",
        ", ".join(f"{count:,} {state}" for state, count in others.items() if count),
        share=counts.succeeded / max(counts.total, 1),
    )


def _date(time: float) -> str:
    return units.rfc3339(time).replace("T", " ").replace("Z", " UTC")
