"""Simple forecasters compete on a series, as in the Network Weather Service.

Each predicts every reading before it comes, and the one with the least recent error is believed.
The series is of logarithms, so an error is a share of the value.
"""

import math
from collections import deque
from collections.abc import Callable
from statistics import median

_KEPT = 60
# An error counts this much less with each later reading.
_FADE = 0.99
# One reading this many deviations from the forecast is a step; so are two in a row at the second.
_SURE, _LIKELY = 6.0, 3.0
# However quiet the series, a smaller move is left to the competition.
_LEAST_STEP = 0.05
_LEAST_HISTORY = 4
# After a step that was only a spike, it takes two readings to make one, for this many readings.
_WARY = 60

Forecaster = Callable[[list[float]], float]


def _mean(length: int) -> Forecaster:
    return lambda values: sum(values[-length:]) / min(len(values), length)


def _median(length: int) -> Forecaster:
    return lambda values: median(values[-length:])


def _smoothing(gain: float) -> Forecaster:
    def forecast(values: list[float]) -> float:
        total = weight = 0.0
        for value in values:
            total, weight = (1 - gain) * total + value, (1 - gain) * weight + 1
        return total / weight

    return forecast


FORECASTERS: dict[str, Forecaster] = {
    "last value": lambda values: values[-1],
    **{f"mean of {length}": _mean(length) for length in (5, 20, _KEPT)},
    **{f"median of {length}": _median(length) for length in (5, 21)},
    **{f"smoothing by {gain}": _smoothing(gain) for gain in (0.5, 0.2)},
}


class Contest:
    def __init__(self, first: float) -> None:
        self.best, self.forecast = next(iter(FORECASTERS)), first
        # The readings since the last step: those before it say nothing of what comes.
        self._level = [first]
        self._forecasts = dict.fromkeys(FORECASTERS, first)
        self._squares = dict.fromkeys(FORECASTERS, 0.0)
        self._weight = 0.0
        self._moves: deque[float] = deque(maxlen=_KEPT)
        self._surprise = 0.0
        self._before_step: tuple[float, list[float]] | None = None
        self._wary = 0

    @property
    def error(self) -> float:
        """The root of the best forecaster's recent mean square error."""
        return math.sqrt(self._squares[self.best] / self._weight) if self._weight else 0.0

    def add(self, value: float) -> None:
        self._weight = _FADE * self._weight + 1
        for name, forecast in self._forecasts.items():
            # One wild reading must not decide the contest for hours.
            self._squares[name] = _FADE * self._squares[name] + min((value - forecast) ** 2, 1.0)
        move = abs(value - self._level[-1])
        self._level = [*self._relevant(value)[1 - _KEPT :], value]
        self._moves.append(move)
        self._forecasts = {name: method(self._level) for name, method in FORECASTERS.items()}
        self.best = min(self._squares, key=lambda name: round(self._squares[name], 12))
        self.forecast = self._forecasts[self.best]

    def _relevant(self, value: float) -> list[float]:
        """The earlier readings that are of the same level as this one."""
        surprise, earlier, before = value - self.forecast, self._surprise, self._before_step
        self._surprise, self._before_step, self._wary = 0.0, None, max(self._wary - 1, 0)
        if before is not None and abs(value - before[0]) < abs(surprise) / 2:
            self._wary = _WARY
            return before[1]
        if len(self._moves) < _LEAST_HISTORY:
            return self._level
        # For normal noise, the median move between two readings is about one deviation.
        noise = median(self._moves)
        if abs(surprise) <= max(_LIKELY * noise, _LEAST_STEP):
            return self._level
        if surprise * earlier > 0:
            return self._level[-1:]
        if abs(surprise) > _SURE * noise:
            if not self._wary:
                self._before_step = self.forecast, self._level
                return []
            self._wary = _WARY
        self._surprise = surprise
        return self._level
