"""What is asked of Prometheus about one query: its number, its samples' age, and its past."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final

from stretto.controller import promql
from stretto.controller.prometheus import AGGREGATE, Prometheus, QueryError

_HISTORY_STEPS: Final = 240
_STEPS_IN_A_WINDOW: Final = 60


async def number(prometheus: Prometheus, query: str) -> tuple[float, float]:
    """The time by Prometheus's clock, and the value."""
    series = await prometheus.instant(query)
    if not series:
        raise QueryError(
            "NoSeries",
            "The query gives no series. Check its metric names and labels, and that their "
            "exporter is being scraped.",
        )
    if len(series) > 1:
        first, second = series[0].labels, series[1].labels
        names = [name for name in sorted(first | second) if first.get(name) != second.get(name)]
        raise QueryError(
            "SeveralSeries",
            f"The query gives {len(series)} series, not one; they differ in "
            f"{', '.join(names)[:200]}. {AGGREGATE}",
        )
    return series[0].points[0]


async def age(prometheus: Prometheus, query: str) -> float:
    """How old the newest sample is, for the selector where that is oldest.

    An answer bears the time of the question, and so does `timestamp()` of anything but a bare
    selector. So each selector is asked after by itself.
    """
    current = [each for each in promql.selectors(query) if not each.shifted]
    newest = [f"max(timestamp({each.text}))" for each in current]
    ages = await _ages(prometheus, newest)
    # Series that have ended still count within a range. Finding their end costs more.
    ended = [
        f"max_over_time({newest[index]}[{_ms(each.window)}:{_ms(_step(each.window))}])"
        for index, each in enumerate(current)
        if each.window and str(index) not in ages
    ]
    return max([0.0, *ages.values(), *(await _ages(prometheus, ended)).values()])


async def _ages(prometheus: Prometheus, timestamps: Sequence[str]) -> dict[str, float]:
    """By index, for those that have a value."""
    if not timestamps:
        return {}
    query = " or ".join(
        f'label_replace(time() - {each}, "index", "{index}", "", "")'
        for index, each in enumerate(timestamps)
    )
    return {
        series.labels.get("index", ""): series.points[0][1]
        for series in await prometheus.instant(query)
    }


def _step(window: float) -> float:
    return max(window / _STEPS_IN_A_WINDOW, 1.0)


def _ms(seconds: float) -> str:
    return f"{round(1000 * seconds)}ms"


async def history(
    prometheus: Prometheus, query: str, before: float, step: float
) -> list[tuple[float, float]]:
    """What earlier polls would have read, oldest first, with times counted from `before`."""
    values: dict[float, list[float]] = defaultdict(list)
    # One series may follow another, as when an exporter's pod is replaced.
    for series in await prometheus.range(
        query, before - _HISTORY_STEPS * step, before - step, step
    ):
        for time, value in series.points:
            values[time].append(value)
    return [(time - before, each[0]) for time, each in sorted(values.items()) if len(each) == 1]
