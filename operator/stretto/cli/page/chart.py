"""Charts against time. They stretch to any width, while their text and lines keep their size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from stretto.api import units
from stretto.cli.layout import Window
from stretto.cli.page.markup import Child, tag

WIDTH = 1000
# What changes over time is sampled this often.
STEPS = 200
_ROUND_TIMES = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """The time that all charts of a page share."""

    window: Window

    def x(self, time: float) -> float:
        share = (time - self.window.start) / (1.015 * self.window.length)
        return round(WIDTH * min(max(share, 0), 1), 2)

    def percent(self, time: float) -> str:
        return f"{100 * self.x(time) / WIDTH:.2f}%"

    def since(self, time: float) -> str:
        return units.span(max(time - self.window.start, 0)) if math.isfinite(time) else "never"

    def ticks(self) -> list[float]:
        start, length, *_ = self.window
        return [start + tick for tick in ticks(0, length, 6, times=True)]

    def steps(self) -> list[float]:
        """The edges of equal steps from the start to now."""
        start, _, now, _ = self.window
        return [start + (now - start) * step / STEPS for step in range(STEPS + 1)]


def ticks(low: float, high: float, most: int, *, times: bool = False) -> list[float]:
    least = (high - low) / most
    if times and 1 <= least <= _ROUND_TIMES[-1]:
        step: float = next(step for step in _ROUND_TIMES if step >= least)
    else:
        unit = 86400 if times and least > 1 else 1
        power = unit * 10.0 ** math.floor(math.log10(least / unit))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
    return [step * i for i in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


class Chart:
    """`height` is in pixels, and `low` and `high` are the values at its edges."""

    def __init__(self, axis: Axis, label: str, height: float, low: float = 0, high: float = 1):
        self.axis, self._label, self._height, self._low, self._high = axis, label, height, low, high
        box = f"0 0 {WIDTH} {height:g}"
        self._plot = tag("svg", viewBox=box, preserveAspectRatio="none", height=height)
        self._over: list[Element] = []
        for time in axis.ticks():
            self.add(tag("path.grid", d=f"M{axis.x(time):g} 0V{height:g}"))

    def y(self, value: float) -> float:
        # What lies outside is cut off by the plot's edge. It need only be finite.
        share = min(max((value - self._low) / (self._high - self._low), -1), 2)
        return round(self._height * (1 - share), 1)

    def add(self, shape: Element) -> None:
        self._plot.append(shape)

    def scale(self, values: Iterable[float], label: Callable[[float], str]) -> None:
        for value in values:
            self.add(tag("path.grid", d=f"M0 {self.y(value):g}H{WIDTH}"))
            self._over.append(tag("text.left", label(value), x=-6, y=self.y(value) + 4))

    def line(self, look: str, points: Iterable[Point]) -> None:
        self.add(tag(f"path.line.{look}", d=self._path(points)))

    def area(self, look: str, upper: Sequence[Point], lower: Sequence[Point] = ()) -> None:
        lower = lower or [(upper[0][0], self._low), (upper[-1][0], self._low)]
        self.add(tag(f"path.{look}", d=self._path([*upper, *reversed(lower)]) + "Z"))

    def level(self, look: str, value: float) -> None:
        self.add(tag(f"path.line.{look}", d=f"M0 {self.y(value):g}H{WIDTH}"))

    def box(self, look: str, times: Point, top: float, height: float, *details: str) -> None:
        """`top` and `height` are in pixels."""
        left, right = map(self.axis.x, times)
        title = tag("title", "\n".join(filter(None, details))) if details else None
        width = max(right - left, 0.8)
        self.add(tag(f"rect.{look}", title, x=left, y=top, width=width, height=height))

    def probe(self, times: Point, *details: str) -> None:
        """An unseen column that gives the figures when it is pointed at."""
        self.box("probe", times, 0, self._height, *details)

    def sign(self, look: str, text: str, time: float, y: float, details: str) -> None:
        """A character that is not stretched. `y` is in pixels."""
        title = tag("title", details)
        self._over.append(tag(f"text.sign.{look}", title, text, x=self.axis.percent(time), y=y))

    def name(self, text: str, y: float) -> None:
        """A heading at the left edge. `y` is in pixels."""
        self._over.append(tag("text.name", text, x=0, y=y))

    def draw(self, *over: Child, times: bool = True) -> Element:
        axis, height = self.axis, self._height
        if axis.window.deadline is not None:
            self.add(tag("path.line.limit", d=f"M{axis.x(axis.window.deadline):g} 0V{height:g}"))
        labels = [
            tag("text.below", axis.since(time), x=axis.percent(time), y=height + 16)
            for time in (axis.ticks() if times else ())
        ]
        whole = height + 22 * times
        parts = (self._plot, *self._over, *labels, *over)
        svg = tag("svg", *parts, width="100%", height=whole, role="img", aria_label=self._label)
        return tag("div.chart", svg)

    def _path(self, points: Iterable[Point]) -> str:
        return "M" + "L".join(f"{self.axis.x(time):g} {self.y(value):g}" for time, value in points)


def stairs(points: Sequence[Point], until: float) -> list[Point]:
    """Each value holds until the next."""
    ends = [*(time for time, _ in points[1:]), until]
    return [
        (t, value) for (time, value), end in zip(points, ends, strict=True) for t in (time, end)
    ]
