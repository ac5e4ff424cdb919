"""A workflow's steps: when each ran, what it took, and which runs went without some members."""

from xml.etree.ElementTree import Element

from stretto.api import units
from stretto.api.workflow import EnsembleWorkflowStatus
from stretto.cli import layout, steps
from stretto.cli.page import markup, verdict
from stretto.cli.page.chart import STEPS, Axis, Chart
from stretto.cli.page.decisions import Decisions
from stretto.cli.page.markup import tag
from stretto.client import runs
from stretto.core.journal import Trace

_MOST_BARS = 4000
_MOST_SHORTFALLS = 20
_NAME, _BAR, _LANE = 15, 16, 36
_KINDS = {
    "succeeded": "step",
    "short": "without some members",
    "running": "running",
    "suspended": "suspended",
    "failed": "failed",
}


def section(
    axis: Axis, decisions: Decisions, trace: Trace, status: EnsembleWorkflowStatus | None
) -> Element:
    if not trace.steps:
        return markup.section("Steps", markup.note("No step has started."))
    across = min(2 * STEPS, _MOST_BARS // len({run.step for run in trace.steps}))
    lanes = layout.step_bars(trace, status, axis.window, across)
    chart = Chart(axis, "The runs of each step", _LANE * len(lanes))
    for place, (name, bars) in enumerate(lanes.items()):
        top = _LANE * place + _NAME
        chart.name(name, top - 4)
        for bar in bars:
            width = axis.x(bar.end) - axis.x(bar.start)
            look = bar.kind + ".bar" * (width > 5)
            chart.box(look, (bar.start, bar.end), top, _BAR, *_details(axis, bar))
            if bar.cycle and width > 8 + 10 * len(bar.cycle):
                chart.sign("cycle", bar.cycle, (bar.start + bar.end) / 2, top + _BAR / 2, "")
    kinds = {bar.kind for bars in lanes.values() for bar in bars}
    entries = [(kind, label) for kind, label in _KINDS.items() if kind in kinds]
    said = "A lane for each step, and a bar for each run, with its cycle where there is room."
    if sum(map(len, lanes.values())) < len(trace.steps):
        said += " Runs that are too short to tell apart share a bar."
    rows = [steps.figures(step) for step in steps.totals(trace, status, axis.window.now)]
    return markup.section(
        "Steps",
        markup.note(said),
        tag("div.steps", markup.legend(entries), decisions.marks(), chart.draw(decisions.guides())),
        markup.table(list(rows[0]), (list(row.values()) for row in rows)),
    )


def tile(trace: Trace) -> Element:
    succeeded, total = sum(r.succeeded for r in trace.steps), sum(r.total for r in trace.steps)
    names = {run.step for run in trace.steps}
    return verdict.tile(
        "Members succeeded",
        f"{succeeded:,}",
        f"of {total:,}, in {units.counted(len(trace.steps), 'run')} "
        f"of {units.counted(len(names), 'step')}",
        share=succeeded / max(total, 1),
    )


def shortfalls(name: str | None, trace: Trace) -> Element:
    """`name` is None if it was simulated, and so is in no cluster to be asked about."""
    short = [run for run in trace.steps if run.failed]
    if not short:
        return markup.section("Failures", markup.note("No member has used up its retries."))
    shown, last = short[-_MOST_SHORTFALLS:], short[-1]
    command = f"stretto members workflow/{name} --step {last.step}"
    command += f" --cycle {runs.dotted(last.cycles)}" * bool(last.cycles)
    said = f"Members failed in {units.counted(len(short), 'run')}."
    said += f" These are the last {len(shown)}." * (len(shown) < len(short))
    rows = ([runs.label(run), f"{run.total:,}", f"{run.failed:,}"] for run in shown)
    return markup.section(
        "Failures",
        markup.note(f"{said} For the causes: {command}" if name else said),
        markup.table(["Step", "Members", "Failed"], rows),
    )


def _details(axis: Axis, bar: layout.Bar) -> list[str]:
    first, last = bar.runs[0], bar.runs[-1]
    which = runs.label(first)
    if first is not last:
        which = f"{first.step} (cycles {runs.dotted(first.cycles)} to {runs.dotted(last.cycles)})"
    succeeded, total = sum(r.succeeded for r in bar.runs), sum(r.total for r in bar.runs)
    share = first.share if first is last else None
    return [
        f"{which}: {bar.state}",
        f"{units.span(max(bar.end - bar.start, 0))} from {axis.since(bar.start)}",
        "" if share is None else f"Its share of the time ran until {axis.since(share)}",
        f"{succeeded:,} of {units.counted(total, 'member')} succeeded",
        f"Cost: {units.money(sum(run.cost for run in bar.runs))}",
    ]
