"""The top panel of a workflow's timeline: a lane for each step, with a bar for each run."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from stretto.api.workflow import EnsembleWorkflowStatus
from stretto.cli import drawing, layout
from stretto.cli.drawing import ALARM, INK
from stretto.core.journal import Trace

_STEPS_ACROSS = 400
_MOST_NAMED = 40
_LOOKS = {
    "succeeded": ("step", "#44546a"),
    "short": ("without some members", "#b36200"),
    "running": ("running", "#93a3b8"),
    "suspended": ("suspended", "#c5ccd4"),
    "failed": ("failed", ALARM),
}


def height(trace: Trace) -> float:
    """In inches."""
    return min(max(0.3 * len({run.step for run in trace.steps}), 0.6), 6.5)


def draw(
    axes: Axes,
    trace: Trace,
    status: EnsembleWorkflowStatus | None,
    window: layout.Window,
    to_x: Callable[[Any], Any],
) -> list[Artist]:
    """Returns the legend's entries."""
    lanes = layout.step_bars(trace, status, window, _STEPS_ACROSS)
    step, named = window.length / _STEPS_ACROSS, len(lanes) <= _MOST_NAMED
    shapes, outlines = defaultdict(list), defaultdict(list)
    for place, bars in enumerate(lanes.values()):
        top, bottom = place - 0.38, place + 0.38
        for bar in bars:
            # Shared bars overlap, or rounding would open gaps between them.
            end = max(bar.end + step * (len(bar.runs) > 1), bar.start + step)
            left, right = to_x(bar.start), to_x(end)
            shapes[bar.kind].append([(left, top), (right, top), (right, bottom), (left, bottom)])
            outlines[bar.kind].append(0.6 if bar.end - bar.start > 3 * step else 0)
            if named and bar.cycle and bar.end - bar.start > (1 + 3.5 * len(bar.cycle)) * step:
                middle = (left + right) / 2
                axes.text(
                    middle,
                    place,
                    bar.cycle,
                    ha="center",
                    va="center_baseline",
                    color="white",
                    size=8,
                )
    for kind, boxes in shapes.items():
        colour, widths = _LOOKS[kind][1], outlines[kind]
        axes.add_collection(PolyCollection(boxes, facecolor=colour, edgecolor="white", lw=widths))
    every = -(-len(lanes) // _MOST_NAMED)
    names = list(map(drawing.short, lanes))[::every]
    axes.set_yticks(range(0, len(lanes), every), names, color=INK, size=9.5)
    axes.set_ylim(len(lanes) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
    labels = {"succeeded": "step, with its cycle"} if axes.texts else {}
    return [
        Patch(label=labels.get(kind, label), facecolor=colour)
        for kind, (label, colour) in _LOOKS.items()
        if kind in shapes
    ]
