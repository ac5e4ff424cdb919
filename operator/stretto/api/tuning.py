"""What Stretto may choose for a stage's members, and what it has found."""

import math
from typing import Annotated, Final, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from stretto.api.base import Model, Name, Time, present, rules
from stretto.api.members import Value, text
from stretto.parameters import names

MAX_COMBINATIONS: Final = 1000

_NOTHING_HELP = "must have options or cores to choose from"

Verdict = Literal["Chosen", "Sound", "Unchecked", "Slow", "Failed", "Differs"]


class Tuning(Model):
    model_config = ConfigDict(
        json_schema_extra=rules((f"{present('options', 'cores')} > 0", _NOTHING_HELP))
    )

    options: dict[str, Annotated[list[Value], Field(min_length=1, max_length=1000)]] | None = Field(
        None, min_length=1, max_length=32
    )
    """Parameters whose values change how fast a member runs, and not its result. Every
    combination is a candidate. The values can change. The names must stay."""
    cores: list[Annotated[int, Field(ge=1, le=1_000_000)]] | None = Field(
        None, min_length=1, max_length=64
    )
    """Core counts for a member, in place of `template.cores`. With `mpi` they set the ranks."""
    tolerance: float = Field(default=1e-4, ge=0)
    """By what share a number in a candidate's summary may differ from the others'."""
    compare: list[Annotated[str, Field(min_length=1, max_length=253)]] | None = Field(
        None, min_length=1, max_length=64
    )
    """The keys of the summary that must agree, if some, such as timings, need not. Absent: all."""
    reuse: Name | None = None
    """An earlier stage of this namespace, whose choice stands until runtimes drift from its."""

    @property
    def values(self) -> dict[str, list[str]]:
        """As members get them, each once, by sorted names."""
        given = sorted((self.options or {}).items())
        return {name: list(dict.fromkeys(map(text, values))) for name, values in given}

    @property
    def first(self) -> dict[str, str]:
        return {name: values[0] for name, values in self.values.items()}

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if not (self.options or self.cores):
            raise ValueError(_NOTHING_HELP)
        names.check(self.options or ())
        count = math.prod(map(len, self.values.values())) * len(set(self.cores or [0]))
        if count > MAX_COMBINATIONS:
            shown = f"{count:,}" if count < 10**18 else "more than 10¹⁸"
            raise ValueError(
                f"gives {shown} combinations, and the limit is {MAX_COMBINATIONS:,}. "
                "Leave some values out"
            )
        return self


class CandidateStatus(Model):
    options: dict[str, str] = Field(default={})
    """Its options' values."""
    cores: int
    """Its cores."""
    workers: int | None = None
    """The workers that it spans, if more than one."""
    verdict: Verdict
    """`Chosen`; `Sound`: it could be; `Unchecked`: no other has borne its summary out yet; `Slow`:
    it was stopped for that; `Failed`; or `Differs`, in its summary."""
    trials: int
    """How often it was tried on this pool."""
    relative_time: float | None = None
    """Its estimated time for a member, over the chosen one's."""
    message: str | None = None
    """Why it failed, or where it differs."""


class PoolTuning(Model):
    pool: str
    """The WorkerPool."""
    state: Literal["Searching", "Settled", "Reused"]
    """`Reused`: the choice is that of an earlier stage or cycle."""
    goal: Literal["Throughput", "Speed"]
    """What the choice is for."""
    tried: int
    """How many candidates were tried here."""
    trial_seconds: float
    """The worker time that this took."""
    candidates: list[CandidateStatus] = Field(default=[])
    """The chosen one and then the best others, as many as there is room for."""


class RememberedTuning(Model):
    key: str
    """A hash of the namespace, and of the stage's name or the workflow's step."""
    times: dict[str, float]
    """By a hash of each of the best candidates: its time for a member, in seconds."""
    last_seen: Time
    """When they were measured."""
