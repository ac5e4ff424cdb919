"""Bars of finish time and cost, in a group for each deadline."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from benchmarks.planner.scores import Score
from stretto.cli import drawing

_GROUP_WIDTH = 0.86


def draw(
    finish: Axes,
    cost: Axes,
    minutes: Sequence[int],
    results: Mapping[str, Sequence[Score]],
    colours: Mapping[str, str],
    floors: Sequence[float] = (),
) -> None:
    """Each of `results`, and `floors` if given, has an item for each deadline in `minutes`."""
    drawing.tidy(finish, "Finish (minutes)")
    drawing.tidy(cost, "Cost ($)")
    count, places = len(results), range(len(minutes))
    # Beyond three to a group, a bar is narrower than its label.
    width, turn = _GROUP_WIDTH / count, 90 if count > 3 else 0
    for index, (name, found) in enumerate(results.items()):
        at, colour = [place + (index - (count - 1) / 2) * width for place in places], colours[name]
        bars = finish.bar(at, [s.finish / 60 for s in found], width, color=colour, label=name)
        late = ["" if score.met else "late" for score in found]
        finish.bar_label(bars, late, size=8, color=drawing.ALARM, padding=2, rotation=turn)
        bars = cost.bar(at, [score.cost for score in found], width, color=colour, label=name)
        cost.bar_label(bars, fmt="%.2f", size=7, color=drawing.INK, padding=2, rotation=turn)
    left, right = ([place + side * 0.46 for place in places] for side in (-1, 1))
    finish.hlines(minutes, left, right, drawing.ALARM, "--", label="deadline")
    if floors:
        cost.hlines(floors, left, right, drawing.INK, ":", label="floor, with hindsight")
    for axes in (finish, cost):
        axes.set_xticks(places, map(str, minutes))
        axes.set_xlabel("Deadline (minutes)", color=drawing.INK, size=10)
        axes.grid(axis="x", visible=False)
        axes.margins(y=0.1)
        axes.legend(frameon=False, fontsize=9, labelcolor=drawing.INK)
