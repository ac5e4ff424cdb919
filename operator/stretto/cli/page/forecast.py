"""What was expected at each moment: the finish, and the chance of meeting the deadline."""

import math
import statistics
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from stretto.api import units
from stretto.cli.page import markup
from stretto.cli.page.chart import Axis, Chart, stairs, ticks
from stretto.cli.page.decisions import Decisions
from stretto.cli.page.markup import tag
from stretto.core.journal import ForecastRecord


def section(
    axis: Axis,
    decisions: Decisions,
    forecasts: Sequence[ForecastRecord],
    finished: float | None,
    confidence: float,
) -> Element:
    forecasts = thinned(axis, forecasts)
    if not forecasts:
        return markup.section("Forecast", markup.note("No forecast has been made."))
    sure = f"{100 * confidence:g}%"
    entries = [("line.median", "median"), ("band", f"to the {sure} bound")]
    entries += [("line.limit", "deadline")] * (axis.window.deadline is not None)
    entries += [("dot.actual", "actual finish")] * (finished is not None)
    finish = _finish(axis, forecasts, finished)
    _probes(finish, forecasts, sure)
    parts = [
        markup.note("When the last member was expected to end, as seen at each moment."),
        markup.legend(entries),
        decisions.marks(),
        finish.draw(decisions.guides()),
    ]
    if chances := [(f.time, f.probability) for f in forecasts if f.probability is not None]:
        chance = Chart(axis, "The chance of meeting the deadline over time", 84, -0.04, 1.06)
        chance.scale((0, 0.5, 1), "{:.0%}".format)
        chance.level("aim", confidence)
        chance.line("median", stairs(chances, axis.window.now))
        _probes(chance, forecasts, sure)
        key = markup.legend([("line.median", "chance"), ("line.aim", f"{sure} asked for")])
        heading = tag("h3", "Chance of meeting the deadline")
        parts.append(tag("div.panel", heading, key, chance.draw(decisions.guides())))
    return markup.section("Forecast", *parts)


def thinned(axis: Axis, forecasts: Sequence[ForecastRecord]) -> list[ForecastRecord]:
    """The last of those that would be drawn in one place."""
    return list({int(axis.x(forecast.time) / 2): forecast for forecast in forecasts}.values())


def _finish(axis: Axis, forecasts: list[ForecastRecord], finished: float | None) -> Chart:
    start, length, now, deadline = axis.window
    medians = [(f.time, f.finish - start) for f in forecasts]
    bounds = [(f.time, f.bound - start) for f in forecasts]
    marks = [time - start for time in (deadline, finished) if time is not None]
    values = [value for _, value in (*medians, *bounds) if math.isfinite(value)] or [length]
    # One wild early guess must not flatten the rest.
    ceiling = 2 * max(*marks, statistics.median(values), length)
    low, high = min(*marks, *values, ceiling), min(max(*marks, *values, 0), ceiling)
    room = max(0.12 * (high - low), 0.03 * high, 3)
    low, high = max(low - room, 0), high + room
    chart = Chart(axis, "The forecast finish over time", 170, low, high)
    # A label has only two units, so finer ticks would repeat it.
    marked = ticks(low, high, 5, times=True)
    chart.scale((t for t in marked if units.span(t) != units.span(t - 1)), units.span)
    chart.area("band", stairs(bounds, now), stairs(medians, now))
    chart.line("median", stairs(medians, now))
    if deadline is not None:
        chart.level("limit", deadline - start)
    if finished is not None:
        said = f"Ended at {axis.since(finished)}"
        chart.sign("actual", "●", finished, chart.y(finished - start), said)
    return chart


def _probes(chart: Chart, forecasts: list[ForecastRecord], sure: str) -> None:
    since = chart.axis.since
    ends = [*(forecast.time for forecast in forecasts[1:]), chart.axis.window.now]
    for (time, finish, bound, chance, *_), end in zip(forecasts, ends, strict=True):
        chart.probe(
            (time, end),
            f"Forecast at {since(time)}",
            f"Finish: {since(finish)}; {sure} bound: {since(bound)}",
            "" if chance is None else f"Chance of meeting the deadline: {units.percent(chance)}",
        )
