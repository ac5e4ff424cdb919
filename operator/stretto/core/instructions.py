"""What the core asks its driver to do."""

from dataclasses import dataclass, field

from stretto.api.members import TableSource
from stretto.core.events import AttemptId, Choice
from stretto.core.planning.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Instruction:
    stage: str


@dataclass(frozen=True, slots=True)
class MakePlan(Instruction):
    """Call `planner.plan(snapshot)`, on any thread, and answer with `PlanMade`."""

    snapshot: Snapshot


@dataclass(frozen=True, slots=True)
class Announce(Instruction):
    """Tell the user of a decision."""

    reason: str
    message: str
    warning: bool = False


@dataclass(frozen=True, slots=True)
class ReadTable(Instruction):
    """For the step with this path. Answer with `TableRead`."""

    step: str
    source: TableSource


@dataclass(frozen=True, slots=True)
class StartAttempt(Instruction):
    worker: str
    attempt: AttemptId
    checkpoint_interval: float = field(default=600.0, compare=False)
    choice: Choice | None = None
    fraction: float | None = None
    """For a trial: the share of the member that it runs."""
    mates: tuple[str, ...] = ()
    """The other workers on which its ranks run. They are connected, and run nothing else."""
    ahead: bool = False
    """It is to wait for a slot, behind those that were sent ahead before it."""


@dataclass(frozen=True, slots=True)
class RecallAttempt(Instruction):
    """If this one, which was sent ahead, has not begun, answer with `AttemptsReturned`."""

    worker: str
    attempt: AttemptId


@dataclass(frozen=True, slots=True)
class CancelAttempt(Instruction):
    """There are `within` seconds to save its checkpoint, unless another attempt has won."""

    worker: str
    attempt: AttemptId
    within: float | None = None
    overtaken: bool = False


@dataclass(frozen=True, slots=True)
class Recorded(Instruction):
    """Must wait until the ledger holds the state in which it was given. Their order is kept."""


@dataclass(frozen=True, slots=True)
class RequestWorker(Recorded):
    """Create a worker, which must exit if it has no grant `first_grant` seconds after it starts."""

    worker: str
    pool: str
    first_grant: float | None


@dataclass(frozen=True, slots=True)
class Assign(Recorded):
    """Tell the worker of the step that has it now, and answer with `WorkerAssigned`."""

    worker: str


@dataclass(frozen=True, slots=True)
class GrantTime(Recorded):
    """The worker may live until this time; None is for as long as it likes."""

    worker: str
    until: float | None


@dataclass(frozen=True, slots=True)
class Publish(Recorded):
    """Have `worker` publish the outputs that `author` staged, and answer with `PublishEnded`."""

    worker: str
    attempt: AttemptId
    author: str
    can_wait: bool = field(default=False, compare=False)
    """Nothing is held up by it, so it may share a later write of the ledger."""


@dataclass(frozen=True, slots=True)
class Acknowledge(Recorded):
    """The worker may forget this attempt, which will not be published."""

    worker: str
    attempt: AttemptId


@dataclass(frozen=True, slots=True)
class ReleaseWorker(Recorded):
    """End the worker, ready or not, and answer with `WorkerEnded` once it is gone."""

    worker: str
