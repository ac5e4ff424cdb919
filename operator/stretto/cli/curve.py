"""A picture of the options: the cost of each deadline, and the chance of meeting it."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from stretto.api import units
from stretto.cli import choices, drawing
from stretto.cli.choices import Choices
from stretto.cli.drawing import ALARM, INK, MUTED
from stretto.simulator.preview import Option

_LINE = "#2f6fb2"
_RULE: dict[str, Any] = {"linestyle": (0, (5, 3)), "linewidth": 1.2}
_NOTE: dict[str, Any] = {"textcoords": "offset points", "size": 9}
# Ticks closer than this share of the axis would write over each other.
_LEAST_GAP = 0.05


def figure(found: Choices) -> Figure:
    spec = found.resource.spec
    picture = drawing.figure(
        6.4,
        f"{found.resource.metadata.name}: what each deadline would cost",
        choices.headline(found),
    )
    top, bottom = picture.subplots(2, sharex=True, height_ratios=[3, 1.1])
    drawing.tidy(top, "Cost")
    drawing.tidy(bottom, "Chance")
    points = sorted(
        ((_time(option), option.outlook, option) for option in found.options if option.outlook),
        key=lambda point: point[0],
    )
    top.plot([p[0] for p in points], [p[1].cost for p in points], color=_LINE, linewidth=1.6)
    ticks = _time_axis(bottom, [time for time, *_ in points], found.own.deadline)
    for time, outlook, option in points:
        # The fastest stands at its median finish, which it misses half the time.
        face = _LINE if found.likely(option) and option.kind != "fastest" else "white"
        top.plot(time, outlook.cost, "o", color=_LINE, markerfacecolor=face, clip_on=False)
        if time in ticks:
            top.annotate(
                units.money(outlook.cost), (time, outlook.cost), (5, 6), color=INK, **_NOTE
            )
        if option.kind != "deadline":
            top.annotate(choices.label(option), (time, outlook.cost), (5, 18), color=MUTED, **_NOTE)
    key = "hollow: less likely than the confidence"
    top.annotate(key, (1, 0.88), (0, 0), "axes fraction", color=MUTED, ha="right", **_NOTE)
    highest = max((outlook.cost for _, outlook, _ in points), default=0) or 1
    top.set_ylim(0, 1.18 * highest)
    if spec.budget is not None and spec.budget <= 1.15 * highest:
        _level(top, spec.budget, "budget")

    odds = [(time, o.probability) for time, o, _ in points if o.probability is not None]
    bottom.plot([o[0] for o in odds], [o[1] for o in odds], "o", color=_LINE)
    _level(bottom, spec.confidence, "confidence")
    bottom.set_ylim(-0.06, 1.1)
    bottom.yaxis.set_major_formatter(PercentFormatter(1))
    if due := found.own.deadline:
        for axes in (top, bottom):
            axes.axvline(due, color=ALARM, **_RULE)
        place = ("data", "axes fraction")
        top.annotate(f"the {found.noun}'s deadline", (due, 1), (5, -9), place, color=ALARM, **_NOTE)
    return picture


def _time(option: Option) -> float:
    """An option with no deadline stands at its finish; the free one, where it would be safe."""
    assert option.outlook is not None
    if option.kind == "free":
        return option.outlook.bound
    return (option.kind == "deadline" and option.deadline) or option.outlook.finish


def _level(axes: Axes, value: float, name: str) -> None:
    axes.axhline(value, color=MUTED, **_RULE)
    place = ("axes fraction", "data")
    axes.annotate(name, (1, value), (0, -12), place, ha="right", color=MUTED, **_NOTE)


def _time_axis(axes: Axes, times: list[float], due: float | None) -> list[float]:
    """Returns the times that have a tick."""
    ticks = [due] if due else []
    low, high = min([*times, *ticks], default=1) / 1.1, max([*times, *ticks], default=1) * 1.1
    gap = (high / low) ** _LEAST_GAP
    for time in [*times[-1:], *times]:
        if all(max(time / tick, tick / time) > gap for tick in ticks):
            ticks.append(time)
    axes.set_xscale("log")
    axes.set_xlim(low, high * gap)
    axes.set_xticks(ticks, map(units.span, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("Deadline (logarithmic)", color=INK, size=10)
    return ticks
