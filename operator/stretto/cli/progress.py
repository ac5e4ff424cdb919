"""Shows a running stage or workflow: redrawn in a terminal, as lines elsewhere, or as JSON."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator
from typing import Protocol

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from stretto.api import units
from stretto.api.stage import EnsembleStage
from stretto.api.status import EnsembleStageStatus
from stretto.api.workflow import EnsembleWorkflow, EnsembleWorkflowStatus
from stretto.cli import options, steps, summary
from stretto.client import ending
from stretto.core.journal import Decision

# In a log, a line of progress comes with each phase and each tenth, and at least this often.
_QUIET_SECONDS = 60
# What a workflow's table of steps must leave of the screen.
_OTHER_LINES = 14

Shown = EnsembleStage | EnsembleWorkflow
Status = EnsembleStageStatus | EnsembleWorkflowStatus


class Display(Protocol):
    def stage(self, stage: Shown) -> None: ...
    def decision(self, decision: Decision, created: float) -> None: ...


@contextlib.contextmanager
def display(output: options.Format, *, transient: bool = False) -> Iterator[Display]:
    console = Console(highlight=False)
    if output is options.Format.JSON:
        yield Json()
    elif sys.stdout.isatty() and not console.is_dumb_terminal:
        with Live(console=console, auto_refresh=False, transient=transient) as live:
            yield Redrawn(live)
    else:
        yield Lines()


class Json:
    def __init__(self) -> None:
        self._last: Status | None = None

    def stage(self, stage: Shown) -> None:
        if stage.status is not None and stage.status != self._last:
            self._last = stage.status
            print(json.dumps({"status": stage.status.manifest()}), flush=True)

    def decision(self, decision: Decision, created: float) -> None:
        record = decision._asdict() | {"time": units.rfc3339(decision.time)}
        print(json.dumps({"decision": record}), flush=True)


class Lines:
    def __init__(self) -> None:
        self._last: object = None
        self._when = 0.0

    def stage(self, stage: Shown) -> None:
        status = stage.status or EnsembleStageStatus()
        done, total = _work(stage)
        place = status.current if isinstance(status, EnsembleWorkflowStatus) else 10 * done // total
        state = _phase(stage), place, trouble(status)
        if state != self._last or time.monotonic() - self._when > _QUIET_SECONDS:
            self._last, self._when = state, time.monotonic()
            parts = [f"{_phase(stage)}: {_doing(stage)}.", *outlook(stage), *trouble(status)]
            print(f"{units.span(_elapsed(stage)):>7}  {' '.join(parts)}", flush=True)

    def decision(self, decision: Decision, created: float) -> None:
        print(summary.decision_line(decision, created), flush=True)


class Redrawn:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._runs: dict[str, int] | None = None

    def stage(self, stage: Shown) -> None:
        status = stage.status or EnsembleStageStatus()
        done, total = _work(stage)
        head = Table.grid(padding=(0, 2))
        head.add_row(
            Text(f"{_phase(stage)} {units.span(_elapsed(stage))}", style="bold"),
            ProgressBar(total, done, 24, complete_style="blue"),
            Text(_doing(stage)),
        )
        lines = [Text(line) for line in outlook(stage)]
        lines += [Text(line, style="yellow") for line in trouble(status)]
        if isinstance(stage, EnsembleWorkflow) and stage.status and stage.status.steps:
            room = max(self._live.console.height - _OTHER_LINES, 3)
            table = steps.live(stage.status, self._planned(stage), room)
            lines.append(Text(table, no_wrap=True, overflow="ellipsis"))
        if status.pools:
            rows = [[p.name, p.workers, p.succeeded, units.money(p.cost)] for p in status.pools]
            pools = summary.table([["POOL", "WORKERS", "MEMBERS", "COST"], *rows])
            lines.append(Text(pools, style="dim"))
        self._live.update(Group("", head, *lines), refresh=True)

    def decision(self, decision: Decision, created: float) -> None:
        when, message = summary.decision_line(decision, created).strip().split("  ", 1)
        row = Table.grid(padding=(0, 2))
        style = "yellow" if decision.warning else ""
        row.add_row(Text(when.rjust(7), style="dim"), Text(message, style=style))
        self._live.console.print(row)

    def _planned(self, workflow: EnsembleWorkflow) -> dict[str, int]:
        if self._runs is None:
            self._runs = steps.planned(workflow.spec)
        return self._runs


def outlook(stage: Shown) -> list[str]:
    """The forecast, the deadline and the cost. Times count from the creation."""
    status = stage.status
    if status is None:
        return []

    def after(stamp: str) -> str:
        length = units.timestamp(stamp) - stage.created
        return units.span(length) if length >= 0 else "past"

    forecast = None if status.completion_time else status.forecast
    times, cost = [], f"Cost {units.money(status.cost)}"
    if forecast:
        bound = f"{100 * stage.spec.confidence:g}% by {after(forecast.finish_time_bound)}"
        times.append(f"Forecast {after(forecast.finish_time)} ({bound}).")
        cost += f" of about {units.money(forecast.cost)}" if forecast.cost else ""
    if status.deadline:
        chance = forecast.deadline_probability if forecast else None
        likely = "" if chance is None else f", {_percent(chance)} likely"
        times.append(f"Deadline {after(status.deadline)}{likely}.")
    if stage.spec.budget is not None:
        cost += f", budget {units.money(stage.spec.budget)}"
    return [" ".join([*times, f"{cost}."])]


def trouble(status: Status) -> list[str]:
    """What holds a live stage or workflow back."""
    return [
        f"{condition.type}: {condition.message}"
        for condition in status.conditions
        if condition.type in ("Stalled", "BudgetExhausted")
        and condition.status == "True"
        and not status.completion_time
    ]


def _percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else f"{chance:.0%}"


def _phase(stage: Shown) -> str:
    phase = stage.status.phase if stage.status and not ending.reopening(stage) else None
    return phase or "Waiting for the operator"


def _work(stage: Shown) -> tuple[float, float]:
    """What is done, of how much: members; for a workflow, whose steps differ in size, seconds."""
    if isinstance(stage, EnsembleStage):
        counts = stage.status.members if stage.status else None
        return (
            (counts.succeeded + counts.failed + (counts.skipped or 0), counts.total or 1)
            if counts
            else (0, 1)
        )
    if not (stage.status and stage.status.forecast):
        return 0, 1
    length = units.timestamp(stage.status.forecast.finish_time) - stage.created
    return _elapsed(stage), max(int(length), _elapsed(stage), 1)


def _doing(stage: Shown) -> str:
    ended = ending.message(stage) is not None
    if isinstance(stage, EnsembleWorkflow):
        return steps.doing(stage.status or EnsembleWorkflowStatus(), ended=ended)
    return steps.members(stage.status.members if stage.status else None, ended=ended)


def _elapsed(stage: Shown) -> float:
    ended = stage.status.completion_time if stage.status else None
    return max(int((units.timestamp(ended) if ended else time.time()) - stage.created), 0)
