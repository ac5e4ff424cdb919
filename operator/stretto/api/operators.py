"""What the operators that share a pool tell each other in its status."""

from pydantic import Field

from stretto.api.base import Model, Time
from stretto.api.urgency import Urgency


class Demand(Model):
    namespace: str
    """Whose stage it is."""
    urgency: Urgency
    """The level at which it asks."""
    due: Time | None = None
    """What it ranks by: its deadline, or a day after `since`. Absent: it takes what is left."""
    since: Time
    """When the stage was opened."""
    workers: int = Field(ge=1)
    """Those that it has and those that it wants."""
    unit: int = Field(ge=1)
    """Fewer than this are of no use to it."""
    measured: bool
    """Whether it can be planned without a worker."""


class OperatorEntry(Model):
    namespaces: list[str] | None = None
    """Those that it serves. Absent: all."""
    since: Time
    """When it began to serve them. Of two that serve one namespace, the later stops."""
    serial: int = Field(ge=0)
    """It rises at each of its writes, which shows that it is alive."""
    workers: int = 0
    """Its workers now."""
    reserved: int = 0
    """The most that it may have. No other operator uses this part of `maxWorkers`."""
    demands: list[Demand] = Field(default=[])
    """What its stages want. Past 32, the last are summed."""
    core_hours_granted: float = 0
    """The core-hours that its workers and placeholders have been promised."""
    core_hours_reserved: float = 0
    """The most that it may promise. No other operator uses this part of the allocation."""
    draws_core_hours: bool = False
    """Whether it wants a part of the allocation."""
    stopped: bool = False
    """Whether it has shut down."""
    gone: bool = False
    """An administrator sets this once the operator and its pods are gone for good. The others
    then remove the entry, and add `coreHoursGranted` to what has been used."""
