"""A picture of a stage or a workflow: steps, workers, and the forecast and the cost over time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stretto.api import units
from stretto.api.workflow import EnsembleWorkflowStatus
from stretto.cli import drawing, lanes, layout, step_lanes, summary
from stretto.cli.drawing import ALARM, INK, MUTED
from stretto.core.journal import AttemptRecord, Trace

Scale = Callable[[Any], Any]

_DEADLINE: dict[str, Any] = {"color": ALARM, "linestyle": (0, (5, 3)), "linewidth": 1.4}
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": 9, "labelcolor": INK}
_ABOVE: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
_FORECAST = "#44546a"


def draw(trace: Trace, path: Path, title: str) -> None:
    drawing.save(figure(trace, title), path)


def figure(
    trace: Trace,
    title: str,
    *,
    failed: bool = False,
    running: Sequence[AttemptRecord] = (),
    workflow: EnsembleWorkflowStatus | None = None,
) -> Figure:
    """`running` has the attempts that have not ended, each with the present as its end."""
    _, length, now, deadline = window = layout.window(trace, running)
    unit, seconds = _unit(length)

    def scale(time: Any) -> Any:
        return (time - trace.created) / seconds

    rows = sum(map(len, layout.arrange(trace).values()))
    upper = min(max(0.42 * rows, 1.7), 5.2)
    subtitle = f"{summary.headline(trace, failed=failed)} Cost: {units.money(trace.cost)}."
    heights = [upper, 1.6, 1.2]
    if trace.steps:
        heights[:1] = step_lanes.height(trace), min(upper, 2.6)
    picture = drawing.figure(sum(heights) + 2.1 + 0.4 * bool(trace.steps), title, subtitle)
    *_, top, middle, bottom = panels = picture.subplots(
        len(heights), sharex=True, height_ratios=heights
    )
    if trace.steps:
        drawing.tidy(panels[0])
        key = step_lanes.draw(panels[0], trace, workflow, window, scale)
        panels[0].legend(handles=key, ncols=len(key), columnspacing=1.2, **_ABOVE, **_LEGEND)
    drawing.tidy(top)
    drawing.tidy(middle, f"Finish ({unit})")
    drawing.tidy(bottom, "Cost")
    legend = lanes.draw(top, trace, running, summary.pools(trace, workflow), now, scale)
    _forecast(middle, trace, now, deadline, scale)
    _cost(bottom, trace, now, scale)
    if deadline is not None:
        for axes in panels:
            axes.axvline(scale(deadline), zorder=4, **_DEADLINE)
        legend.append(Line2D([], [], label="deadline", **_DEADLINE))
    if legend:
        top.legend(handles=legend, ncols=len(legend), columnspacing=1.2, **_ABOVE, **_LEGEND)
    bottom.set_xlim(0, 1.02 * length / seconds)
    noun = "workflow" if workflow or trace.steps else "stage"
    bottom.set_xlabel(f"Time since the {noun} was created ({unit})", color=INK, size=10)
    return picture


def _unit(length: float) -> tuple[str, float]:
    for name, seconds in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if length >= 5 * seconds:
            return name, seconds
    return "seconds", 1


def _forecast(axes: Axes, trace: Trace, now: float, deadline: float | None, scale: Scale) -> None:
    if not trace.forecasts:
        axes.text(0.5, 0.5, "No forecast", ha="center", color=MUTED, transform=axes.transAxes)
        axes.set_yticks([])
        return
    points = [(f.time, f.finish, f.bound) for f in trace.forecasts]
    time, finish, bound = scale(np.array([*points, (now, *points[-1][1:])]).T)
    axes.step(time, finish, where="post", color=_FORECAST, linewidth=1.6, label="forecast")
    axes.fill_between(
        time, finish, bound, step="post", color=_FORECAST, alpha=0.18, lw=0, label="to its bound"
    )
    marks = []
    if deadline is not None:
        marks.append(scale(deadline))
        axes.axhline(marks[-1], **_DEADLINE)
    if trace.finished is not None:
        marks.append(scale(trace.finished))
        axes.plot(marks[-1], marks[-1], "o", color=INK, markersize=5, label="actual finish")
    # One wild early guess must not flatten the rest.
    ceiling = 2 * max([*marks, float(np.median(bound))])
    low, high = min([*marks, finish.min()]), min(max([*marks, bound.max()]), ceiling)
    room = max(0.12 * (high - low), 0.01 * high, 1e-6)
    axes.set_ylim(max(low - room, 0), high + room)
    axes.legend(ncols=3, **_ABOVE, **_LEGEND)


def _cost(axes: Axes, trace: Trace, now: float, scale: Scale) -> None:
    priced = [worker for worker in trace.workers if worker.cost]
    first = min((worker.requested for worker in priced), default=trace.created)
    known = [(f.time, f.spent) for f in trace.forecasts if first < f.time < now]
    time, spent = np.array([(trace.created, 0), (first, 0), *known, (now, trace.cost)]).T
    axes.fill_between(scale(time), spent, color=_FORECAST, alpha=0.18, linewidth=0)
    axes.plot(scale(time), spent, color=_FORECAST, linewidth=1.6, label="spent")
    highest = trace.cost
    if trace.forecasts:
        points = [(forecast.time, forecast.cost) for forecast in trace.forecasts]
        when, total = np.array([*points, (now, points[-1][1])]).T
        axes.step(scale(when), total, ":", where="post", color=_FORECAST, label="forecast total")
        highest = max(highest, min(total.max(), 3 * (max(trace.cost, total[-1]) or np.inf)))
    axes.set_ylim(-0.03 * (highest or 1), 1.12 * (highest or 1))
    axes.legend(ncols=2, **_ABOVE, **_LEGEND)
