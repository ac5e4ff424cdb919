"""EnsembleStage: what to run, by when, at most at what price."""

import re
from typing import Annotated, Final, Literal

from pydantic import BeforeValidator, ConfigDict, Field, WithJsonSchema

from stretto.api import units
from stretto.api.base import Duration, Model, PositiveDuration, Resource, fixed, rules
from stretto.api.files import Input, Store, WorkPath
from stretto.api.members import Members
from stretto.api.status import EnsembleStageStatus
from stretto.api.template import Command, Template
from stretto.api.tuning import Tuning
from stretto.api.urgency import Urgency

MAX_POOLS: Final = 100

_DEADLINE_HELP = "must be a duration like 2h or 1h30m, or a time like 2027-01-05T12:00:00Z"
_QUORUM_HELP = "must be a number of members, or a share like 90%"
_HAS_OPTIONS = "has({0}.tuning) && has(dyn({0}).tuning.options)"
# Comparing the names themselves would cost more than the API server allows a rule.
_OPTION_NAMES = (
    f"{_HAS_OPTIONS.format('oldSelf')} ? {_HAS_OPTIONS.format('self')} "
    "&& size(dyn(self).tuning.options) == size(dyn(oldSelf).tuning.options) "
    f": !({_HAS_OPTIONS.format('self')})",
    "the template is written for these tuning options, so only their values can change",
)
_SHARE = "^(100([.]0+)?|[0-9]{1,2}([.][0-9]+)?)%$"


def _deadline(value: object) -> str:
    text = str(value)
    if re.fullmatch(units.TIME, text):
        try:
            units.timestamp(text)
        except ValueError as error:
            raise ValueError(f"must be a time that exists: {error}") from None
    elif not re.fullmatch(units.DURATION, text):
        raise ValueError(_DEADLINE_HELP)
    return text


def deadline_time(deadline: str | None, created: float) -> float | None:
    if deadline is None:
        return None
    if re.fullmatch(units.TIME, deadline):
        return units.timestamp(deadline)
    return created + units.seconds(deadline)


def _quorum(value: object) -> object:
    count = type(value) is int and value > 0
    if not (count or (isinstance(value, str) and re.match(_SHARE, value) and float(value[:-1]))):
        raise ValueError(_QUORUM_HELP)
    return value


Deadline = Annotated[
    str,
    BeforeValidator(_deadline),
    WithJsonSchema(
        {"type": "string", "maxLength": 40}
        | rules(
            (
                f"self.matches(r'^{units.DURATION}$') || "
                f"(self.matches(r'^{units.TIME}$') && timestamp(self) > timestamp(0))",
                _DEADLINE_HELP,
            )
        )
    ),
]
Quorum = Annotated[
    int | str,
    BeforeValidator(_quorum),
    WithJsonSchema(
        {"x-kubernetes-int-or-string": True, "maxLength": 12}
        | rules(
            (
                f"type(self) == int ? self > 0 : self.matches('{_SHARE}') && self.matches('[1-9]')",
                _QUORUM_HELP,
            )
        )
    ),
]


class Benchmark(Model):
    fraction: float = Field(default=0.05, gt=0, le=1)
    """The share of a member's work that a benchmark does, given to it as `STRETTO_FRACTION`."""
    command: Command | None = None
    """What a benchmark runs, if not the template's command."""


class EnsembleStageSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(*fixed("members", "inputs", "outputs", "store"), _OPTION_NAMES)
    )

    members: Members
    """The ensemble. It cannot change."""
    template: Template
    """What each member runs. Only its `memory` and `disk` can change."""
    store: Store | None = None
    """Where outputs and logs are kept; absent: nowhere. It cannot change."""
    inputs: list[Input] = Field(default=[], max_length=64)
    """Files that are placed in each member's working directory, in this order. It cannot
    change."""
    outputs: list[WorkPath] = Field(default=[], max_length=256)
    """Patterns of the files that a member must write, or it has failed. These files are kept. It
    cannot change."""
    keep: list[WorkPath] = Field(default=[], max_length=256)
    """Patterns of files that are kept if they are there, from failed attempts too."""
    deadline: Deadline | None = None
    """When all members should be done: a duration from the stage's creation, or an RFC 3339 time.
    With neither a deadline nor a budget, only free pools are used."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.999)
    """The least probability of meeting the deadline to plan for."""
    budget: float | None = Field(default=None, ge=0)
    """A hard cap on the cost, in the pools' currency. It outranks the deadline."""
    objective: Literal["Cheapest", "Fastest", "Conserve"] = "Cheapest"
    """`Cheapest` meets the deadline at the least cost. `Fastest` finishes as soon as the budget
    allows. `Conserve` meets the deadline on as little of the pools' allocations as the budget
    allows."""
    when_late: Literal["Continue", "StopAtQuorum", "Fail"] = "Continue"
    """What happens if members remain at the deadline. `StopAtQuorum` stops them as soon as the
    quorum is met, and the stage succeeds."""
    pools: list[Annotated[str, Field(min_length=1, max_length=253)]] | None = Field(
        None, min_length=1, max_length=MAX_POOLS
    )
    """The WorkerPools to choose from, in any order. Absent: all."""
    benchmark: Benchmark | None = None
    """Allows short runs that measure pools and members. Absent: the first members do that."""
    tuning: Tuning | None = None
    """Options and core counts for Stretto to choose among, for each pool, by racing them."""
    quorum: Quorum | None = None
    """How many members must succeed for the stage to succeed: a count, or a share like `90%`.
    Absent: all."""
    retries: int = Field(default=2, ge=0, le=100)
    """Further attempts after a member's own failure. A lost worker costs none."""
    retry_delay: Duration | None = None
    """The wait before a member's first retry. It doubles each time, up to an hour, and up to a
    half is added at random. Absent: none."""
    timeout: PositiveDuration | None = None
    """The longest that an attempt's commands may run together."""
    checkpoint_interval: PositiveDuration | None = None
    """How often a member's checkpoint is copied to the store. Absent: as suits each pool's rate of
    loss, between 10s and 10m."""
    speculate: bool | None = None
    """If true, a member that straggles gets a second attempt on another worker, from its
    checkpoint if it has one. The first to finish is published, and the other is stopped."""
    max_running: int | None = Field(default=None, ge=1)
    """The most attempts at once, as when licences are few."""
    urgency: Urgency | None = None
    """The highest level that it may use, where a pool allows that. `High` is next to run, and
    `Critical` also preempts. It uses the lowest that meets its deadline. Absent: `Normal`."""
    suspend: bool = False
    """Stops running attempts and releases all workers. Finished members are kept, and the deadline
    does not move."""
    rerun: int | None = Field(default=None, ge=0, lt=2**31)
    """Raising it gives failed members their retries back, and reopens a finished stage. A deadline
    that is a duration then starts again."""
    ttl_after_finished: Duration | None = None
    """How long after its end the stage is deleted. The store's files stay. Absent: never."""

    def deadline_time(self, created: float) -> float | None:
        return deadline_time(self.deadline, created)


class EnsembleStage(Resource):
    """An ensemble of simulations, to be finished by a deadline at the least cost."""

    kind: Literal["EnsembleStage"] = "EnsembleStage"
    spec: EnsembleStageSpec
    """What to run, by when, at most at what price."""
    status: EnsembleStageStatus | None = None
    """A summary of how it is going, written at most once a second."""
