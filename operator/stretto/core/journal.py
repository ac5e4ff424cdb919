"""What has happened to a stage. The ledger stores these records; reports are drawn from them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from stretto.core.events import Choice, Failure, Outcome


class AttemptRecord(NamedTuple):
    member: int
    attempt: int
    benchmark: bool
    worker: str
    pool: str
    start: float
    end: float
    outcome: Outcome
    failure: Failure | None = None
    # Whether the failure was the member's last.
    final: bool = False
    cpu_seconds: float | None = None
    peak_memory: int | None = None
    summary: str | None = None
    summary_error: str | None = None
    # The ledger had no room for the summary, so only the store has it.
    summary_dropped: bool = False
    # The pool's mean speed meanwhile, if a signal told of it.
    speed: float | None = None
    # The seconds of work that it took over in a checkpoint: None if it had none, 0 if not known.
    credit: float | None = None
    # The seconds of work in its own last checkpoint, with the credit.
    saved: float | None = None
    # It was stopped because another attempt had won.
    overtaken: bool = False
    # Its worker was out of touch, so it may have ended long before `end`.
    unseen: bool = False
    choice: Choice | None = None
    # For a trial of that choice: its share of the member. One that was too slow is `overtaken`.
    fraction: float | None = None
    # The other workers that its ranks were on, and how many slots it took of each.
    mates: tuple[str, ...] = ()
    slots: float = 1


class Revocation(NamedTuple):
    """A member's winning attempt could not be published after all."""

    member: int
    pool: str
    failure: Failure | None = None
    # Whether the failure was the member's last.
    final: bool = False


class Pardon(NamedTuple):
    """These members' failures on this worker were the worker's. With none, its trials' were."""

    worker: str
    members: list[int]


class Rerun(NamedTuple):
    """The members that had not succeeded got their retries back."""

    time: float


class LeftOut(NamedTuple):
    """Members that an earlier step of the workflow has lost."""

    members: list[int]


class StepRecord(NamedTuple):
    """A run of a workflow's step."""

    step: str
    cycles: list[int]
    stage: str
    store_path: str
    start: float
    end: float | None
    # The deadline that it last had.
    share: float | None
    total: int
    succeeded: int
    failed: int
    cost: float


class WorkerRecord(NamedTuple):
    name: str
    pool: str
    slots: int
    requested: float
    ready: float | None
    ended: float | None
    cost: float
    lost: bool = False


class Decision(NamedTuple):
    time: float
    reason: str
    message: str
    warning: bool = False


class ForecastRecord(NamedTuple):
    time: float
    finish: float
    bound: float
    probability: float | None
    cost: float
    spent: float


Record = (
    AttemptRecord
    | Revocation
    | Pardon
    | Rerun
    | LeftOut
    | StepRecord
    | WorkerRecord
    | Decision
    | ForecastRecord
)


@dataclass
class Journal:
    """Records in order: the digests of those sealed into chunks, then the rest."""

    chunks: list[str] = field(default_factory=list)
    tail: list[Record] = field(default_factory=list)
    table: list[str] = field(default_factory=list)
    """The digests of the chunks that hold the stage's table, once those are written."""


@dataclass(frozen=True)
class Trace:
    """A stage's story so far. Workers stand in the order of their request."""

    created: float
    deadline: float | None
    finished: float | None
    workers: list[WorkerRecord]
    attempts: list[AttemptRecord]
    decisions: list[Decision]
    forecasts: list[ForecastRecord]
    steps: list[StepRecord] = field(default_factory=list)
    """Of a workflow, in the order of their start."""

    @property
    def cost(self) -> float:
        return sum(worker.cost for worker in self.workers)
