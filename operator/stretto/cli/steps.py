"""A workflow's steps in figures and in words: as they stand now, and summed over their runs."""

from dataclasses import dataclass
from typing import Any

from stretto.api import units
from stretto.api.status import MemberCounts
from stretto.api.workflow import EnsembleWorkflowSpec, EnsembleWorkflowStatus, StepStatus
from stretto.cli import terminal
from stretto.cli.terminal import Column
from stretto.client import runs
from stretto.core.journal import StepRecord, Trace

_LIVE = ("Running", "Suspended", "Failed")


@dataclass
class StepTotals:
    name: str
    state: str
    """Of its latest run."""
    runs: int = 0
    members: int = 0
    succeeded: int = 0
    failed: int = 0
    seconds: float = 0.0
    cost: float = 0.0


def totals(trace: Trace, status: EnsembleWorkflowStatus | None, now: float) -> list[StepTotals]:
    """In the workflow's order if there is a status, and with the steps that have not run."""
    found = {s.name: StepTotals(s.name, s.phase.lower()) for s in (status.steps if status else [])}
    for run, state in zip(trace.steps, runs.states(trace.steps, status), strict=True):
        step = found.setdefault(run.step, StepTotals(run.step, state))
        step.state = state
        step.runs += 1
        step.members += run.total
        step.succeeded += run.succeeded
        step.failed += run.failed
        step.seconds += end(run, now) - run.start
        step.cost += run.cost
    return list(found.values())


def end(run: StepRecord, now: float) -> float:
    return max(now, run.start) if run.end is None else run.end


def figures(step: StepTotals) -> dict[str, str]:
    """The cells of its row in a table, by their heads."""
    cells = {
        "Runs": f"{step.runs:,}",
        "Members": f"{step.succeeded:,}"
        + f" of {step.members:,}" * (step.succeeded < step.members),
        "Time": units.span(step.seconds),
        "Per run": units.span(step.seconds / max(step.runs, 1)),
        "Cost": units.money(step.cost),
    }
    return {"Step": step.name, "State": step.state} | (
        cells if step.runs else dict.fromkeys(cells, "")
    )


def table(steps: list[StepTotals]) -> str:
    return _table([figures(step) for step in steps], left=("Step", "State")) if steps else ""


def as_json(trace: Trace, status: EnsembleWorkflowStatus | None) -> list[dict[str, Any]]:
    def since(time: float | None) -> float | None:
        return None if time is None else time - trace.created

    return [
        {
            "step": run.step,
            "cycles": run.cycles,
            "state": state,
            "stage": run.stage,
            "storePath": run.store_path,
            "start": since(run.start),
            "end": since(run.end),
            "share": since(run.share),
            "members": run.total,
            "succeeded": run.succeeded,
            "failed": run.failed,
            "cost": run.cost,
        }
        for run, state in zip(trace.steps, runs.states(trace.steps, status), strict=True)
    ]


def planned(spec: EnsembleWorkflowSpec) -> dict[str, int]:
    """The most runs of each step for which there is such a limit."""
    from stretto.core.workflow import graph, nodes

    try:
        root = graph.build(spec)
    except nodes.GraphError:
        return {}
    most = {root: 1}
    for node in root.walk():
        group = node.parent
        if group in most and not (node.repeat and node.repeat.times is None):
            assert group is not None
            turns = (group.repeat and group.repeat.times) or 1
            begun = most[group] - most[group] // turns * (node not in group.closing)
            most[node] = begun * ((node.repeat and node.repeat.times) or 1)
    return {node.path: count for node, count in most.items()}


def live(status: EnsembleWorkflowStatus, most: dict[str, int], room: int) -> str:
    """Of more steps than there is room for, those that run and their neighbours."""
    busy = [index for index, step in enumerate(status.steps) if step.phase in _LIVE]
    busy = busy or [sum(step.phase != "Pending" for step in status.steps)]
    near = sorted(range(len(status.steps)), key=lambda i: min(abs(i - other) for other in busy))
    shown = [status.steps[index] for index in sorted(near[:room])]
    rows = [_row(step, most.get(step.name)) for step in shown]
    hidden = len(status.steps) - len(shown)
    return _table(rows, ("Step", "State", "Members")) + f"\nand {hidden} more" * bool(hidden)


def doing(status: EnsembleWorkflowStatus, *, ended: bool) -> str:
    busy = [step for step in status.steps if step.phase in _LIVE]
    if len(busy) == 1 and status.current:
        return f"{status.current}, {members(busy[0].members, ended=ended)}"
    done = sum(step.runs for step in status.steps)
    return status.current or f"{done:,} {'run' if done == 1 else 'runs'} of steps done"


def members(counts: MemberCounts | None, *, ended: bool) -> str:
    if counts is None or not counts.total:
        return "no members" if ended else "no members yet"
    parts = [f"{counts.succeeded:,} of {counts.total:,} done"]
    unfinished = counts.total - counts.succeeded - counts.failed - (counts.skipped or 0)
    rest = (unfinished, "not finished") if ended else (counts.running, "running")
    for number, word in (rest, (counts.failed, "failed"), (counts.skipped, "skipped")):
        parts += [f"{number:,} {word}"] if number else []
    return ", ".join(parts)


def _row(step: StepStatus, most: int | None) -> dict[str, str]:
    # A step that waits for its turn still has the members of its run in the cycle before.
    counts = None if step.phase in ("Pending", "Skipped") else step.members
    return {
        "Step": step.name,
        "State": step.phase,
        "Cycle": "" if step.cycle is None else str(step.cycle),
        "Runs": f"{step.runs:,}" + (f"/{most:,}" if most else ""),
        "Cost": units.money(step.cost),
        "Members": members(counts, ended=step.phase in ("Succeeded", "Failed")) if counts else "",
    }


def _table(rows: list[dict[str, str]], left: tuple[str, ...]) -> str:
    columns = [Column(h.upper(), [row[h] for row in rows], right=h not in left) for h in rows[0]]
    lines, _ = terminal.table([column for column in columns if any(column.cells)])
    return "".join(lines).rstrip()
