"""An EnsembleStage's status."""

from typing import Literal

from pydantic import Field

from stretto.api.base import Condition, Model, Time
from stretto.api.tuning import PoolTuning
from stretto.api.urgency import Urgency

Phase = Literal["Pending", "Benchmarking", "Running", "Suspended", "Succeeded", "Failed"]


class MemberCounts(Model):
    total: int
    """All members, or those that `only` names."""
    waiting: int
    """Members that have yet to run, or to run again."""
    running: int
    """Members that are running, or whose outputs are being published."""
    succeeded: int
    """Members whose outputs are published."""
    failed: int
    """Members that have used up their retries."""
    skipped: int | None = None
    """Under `members.min`: those for which there is no time or money, as things stand."""


class MemberFailure(Model):
    member: int
    """The member's index."""
    reason: str
    """`ExitCode`, `MissingOutput`, `CannotStart`, `BadInput`, `OutOfMemory`, `OutOfDisk`,
    `Timeout`, `StoreError` or `WorkerCrashed`."""
    exit_code: int | None = None
    """The command's exit code."""
    message: str = ""
    """What went wrong, with the end of the member's standard error."""


class Forecast(Model):
    finish_time: Time
    """The median of the time at which the last member ends."""
    finish_time_bound: Time
    """The time by which it ends with probability `confidence`."""
    deadline_probability: float | None = None
    """The probability of meeting the deadline."""
    cost: float
    """The expected cost of the whole stage."""


class PoolUse(Model):
    name: str
    """The WorkerPool."""
    workers: int
    """The stage's workers there now, ready or not."""
    succeeded: int
    """Members that succeeded there."""
    cost: float
    """The cost there so far."""


class EnsembleStageStatus(Model):
    observed_generation: int | None = None
    """The generation of the spec that this status reflects."""
    rerun: int | None = None
    """The highest `spec.rerun` that has been acted on."""
    phase: Phase | None = None
    """The stage's state in one word."""
    urgency: Urgency | None = None
    """The level that it uses, if its spec allows more than `Normal`."""
    members: MemberCounts | None = None
    """Members by state."""
    workers: int = 0
    """Workers now, over all pools."""
    failures: list[MemberFailure] = Field(default=[])
    """The first few members that failed."""
    store_path: str | None = None
    """The stage's directory in the store. It is new for each stage, even under an old name."""
    start_time: Time | None = None
    """When the operator took the stage up."""
    completion_time: Time | None = None
    """When the stage succeeded or failed."""
    deadline: Time | None = None
    """The deadline, as a time."""
    forecast: Forecast | None = None
    """How the stage is expected to end, from the first estimate on."""
    cost: float = 0
    """The cost so far."""
    pools: list[PoolUse] = Field(default=[])
    """What each pool has done and cost."""
    tuning: list[PoolTuning] | None = None
    """What was tried on each pool, how it did, and what was chosen."""
    conditions: list[Condition] = Field(
        default=[],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """`Complete`, `Failed`, `DeadlineAtRisk`, `DeadlineMet`, `BudgetExhausted`, `Reconciling`,
    `Stalled` and `UrgencyGranted`."""
