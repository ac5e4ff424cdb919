"""EnsembleStage: what to run, by when, at most at what price."""

import re
from typing import Annotated, Final, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)

from stretto.api import units
from stretto.api.base import Model, Quantity, Resource, rules
from stretto.api.status import EnsembleStageStatus

MAX_MEMBERS: Final = 1_000_000
MAX_POOLS: Final = 100

_DEADLINE_HELP = "must be a duration like 2h or 1h30m, or a time like 2027-01-05T12:00:00Z"
_PATTERN_HELP = "must stay inside the member's working directory: no leading / and no .."
_ESCAPES = r"^/|(^|/)[.][.](/|$)"
_WEIGHTS_HELP = "weights must have one entry for each member"
_THREADS_HELP = "cores must be a multiple of mpi.threadsPerRank"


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


def _output_pattern(text: str) -> str:
    if re.search(_ESCAPES, text):
        raise ValueError(_PATTERN_HELP)
    return text


def _fixed(*fields: str) -> list[tuple[str, str]]:
    return [
        (
            f"has(self.{f}) == has(oldSelf.{f}) && (!has(self.{f}) || self.{f} == oldSelf.{f})",
            f"{f} defines the members' results, so it cannot change. Create a new stage.",
        )
        for f in fields
    ]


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
OutputPattern = Annotated[
    str,
    Field(
        min_length=1,
        max_length=1024,
        json_schema_extra=rules((f"!self.matches('{_ESCAPES}')", _PATTERN_HELP)),
    ),
    AfterValidator(_output_pattern),
]
Command = Annotated[list[str], Field(min_length=1, max_length=1024)]


class Members(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("!has(self.weights) || size(self.weights) == self.count", _WEIGHTS_HELP)
        )
    )

    count: int = Field(ge=1, le=MAX_MEMBERS)
    """How many members to run."""
    seed: int = Field(default=0, ge=0, lt=2**53)
    """Each member's `STRETTO_SEED` is derived from this and the member's index."""
    weights: list[Annotated[float, Field(gt=0)]] | None = Field(None, max_length=MAX_MEMBERS)
    """A rough guess of each member's relative work. Long members start first."""

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        if self.weights is not None and len(self.weights) != self.count:
            raise ValueError(f"{_WEIGHTS_HELP}: {self.count}, not {len(self.weights)}")
        return self


class Mpi(Model):
    threads_per_rank: int = Field(default=1, ge=1)
    """Threads of each rank. A member has `cores` / `threadsPerRank` ranks."""
    args: list[str] = Field(default=[], max_length=256)
    """More arguments for `mpiexec`."""


class Template(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            *_fixed("image", "command", "env", "cores", "mpi"),
            (
                "!has(self.cores) || !has(self.mpi) || self.cores % self.mpi.threadsPerRank == 0",
                _THREADS_HELP,
            ),
        )
    )

    image: str = Field(min_length=1, max_length=1024)
    """The image that holds the program. It needs nothing of Stretto's."""
    command: Command
    """The program and its arguments. No shell is involved: an argument stays one argument."""
    env: dict[str, str] = Field(default={}, max_length=1024)
    """Environment variables for each member."""
    cores: int | None = Field(default=None, ge=1)
    """Cores for each member; a worker runs as many members at once as fit. Absent: a whole
    worker."""
    memory: Quantity | None = None
    """Memory for each member. It limits how many share a worker."""
    mpi: Mpi | None = None
    """If present, even as `{}`, the command runs as ranks under the image's `mpiexec`."""

    @model_validator(mode="after")
    def _whole_ranks(self) -> Self:
        if self.cores and self.mpi and self.cores % self.mpi.threads_per_rank:
            raise ValueError(_THREADS_HELP)
        return self


class VolumeStore(Model):
    claim_name: str = Field(min_length=1, max_length=253)
    """A PersistentVolumeClaim in the stage's namespace; ReadWriteMany if workers are on several
    nodes."""


class Store(Model):
    volume: VolumeStore
    """Keep outputs on a volume."""


class Benchmark(Model):
    fraction: float = Field(default=0.05, gt=0, le=1)
    """The share of a member's work that a benchmark does, given to it as `STRETTO_FRACTION`."""
    command: Command | None = None
    """What a benchmark runs, if not the template's command."""


class EnsembleStageSpec(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_fixed("members", "outputs", "store")))

    members: Members
    """The ensemble. It cannot change."""
    template: Template
    """What each member runs. Only its `memory` can change."""
    store: Store | None = None
    """Where outputs and logs are kept; absent: nowhere. It cannot change."""
    outputs: list[OutputPattern] = Field(default=[], max_length=256)
    """Patterns of the files that a member must write, or it has failed. These files are kept. It
    cannot change."""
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
    when_late: Literal["Continue", "Fail"] = "Continue"
    """What happens if members remain at the deadline."""
    pools: list[Annotated[str, Field(min_length=1, max_length=253)]] | None = Field(
        None, min_length=1, max_length=MAX_POOLS
    )
    """The WorkerPools to choose from, in any order. Absent: all."""
    benchmark: Benchmark | None = None
    """Allows short runs that measure pools and members. Absent: the first members do that."""
    retries: int = Field(default=2, ge=0, le=100)
    """Further attempts after a member's own failure. A lost worker costs none."""
    max_running: int | None = Field(default=None, ge=1)
    """The most attempts at once, as when licences are few."""
    suspend: bool = False
    """Stops running attempts and releases all workers. Finished members are kept, and the deadline
    does not move."""

    def deadline_time(self, created: float) -> float | None:
        if self.deadline is None:
            return None
        if re.fullmatch(units.TIME, self.deadline):
            return units.timestamp(self.deadline)
        return created + units.seconds(self.deadline)


class EnsembleStage(Resource):
    """An ensemble of simulations, to be finished by a deadline at the least cost."""

    kind: Literal["EnsembleStage"] = "EnsembleStage"
    spec: EnsembleStageSpec
    """What to run, by when, at most at what price."""
    status: EnsembleStageStatus | None = None
    """A summary of how it is going, written at most once a second."""

    @property
    def created(self) -> float:
        """Seconds since the epoch; 0 for a stage that no API server has seen."""
        stamp = self.metadata.creation_timestamp
        return units.timestamp(stamp) if stamp else 0.0
