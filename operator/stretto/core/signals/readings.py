"""Which numbers are believed, and the range in which plans can work with them."""

import math

from stretto.api import units
from stretto.api.pool import WorkerPoolSpec
from stretto.api.signals import SignalName
from stretto.core.planning.plan import Note

# Prometheus itself looks back no further for a sample.
STALE = 300.0
_FASTEST = 100.0
# A price that is further than this factor from the declared one is a fault of the query.
_PRICE_RANGE = 1e6
# A pool that stands still, or never starts a worker, is just a very slow one.
_LIMITS: dict[SignalName, tuple[float, float]] = {
    "price": (0.0, math.inf),
    "capacity": (0.0, 1e6),
    "speed": (0.01, _FASTEST),
    "startup": (0.0, 30 * 86400.0),
}


def fault(name: SignalName, value: float, age: float, spec: WorkerPoolSpec) -> Note | None:
    if math.isnan(value):
        return Note("NotANumber", "The query gave NaN, as 0/0 does.")
    if math.isinf(value):
        return Note("Infinite", "The query gave an infinite value, as a division by 0 does.")
    if value < 0:
        return Note("Negative", f"The query gave {value:g}. Wrap it in clamp_min(…, 0).")
    if age > STALE:
        message = f"Its samples are more than {units.span(STALE)} old. Look at their exporter."
        return Note("Stale", message)
    if name == "speed" and value > _FASTEST:
        return Note("Implausible", f"The query gave {value:g}, and a normal speed is 1.")
    declared = spec.price.per_worker_hour if spec.price else 0.0
    if name == "price" and not 0 < declared / _PRICE_RANGE <= value <= declared * _PRICE_RANGE:
        message = f"The query gave {value:g}, and price.perWorkerHour is {declared:g}."
        return Note("Implausible", message)
    return None


def bounded(name: SignalName, value: float) -> float:
    least, most = _LIMITS[name]
    return min(max(value, least), most)


def to_log(name: SignalName, value: float) -> float:
    return math.log(bounded(name, value) + _offset(name))


def from_log(name: SignalName, logarithm: float) -> float:
    """Rounded, so that a steady value comes back as it was."""
    return bounded(name, float(f"{math.exp(logarithm):.12g}") - _offset(name))


def _offset(name: SignalName) -> float:
    return 1.0 if name in ("capacity", "startup") else 0.0
