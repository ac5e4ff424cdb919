"""A stage's or a workflow's trace in words, and as JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from stretto.api import units
from stretto.api.workflow import EnsembleWorkflowStatus
from stretto.cli import layout, steps, terminal
from stretto.core.events import Choice
from stretto.core.journal import Decision, Trace

# Of a long list of decisions, this many are shown from each end.
_DECISIONS_AT_EACH_END = 15


@dataclass
class PoolTotals:
    name: str
    workers: int = 0
    members: int = 0
    benchmarks: int = 0
    failed: int = 0
    lost: int = 0
    cost: float = 0.0


def pools(trace: Trace, workflow: EnsembleWorkflowStatus | None = None) -> list[PoolTotals]:
    """What each pool did, in the order of first use. A member counts where it last succeeded.

    A workflow's trace has no attempts, so its members are counted by its status.
    """
    totals = {worker.pool: PoolTotals(worker.pool) for worker in trace.workers}
    for worker in trace.workers:
        totals[worker.pool].workers += 1
        totals[worker.pool].cost += worker.cost
    winners = {}
    for attempt in trace.attempts:
        pool = totals.setdefault(attempt.pool, PoolTotals(attempt.pool))
        if attempt.benchmark:
            pool.benchmarks += 1
        elif attempt.outcome == "succeeded":
            winners[attempt.member] = attempt.pool
        else:
            pool.failed += attempt.outcome == "failed"
            pool.lost += attempt.outcome == "lost"
    for name, count in Counter(winners.values()).items():
        totals[name].members = count
    for use in workflow.pools if workflow else []:
        if use.name in totals:
            totals[use.name].members = use.succeeded
    return list(totals.values())


def headline(trace: Trace, *, failed: bool = False) -> str:
    """The finish against the deadline."""
    due = None if trace.deadline is None else trace.deadline - trace.created
    if trace.finished is not None:
        verb, end = "Failed after" if failed else "Finished in", trace.finished - trace.created
    elif trace.forecasts:
        verb, end = "Not finished. The forecast is", trace.forecasts[-1].finish - trace.created
    else:
        return "Not finished, and there is no forecast yet."
    said = f"{verb} {units.span(max(end, 0))}"
    if due is None:
        return f"{said}, with no deadline."
    if due <= 0:
        return f"{said}. The deadline was past from the start."
    side = "before" if end <= due else "after"
    return f"{said}, {units.span(abs(due - end))} {side} the deadline of {units.span(due)}."


def text(
    trace: Trace,
    *,
    failed: bool = False,
    decisions: bool = True,
    workflow: EnsembleWorkflowStatus | None = None,
) -> str:
    sections = [headline(trace, failed=failed), _pool_table(pools(trace, workflow))]
    if trace.steps:
        sections.insert(1, steps.table(steps.totals(trace, workflow, layout.window(trace).now)))
    if decisions and trace.decisions:
        lines = [decision_line(decision, trace.created) for decision in trace.decisions]
        hidden = len(lines) - 2 * _DECISIONS_AT_EACH_END
        if hidden > 1:
            gap = f"{'':>7}  ... {hidden} more; -o json has them all"
            lines[_DECISIONS_AT_EACH_END:-_DECISIONS_AT_EACH_END] = [gap]
        sections.append("\n".join(["Decisions:", *lines]))
    return "\n\n".join(filter(None, sections))


def decision_line(decision: Decision, created: float) -> str:
    message = terminal.harmless(" ".join(decision.message.split()))
    label = "Warning: " if decision.warning else ""
    return f"{units.span(max(decision.time - created, 0)):>7}  {label}{message}"


def table(rows: Sequence[Sequence[object]]) -> str:
    """Columns as kubectl prints them, but with numbers to the right. The first row is the head."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )


def _pool_table(totals: list[PoolTotals]) -> str:
    if not totals:
        return ""
    rare = [name for name in ("benchmarks", "failed", "lost") if any(vars(p)[name] for p in totals)]
    columns = ["workers", "members", *rare]
    rows = [[p.name, *(vars(p)[name] for name in columns), units.money(p.cost)] for p in totals]
    if len(totals) > 1:
        sums = [sum(vars(p)[name] for p in totals) for name in columns]
        rows.append(["total", *sums, units.money(sum(p.cost for p in totals))])
    lines = table([["POOL", *map(str.upper, columns), "COST"], *rows])
    if counted := [name.upper() for name in rare if name != "benchmarks"]:
        verb = "counts" if len(counted) == 1 else "count"
        lines += f"\n{' and '.join(counted)} {verb} attempts; MEMBERS are those that succeeded."
    return lines


def _choice(choice: Choice) -> dict[str, Any]:
    return {"options": dict(choice.options), "cores": choice.cores}


def as_json(trace: Trace, workflow: EnsembleWorkflowStatus | None = None) -> dict[str, Any]:
    """Times are in seconds from the creation."""

    def since(time: float | None) -> float | None:
        return None if time is None else time - trace.created

    told: dict[str, Any] = {
        "deadline": since(trace.deadline),
        "finished": since(trace.finished),
        "cost": trace.cost,
        "pools": [asdict(pool) for pool in pools(trace, workflow)],
        "workers": [
            {
                "id": worker.name,
                "pool": worker.pool,
                "requested": since(worker.requested),
                "ready": since(worker.ready),
                "ended": since(worker.ended),
                "cost": worker.cost,
                "lost": worker.lost,
            }
            for worker in trace.workers
        ],
        "attempts": [
            {
                "member": attempt.member,
                "attempt": attempt.attempt,
                "worker": attempt.worker,
                "kind": "benchmark" if attempt.benchmark else "member",
                "start": since(attempt.start),
                "end": since(attempt.end),
                "outcome": attempt.outcome,
            }
            | ({"reason": attempt.failure.reason} if attempt.failure else {})
            | ({"tuning": _choice(attempt.choice)} if attempt.choice else {})
            | ({"fraction": attempt.fraction} if attempt.fraction else {})
            | ({"mates": attempt.mates} if attempt.mates else {})
            for attempt in trace.attempts
        ],
        "forecasts": [
            {
                "time": since(forecast.time),
                "finish": since(forecast.finish),
                "bound": since(forecast.bound),
                "probability": forecast.probability,
                "cost": forecast.cost,
                "spent": forecast.spent,
            }
            for forecast in trace.forecasts
        ],
        "decisions": [d._asdict() | {"time": since(d.time)} for d in trace.decisions],
    }
    if workflow is None and not trace.steps:
        return told
    # Attempts are counted in the steps' own ledgers.
    del told["attempts"]
    kept = ("name", "workers", "members", "cost")
    told["pools"] = [{key: pool[key] for key in kept} for pool in told["pools"]]
    return told | {"steps": steps.as_json(trace, workflow)}
