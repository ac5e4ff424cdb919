"""Nodes that are held ready for the stages that are expected."""

from typing import Final

from pydantic import Field

from stretto.api.base import Model, Name, Time

PLACEHOLDER_CLASS: Final = "stretto-placeholder"
# The lowest for which Cluster Autoscaler still adds a node.
PLACEHOLDER_PRIORITY: Final = -10


class Prewarm(Model):
    max_cost_per_day: float = Field(ge=0)
    """A hard cap on what placeholders cost in any 24 hours. No stage's budget pays for them."""
    worth: float = Field(default=2, gt=0, le=10_000)
    """For how many seconds a node may be expected to idle, to save one second of waiting."""
    priority_class_name: Name = PLACEHOLDER_CLASS
    """The PriorityClass of placeholders, which must be below that of any worker."""


class Expected(Model):
    namespace: str
    """Who is expected to submit."""
    kind: str
    """What, as a hash of the image and the command without their numbers."""
    workers: int
    """The nodes to hold."""
    start_time: Time
    """When they are asked for."""
    end_time: Time
    """When they are given up."""


class Held(Expected):
    placeholders: list[str]
    """The pods that may still exist."""
    wanted: list[str]
    """Those of them that no worker has taken."""
    price: float
    """Of each, for an hour."""
    hit: bool
    """Whether the stage has come."""


class Habit(Model):
    namespace: str
    """Who."""
    submissions: str
    """The time, kind, length and first workers of each."""


class Kind(Model):
    kind: str
    """As in `next`."""
    image: str
    """What its placeholders pull."""
    pull_secrets: list[str] = Field(default=[])
    """The names of the Secrets with which they do."""


class Spending(Model):
    hour: Time
    """The hour's start."""
    cost: float
    """Of the placeholders that ended in it."""


class PrewarmStatus(Model):
    hits: int = 0
    """Times that the expected stage came, and took nodes that were held."""
    misses: int = 0
    """Times that it did not."""
    seconds_saved: float = 0
    """How much sooner those stages had workers, in all."""
    cost: float = 0
    """Of all placeholders that have ended."""
    wasted: float = 0
    """The part of that whose nodes the expected stage did not take."""
    cost_last_day: float = 0
    """What counts against `maxCostPerDay`, with what is set aside for `held`."""
    next: Expected | None = None
    """The next stage that is worth holding nodes for."""
    held: list[Held] = Field(default=[])
    """The nodes that are held now."""
    spending: list[Spending] = Field(default=[])
    """The last day's, by the hour."""
    habits: list[Habit] = Field(default=[])
    """Recent submissions."""
    kinds: list[Kind] = Field(default=[])
    """What was submitted."""
