"""What Prometheus can tell of a pool, and how that is going."""

from typing import Annotated, Final, Literal, get_args

from pydantic import Field

from stretto.api.base import Model, Time

SignalName = Literal["price", "capacity", "speed", "startup"]
SIGNAL_NAMES: Final[tuple[SignalName, ...]] = get_args(SignalName)

Query = Annotated[str, Field(min_length=1, max_length=4096)]


class Signals(Model):
    price: Query | None = None
    """The current price of one worker for one hour. The pool must declare a `price` too."""
    capacity: Query | None = None
    """How many more workers could be had now."""
    speed: Query | None = None
    """The speed of the pool's workers, where 1 is normal."""
    startup: Query | None = None
    """The seconds until a new worker would be ready."""

    def queries(self) -> dict[SignalName, str]:
        return {name: query for name in SIGNAL_NAMES if (query := getattr(self, name))}


class SignalStatus(Model):
    name: SignalName
    """Which signal it is."""
    state: Literal["Live", "Held", "Declared"]
    """`Live`: it is being read. `Held`: it is not, and the last good value stands for a while.
    `Declared`: the pool's spec and Stretto's own measurements are used in its place."""
    value: float | None = None
    """The last good value."""
    read_time: Time | None = None
    """When that was read."""
    age_seconds: int | None = None
    """How long ago that was."""
    forecast: float | None = None
    """The value that plans count on."""
    forecaster: str | None = None
    """The method that has been best so far."""
    error: float | None = None
    """How far that method's forecasts have been off, as a share of the value."""
    reason: str | None = None
    """Why it is not live, as one word for programs."""
    message: str | None = None
    """Why it is not live, in Prometheus's own words if it refused the query."""
