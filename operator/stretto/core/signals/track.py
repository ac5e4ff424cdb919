"""A value over time, in bounded space."""

from bisect import bisect_right

_KEPT = 512


class Track:
    """Each value holds until the next, and the first also before its time."""

    def __init__(self, time: float, value: float) -> None:
        self._times, self._areas, self._last = [time], [0.0], value
        self._first = value

    def add(self, time: float, value: float) -> None:
        if value == self._last:
            return
        if time > self._times[-1]:
            self._areas.append(self._area(time))
            self._times.append(time)
        self._last = value
        if len(self._times) > _KEPT:
            # The older half loses detail, but means over long spans stay exact.
            del self._times[1 : _KEPT // 2 : 2], self._areas[1 : _KEPT // 2 : 2]

    def at(self, time: float) -> float:
        index = bisect_right(self._times, time)
        if index == 0:
            return self._first
        if index == len(self._times):
            return self._last
        gain = self._areas[index] - self._areas[index - 1]
        return gain / (self._times[index] - self._times[index - 1])

    def mean(self, start: float, end: float) -> float:
        if end - start < 1e-3 or start >= self._times[-1]:
            return self.at(start)
        return (self._area(end) - self._area(start)) / (end - start)

    def _area(self, time: float) -> float:
        index = max(bisect_right(self._times, time) - 1, 0)
        return self._areas[index] + (time - self._times[index]) * self.at(time)
