"""Who may jump a pool's queue, and what the pool has measured of stages' turnaround."""

from typing import Final, Literal

from pydantic import Field

from stretto.api.base import Model, Name, Time
from stretto.api.selectors import LabelSelector

Urgency = Literal["Normal", "High", "Critical"]
URGENCIES: Final[tuple[Urgency, ...]] = ("Normal", "High", "Critical")
"""A level is an index into this."""
NORMAL: Final = 0
HIGH: Final = 1
CRITICAL: Final = 2


class Privilege(Model):
    priority_class_name: Name | None = None
    """The PriorityClass of its workers' pods. Absent: it goes first among stages only."""
    namespace_selector: LabelSelector | None = None
    """The namespaces that may use the level, by their labels. Absent: all."""


class Privileges(Model):
    high: Privilege | None = Field(default=None, alias="High")
    """Next to run: first to any worker that comes free. Its PriorityClass should have
    `preemptionPolicy: Never`."""
    critical: Privilege | None = Field(default=None, alias="Critical")
    """Also makes the workers of less urgent stages save their checkpoints and yield."""

    def of(self, level: int) -> Privilege | None:
        return (None, self.high, self.critical)[level]


class MeasuredWaits(Model):
    urgency: Urgency
    """The level at which the workers were asked for."""
    full: bool
    """Whether other stages had to make room first."""
    samples: int
    """How many waits are remembered."""
    bound_seconds: float | None = None
    """The 95% bound on the wait of the newest request. Absent: too little history."""
    quantile: float = Field(gt=0, lt=1)
    """The quantile that has lately been needed for the bound to hold 95% of the time."""
    history: str
    """The newest waits, packed."""


class MeasuredPhases(Model):
    program: str
    """As in `runtimes`."""
    last_seen: Time
    """When a stage last ran it here."""
    runs: list[str]
    """How long a sample of members took to fetch, run and store, packed, for each recent run."""
