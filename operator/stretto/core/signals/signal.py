"""One query's readings: live, held for a while when they fail, and then done without."""

import math
from typing import Literal

from stretto.api import units
from stretto.api.pool import WorkerPoolSpec
from stretto.api.signals import SignalName, SignalStatus
from stretto.core.events import SignalEvent, SignalFailed, SignalRead
from stretto.core.planning.plan import Note
from stretto.core.signals import readings
from stretto.core.signals.forecasting import Contest
from stretto.core.signals.track import Track

# How long the last good value stands.
HOLD = 300.0
UNREAD = Note("NotReadYet", "It has not been read yet.")
_SEEDS = 120
_MESSAGE_KEPT = 1000


class Signal:
    def __init__(self, name: SignalName, query: str, now: float) -> None:
        self.name, self.query, self.declared_at = name, query, now
        self.state: Literal["Live", "Held", "Declared"] = "Declared"
        self.fault: Note | None = UNREAD
        self.value: float | None = None
        self.read_at = self.polled_at = -math.inf
        self.sampled_at = -math.inf
        """What happened after this time may not show in the value yet."""
        self.track: Track | None = None
        self.told: float | None = None
        """The value that stages last heard of; None if they go by what the pool declares."""
        self.quiet_at = -math.inf
        """When the Events that it has caused no longer count against it."""
        self.whole_at = -math.inf
        """For capacity: the last poll by which the pool had machines for all of `maxWorkers`."""
        self._contest: Contest | None = None
        self._restored_error: float | None = None

    @property
    def reading(self) -> float | None:
        """The value that is in force; None if the pool's own terms are."""
        if self.value is None or self.state == "Declared":
            return None
        return readings.bounded(self.name, self.value)

    @property
    def forecast(self) -> float | None:
        if (reading := self.reading) is None or self._contest is None:
            return None
        forecast = readings.from_log(self.name, self._contest.forecast)
        # Workers that are not there now cannot be had, whatever is usual.
        return min(math.floor(reading), round(forecast)) if self.name == "capacity" else forecast

    @property
    def error(self) -> float:
        if self._contest is None or self.state == "Declared":
            return 0.0
        return self._contest.error if self._restored_error is None else self._restored_error

    def restore(self, status: SignalStatus, spec: WorkerPoolSpec, now: float) -> None:
        """Carry on from what the last operator wrote, until the first poll."""
        if status.state == "Declared" or status.value is None or status.read_time is None:
            return
        read_at = min(units.timestamp(status.read_time), now)
        forecast = status.value if status.forecast is None else status.forecast
        values = (status.value, forecast)
        if now - read_at > HOLD or any(readings.fault(self.name, v, 0, spec) for v in values):
            return
        self._learn(read_at, forecast)
        self.state, self.value, self._restored_error = "Held", status.value, status.error or 0.0
        self.read_at = self.sampled_at = read_at
        self.told = self.forecast

    def take(self, event: SignalEvent, spec: WorkerPoolSpec) -> None:
        now = event.time
        if isinstance(event, SignalFailed):
            self.fault = Note(event.reason, event.message[:_MESSAGE_KEPT])
        elif isinstance(event, SignalRead):
            self.fault = readings.fault(self.name, event.value, event.age, spec)
            if self.fault is None:
                self._accept(event, spec)
        if self.fault is not None:
            self.state = "Held" if now - self.read_at <= HOLD else "Declared"
        self.polled_at = now

    def _accept(self, event: SignalRead, spec: WorkerPoolSpec) -> None:
        now = event.time
        past = [(t, v) for t, v in event.history if t < now and self._sound(v, spec)]
        if past or self.state == "Declared":
            self._contest = None
        if past:
            self.track = None
        for time, value in past[:-_SEEDS]:
            self._trace(time, value)
        for time, value in (*past[-_SEEDS:], (now, event.value)):
            self._learn(time, value)
        self.state, self.value, self.read_at = "Live", event.value, now
        self._restored_error = None
        # An age is not always known, and an exporter takes its time too.
        self.sampled_at = now - event.age
        if self.polled_at > -math.inf:
            self.sampled_at = min(self.sampled_at, self.polled_at)

    def _sound(self, value: float, spec: WorkerPoolSpec) -> bool:
        return readings.fault(self.name, value, 0.0, spec) is None

    def _learn(self, time: float, value: float) -> None:
        logarithm = readings.to_log(self.name, value)
        if self._contest is None:
            self._contest = Contest(logarithm)
        else:
            self._contest.add(logarithm)
        # Past speeds are as forecast too, so that what noise does to both cancels out.
        self._trace(time, readings.from_log(self.name, self._contest.forecast))

    def _trace(self, time: float, value: float) -> None:
        if self.track is None:
            self.track = Track(time, readings.bounded(self.name, value))
        self.track.add(time, readings.bounded(self.name, value))

    def status(self, now: float | None) -> SignalStatus:
        reason, message = self.fault or (None, None)
        status = SignalStatus(name=self.name, state=self.state, reason=reason, message=message)
        if self.value is None or self._contest is None:
            return status
        # Between polls the age moves by whole minutes, or the status would be written unceasingly.
        polled = max(self.polled_at, self.read_at)
        since_poll = 0.0 if now is None else max(now - polled, 0.0) // 60 * 60
        forecast = self.forecast
        return status.model_copy(
            update={
                "value": self.value,
                "read_time": units.rfc3339(self.read_at),
                "age_seconds": round(polled - self.read_at + since_poll),
                "forecast": None if forecast is None else float(f"{forecast:.6g}"),
                "forecaster": None if forecast is None else self._contest.best,
                "error": None if forecast is None else round(self.error, 4),
            }
        )
