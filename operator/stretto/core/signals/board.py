"""All the signals of one pool, and the condition that sums them up."""

from typing import Literal

from stretto.api import units
from stretto.api.base import Condition
from stretto.api.pool import WorkerPool
from stretto.api.signals import SignalName
from stretto.core.events import SignalEvent
from stretto.core.signals.signal import HOLD, UNREAD, Signal

HEALTHY = "SignalsHealthy"


class Board:
    def __init__(self) -> None:
        self.signals: dict[SignalName, Signal] = {}
        self.condition: Condition | None = None

    def restore(self, pool: WorkerPool, now: float) -> None:
        self.declare(pool, now)
        if pool.status is None or not self.signals:
            return
        written = next((c for c in pool.status.conditions if c.type == HEALTHY), None)
        # Values from before an edit may be those of another query.
        if written is not None and written.observed_generation == pool.metadata.generation:
            self.condition = written
            for status in pool.status.signals:
                if signal := self.signals.get(status.name):
                    signal.restore(status, pool.spec, now)

    def declare(self, pool: WorkerPool, now: float) -> None:
        """A query that is new or edited starts afresh."""
        queries = pool.spec.signals.queries() if pool.spec.signals else {}
        kept = {name: s for name, s in self.signals.items() if queries.get(name) == s.query}
        self.signals = {n: kept.get(n) or Signal(n, query, now) for n, query in queries.items()}
        self._judge(pool, now)

    def take(self, event: SignalEvent, pool: WorkerPool) -> Signal | None:
        """The signal that the event is about, if the pool still has it."""
        signal = self.signals.get(event.signal)
        if signal is None or signal.query != event.query:
            return None
        signal.take(event, pool.spec)
        self._judge(pool, event.time)
        return signal

    def reading(self, name: SignalName) -> float | None:
        return self.signals[name].reading if name in self.signals else None

    def forecast(self, name: SignalName) -> float | None:
        return self.signals[name].forecast if name in self.signals else None

    def speed_between(self, start: float, end: float) -> float | None:
        """The pool's mean speed; None if nothing has told of it."""
        signal = self.signals.get("speed")
        return None if signal is None or signal.track is None else signal.track.mean(start, end)

    def _judge(self, pool: WorkerPool, now: float) -> None:
        before, self.condition = self.condition, None
        if not self.signals:
            return
        faults = [(s, s.fault) for s in self.signals.values() if s.fault not in (None, UNREAD)]
        status: Literal["True", "False", "Unknown"] = "True"
        reason, message = "SignalsLive", "Every signal is being read."
        if faults:
            status, reason = "False", next(fault.reason for _, fault in faults if fault)
            message = " ".join(describe_fault(signal) for signal, _ in faults)
        elif any(signal.fault for signal in self.signals.values()):
            if before is not None and before.observed_generation == pool.metadata.generation:
                # The first poll is under way, and the verdict from before a restart stands.
                self.condition = before
                return
            status, reason, message = "Unknown", UNREAD.reason, "Not every signal is read yet."
        unchanged = before is not None and before.status == status
        self.condition = Condition(
            type=HEALTHY,
            status=status,
            reason=reason,
            message=message,
            last_transition_time=before.last_transition_time
            if before and unchanged
            else units.rfc3339(now),
            observed_generation=pool.metadata.generation,
        )


def describe_fault(signal: Signal) -> str:
    cause = signal.fault.message.rstrip(". ") if signal.fault else ""
    instead = (
        f"Its last good value stands for up to {units.span(HOLD)}."
        if signal.state == "Held"
        else "What the pool declares is used in its place."
    )
    return f"The {signal.name} signal: {cause}. {instead}"
