"""What can happen. Times are the driver's clock, in seconds; a stage is named by its UID."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from stretto.api.ledger import LedgerSpec
from stretto.api.pool import WorkerPool
from stretto.api.signals import SignalName
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.core.design import Design
from stretto.core.planning.plan import Note, Plan
from stretto.parameters.table import Table

Outcome = Literal["succeeded", "failed", "cancelled", "lost"]


class Choice(NamedTuple):
    """A candidate of `tuning`: the options by their sorted names, and a member's cores."""

    options: tuple[tuple[str, str], ...]
    cores: int

    def __str__(self) -> str:
        cores = f"{self.cores} core{'s' * (self.cores > 1)}"
        return ", ".join([*(f"{name}={value[:40]}" for name, value in self.options), cores])


class AttemptId(NamedTuple):
    member: int
    attempt: int
    benchmark: bool = False


class Failure(NamedTuple):
    reason: str
    exit_code: int | None = None
    message: str = ""


class Findings(NamedTuple):
    """What a worker tells of an attempt for people to read. No decision rests on it."""

    cpu_seconds: float | None = None
    peak_memory: int | None = None
    # The text of a JSON object; or why what the member wrote is none.
    summary: str | None = None
    summary_error: str | None = None


class PriorityClass(NamedTuple):
    value: int = 0
    preempts: bool = False
    # Why it cannot be used.
    trouble: str | None = None


@dataclass(frozen=True, slots=True)
class Event:
    time: float


@dataclass(frozen=True, slots=True)
class PoolSeen(Event):
    """A pool exists, and is newer than when last seen.

    An operator that needs no entry in the status is its author, and learns from the first only.
    """

    pool: WorkerPool


@dataclass(frozen=True, slots=True)
class PoolRemoved(Event):
    name: str


@dataclass(frozen=True, slots=True)
class OperatorStarted(Event):
    """It comes after the first list of pools, and before any stage. No namespaces means all."""

    name: str
    namespaces: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class OperatorLoaded(Event):
    """The stages that were there at the start have been added, as far as they can be."""


@dataclass(frozen=True, slots=True)
class OperatorStopped(Event):
    """It will ask for no more workers."""


@dataclass(frozen=True, slots=True)
class StatusRefused(Event):
    """The pool had changed before the write of its status came, and has been seen again since."""

    pool: str


@dataclass(frozen=True, slots=True)
class PodsSeen(Event):
    """The UIDs of the worker pods on the pool that have not ended. It comes often, as a tick."""

    pool: str
    pods: frozenset[str]


@dataclass(frozen=True, slots=True)
class PriorityClassSeen(Event):
    """Of one that a pool names. Until this comes, it is taken to exist."""

    name: str
    found: PriorityClass


@dataclass(frozen=True, slots=True)
class PlaceholdersSeen(Event):
    """The pool's placeholder pods, and whether each runs. It comes every second, as a tick."""

    pool: str
    pods: Mapping[str, bool]
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class SignalEvent(Event):
    """One comes for each signal at every poll, answered or not, so the core needs no timer.

    It is ignored if the pool's query is no longer this one.
    """

    pool: str
    signal: SignalName
    query: str


@dataclass(frozen=True, slots=True)
class SignalRead(SignalEvent):
    """The query gave one number, which may be NaN, infinite or negative.

    `age` is how old the samples behind it are, as far as that is known. The first reading of a
    query comes with its `history`: times and values, oldest first.
    """

    value: float
    age: float = 0.0
    history: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True, slots=True)
class SignalFailed(SignalEvent):
    """Prometheus did not answer, refused the query, or gave no series or several."""

    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class StageEvent(Event):
    """Something about one stage or workflow. It is ignored if that, or the worker, is unknown."""

    stage: str


@dataclass(frozen=True, slots=True)
class StageAdded(StageEvent):
    """Take a stage up, in place of any earlier reading. `ledger` is its Ledger objects, by name.

    A stage with a table needs its `design`, unless the ledger has the table.
    """

    resource: EnsembleStage
    ledger: Mapping[str, LedgerSpec] = field(default_factory=dict)
    design: Design | None = None
    namespace_labels: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True)
class StageEdited(StageEvent):
    resource: EnsembleStage


@dataclass(frozen=True, slots=True)
class WorkflowAdded(StageEvent):
    """Like `StageAdded`. The ledger has its steps' objects too. `designs` are by a step's path."""

    resource: EnsembleWorkflow
    ledger: Mapping[str, LedgerSpec] = field(default_factory=dict)
    designs: Mapping[str, Design] = field(default_factory=dict)
    namespace_labels: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True)
class WorkflowEdited(StageEvent):
    resource: EnsembleWorkflow


@dataclass(frozen=True, slots=True)
class TableRead(StageEvent):
    """A step's table, or why it cannot be had. Unless that is `final`, another answer follows."""

    step: str
    table: Table | Note
    final: bool = True


@dataclass(frozen=True, slots=True)
class StepShown(StageEvent):
    """The run with this UID is done, and its own ledger and EnsembleStage say so."""

    step: str


@dataclass(frozen=True, slots=True)
class NamespaceSeen(StageEvent):
    """The labels of the stage's namespace; None if they cannot be read."""

    labels: Mapping[str, str] | None


@dataclass(frozen=True, slots=True)
class StageRemoved(StageEvent):
    pass


@dataclass(frozen=True, slots=True)
class Tick(StageEvent):
    """The time that `Stage.wake_at` asked for has come. More ticks do no harm."""


@dataclass(frozen=True, slots=True)
class PlanMade(StageEvent):
    plan: Plan


@dataclass(frozen=True, slots=True)
class WorkerEvent(StageEvent):
    worker: str


@dataclass(frozen=True, slots=True)
class WorkerCreated(WorkerEvent):
    """Only the pod with this UID is the worker, also after a restart. Repeats do no harm.

    Its bill starts at `since`, when the pod was created; if that is not known, at its request.
    """

    pod: str
    since: float | None = None
    # Whether a queue has yet to admit it. Its bill then starts with `WorkerAdmitted`.
    gated: bool = False


@dataclass(frozen=True, slots=True)
class WorkerAdmitted(WorkerEvent):
    pass


@dataclass(frozen=True, slots=True)
class WorkerPlaced(WorkerEvent):
    """The worker's pod has had a node since `since`. Repeats do no harm."""

    since: float
    node: str | None = None


@dataclass(frozen=True, slots=True)
class WorkerBlocked(WorkerEvent):
    """The pod exists but cannot start, as when its image or claim is missing. Repeats do no harm.

    The block is lifted when any worker of the stage connects.
    """

    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class WorkerRefused(WorkerEvent):
    """The API server would not create the pod, so the worker never existed."""

    message: str


@dataclass(frozen=True, slots=True)
class WorkerConnected(WorkerEvent):
    """The agent has proved itself, for the first time or again.

    It says what it is running, with the seconds elapsed, and what has ended unacknowledged.
    """

    running: tuple[tuple[AttemptId, float], ...] = ()
    ended: tuple["AttemptEnded", ...] = ()
    leaving: bool = False
    # Whether it takes members ahead. Any that it had, it has dropped.
    queues: bool = False


@dataclass(frozen=True, slots=True)
class AttemptsReturned(WorkerEvent):
    """They were recalled before they began."""

    attempts: tuple[AttemptId, ...]


@dataclass(frozen=True, slots=True)
class WorkerLeaving(WorkerEvent):
    """The agent has had notice. It is stopping these attempts, and will start no others."""

    running: tuple[AttemptId, ...]


@dataclass(frozen=True, slots=True)
class WorkerAssigned(WorkerEvent):
    """The agent has turned to the step that has the worker now."""


@dataclass(frozen=True, slots=True)
class WorkerDisconnected(WorkerEvent):
    pass


@dataclass(frozen=True, slots=True)
class WorkerDeleted(WorkerEvent):
    """The API server has been told to delete the pod, which is still there. Repeats do no harm."""


@dataclass(frozen=True, slots=True)
class WorkerEnded(WorkerEvent):
    """The worker's pod is gone or has finished, whether or not it was released.

    `at` is when; None if nobody saw it. `failure` is set if the members were to blame, and
    `crashed` if the agent died with nothing from outside to explain it. `ran_until` is a time at
    which it surely still ran, whereas `at` may be later than its end.
    """

    at: float | None
    message: str = ""
    failure: Failure | None = None
    crashed: bool = False
    ran_until: float | None = None


@dataclass(frozen=True, slots=True)
class AttemptProgressed(WorkerEvent):
    attempt: AttemptId
    progress: float


@dataclass(frozen=True, slots=True)
class AttemptSaved(WorkerEvent):
    """What it had done `at` seconds after its start is in the store; copying that `took` so long.

    `trouble` is why nothing newer can be saved.
    """

    attempt: AttemptId
    at: float | None
    took: float = 0.0
    trouble: str | None = None


@dataclass(frozen=True, slots=True)
class StoreAwaited(WorkerEvent):
    """An attempt keeps its slot while it tries a failing store again."""

    cause: str


@dataclass(frozen=True, slots=True)
class AttemptEnded(WorkerEvent):
    """An attempt ended `ago` seconds before `time`, after running for `seconds`."""

    attempt: AttemptId
    outcome: Outcome
    seconds: float
    failure: Failure | None = None
    ago: float = 0.0
    findings: Findings = Findings()  # noqa: RUF009
    # Whether it began from a checkpoint; and, as `AttemptSaved.at`, its own last one.
    resumed: bool = False
    saved: float | None = None
    # Of its seconds, those for fetching its inputs, and for storing its outputs.
    staging: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class PublishEnded(WorkerEvent):
    """`gone`: the winning attempt's outputs are not in the store. `error`: the store failed."""

    member: int
    result: Literal["published", "gone", "error"] = "published"
    message: str = ""
    # The winner's number. An agent of an earlier release does not give it.
    attempt: int | None = None
    # Other winners, with the same result.
    also: tuple[AttemptId, ...] = ()
