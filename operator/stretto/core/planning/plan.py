"""What the planner decides."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stretto.api.pool import Spread

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


class Lease(NamedTuple):
    """For how long a worker takes members."""

    last_start: float = math.inf
    # Its members should be done by this time, when what is paid for it runs out.
    end: float = math.inf
    # Whether a member that is not done by then is stopped, rather than paid for.
    cut: bool = False


class Order(NamedTuple):
    """Members in the order to start them, and each one's work: its mean, and at worst.

    Those two leave out what a waiting member has in a checkpoint. `whole` is the mean with that.
    """

    members: Ints
    mean: Floats
    high: Floats
    whole: Floats

    @classmethod
    def by_weight(cls, weights: Floats) -> "Order":
        return cls(np.argsort(-weights, kind="stable"), weights, weights, weights)


class Pace(NamedTuple):
    """The seconds that a unit of work takes on a pool: most likely, and to be safe."""

    likely: float
    wary: float
    # A member that may not end by this time is left to a faster worker.
    finish_by: float


class Request(NamedTuple):
    pool: str
    workers: int
    lease: Lease = Lease()


class Outlook(NamedTuple):
    finish: float
    bound: float
    probability: float | None
    cost: float


class Note(NamedTuple):
    reason: str
    message: str


@dataclass(frozen=True)
class Plan:
    made: float
    review_at: float
    # Workers to ask for now, and why; and how long to keep each of those that there are.
    requests: tuple[Request, ...] = ()
    reasons: Mapping[str, Note] = field(default_factory=dict)
    leases: Mapping[str, Lease] = field(default_factory=dict)
    # All the workers that the forecast counts on, those to be rented later too, by pool.
    fleet: Mapping[str, int] = field(default_factory=dict)
    # Benchmarks to run before any member: on a given pool, and on whichever is free first.
    probes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    screening: tuple[int, ...] = ()
    # The rest is known from the first estimate on.
    order: Order | None = None
    paces: Mapping[str, Pace] = field(default_factory=dict)
    runtimes: Mapping[str, Spread] = field(default_factory=dict)
    # How many times longer a benchmark takes than its fraction of a member, once that is known.
    benchmark_excess: float | None = None
    outlook: Outlook | None = None
    # What stands between the stage and its deadline, or its end.
    obstacle: Note | None = None
    # The work that was bought beyond the expected need: where the next search starts.
    margin: float = 0.0
    # Under `members.min`: how many members it counts on.
    kept: int | None = None
    level: int = 0
