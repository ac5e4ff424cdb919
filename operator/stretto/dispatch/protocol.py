"""What the operator and an agent say to each other. `wire` turns these into bytes.

The agent dials and says `Hello`. The operator answers `Refused` or `Welcome`. After a welcome the
agent gives its `Inventory`, and from then on orders go one way and reports the other.

Whatever was in flight when a connection broke is gone. The next inventory makes up for lost `Start`
and `Ended` messages, and every order may be given again without harm. Times are durations in
seconds, because a worker's clock may be wrong.

Agents outlive an upgrade of the operator. So within a version a message may gain fields, with
defaults that mean what was meant before, but no message is added that the other end may not know.
"""

import re
from dataclasses import dataclass, field
from typing import Final, Literal

VERSION: Final = 1
HEARTBEAT_SECONDS: Final = 1.0
SILENT_BEATS: Final = 8
"""A peer that has said nothing for this many heartbeats is taken for dead."""

Outcome = Literal["succeeded", "failed", "cancelled", "lost"]
PublishResult = Literal["published", "gone", "error"]


def _require(holds: object, message: str) -> None:
    if not holds:
        raise ValueError(message)


def _require_name(name: str) -> None:
    # These names become parts of paths in the store.
    _require(re.fullmatch(r"\w[\w.-]*", name, re.ASCII), f"{name!r} is not a plain name")


@dataclass(frozen=True, slots=True)
class AttemptId:
    member: int
    attempt: int
    benchmark: bool = False

    def __post_init__(self) -> None:
        _require(self.member >= 0 and self.attempt >= 0, "indexes start at 0")

    def __str__(self) -> str:
        return f"member {self.member} {'benchmark' if self.benchmark else 'attempt'} {self.attempt}"


@dataclass(frozen=True, slots=True)
class Mpi:
    threads_per_rank: int = 1
    args: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _require(self.threads_per_rank >= 1, "a rank needs a thread")


@dataclass(frozen=True, slots=True)
class Input:
    """Files for the working directory. What the pod mounts for it is found by its index."""

    kind: Literal["mounted", "store", "s3"]
    source: str
    """A path in the store or an s3:// URL, as a template; for what is mounted, its description."""
    to: str | None = None
    render: tuple[str, ...] = ()
    endpoint: str | None = None
    region: str | None = None
    mount: int | None = None
    """Its index among what the pod mounts, in a pod that serves several steps."""
    outputs_of: str | None = None
    """The directory of the step whose outputs it is. Only what is published there counts."""


@dataclass(frozen=True, slots=True)
class Work:
    """What every attempt on a worker has in common."""

    command: tuple[str, ...]
    store_path: str
    """The stage's directory in the store. A worker that has no store ignores it."""
    env: dict[str, str] = field(default_factory=dict)
    cores: int = 1
    """For each member."""
    slots: int = 1
    mpi: Mpi | None = None
    outputs: tuple[str, ...] = ()
    seed: int = 0
    benchmark_fraction: float = 0.05
    benchmark_command: tuple[str, ...] | None = None
    store_patience: float = 60.0
    """How long a failing store is tried again before that is reported."""
    setup: tuple[tuple[str, ...], ...] = ()
    finish: tuple[tuple[str, ...], ...] = ()
    inputs: tuple[Input, ...] = ()
    image: str = ""
    pool: str = ""
    worker_resources: dict[str, int] = field(default_factory=dict)
    member_resources: dict[str, int] = field(default_factory=dict)
    """Of the worker's resources that are not named here, each slot gets an even share."""
    cycle: int = 0

    def __post_init__(self) -> None:
        _require(self.command, "the command is empty")
        _require(self.cores >= 1 and self.slots >= 1, "cores and slots start at 1")
        for part in self.store_path.split("/") if self.store_path else ():
            _require_name(part)


@dataclass(frozen=True, slots=True)
class Heartbeat:
    unsure: bool = False
    """The operator cannot renew its Lease, so another may lead at the same address by now."""


@dataclass(frozen=True, slots=True)
class Hello:
    """The same in every version, so that any two versions can tell that they differ."""

    version: int
    token: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Welcome:
    work: Work
    worker: str

    def __post_init__(self) -> None:
        _require_name(self.worker)


@dataclass(frozen=True, slots=True)
class Refused:
    """With `retry` the agent keeps working and dials again. Without, it exits."""

    reason: str
    retry: bool = False


@dataclass(frozen=True, slots=True)
class Fetch:
    """In place of a welcome, to a pod that is there to read a table: send this file of the store.

    It is answered by `Piece`s, or by `Unreadable`.
    """

    path: str
    limit: int


@dataclass(frozen=True, slots=True)
class Piece:
    data: str
    """In base64."""
    last: bool = False


@dataclass(frozen=True, slots=True)
class Unreadable:
    message: str
    final: bool = False
    """Whether the file is at fault, and not the store."""


@dataclass(frozen=True, slots=True)
class Terms:
    """What of a stage may be edited while its workers run. Memory and disk are in bytes."""

    timeout: float | None = None
    memory: int | None = None
    disk: int | None = None
    keep: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Door:
    """Where a worker listens for a lead, and the secret that a lead must have."""

    port: int = 0
    key: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        _require(0 <= self.port < 2**16 and len(self.key) <= 256, "that is no port and key")


@dataclass(frozen=True, slots=True)
class Mate:
    name: str
    address: str
    door: Door


@dataclass(frozen=True, slots=True)
class Start:
    """Run this as soon as a slot is free. Ignored if the agent has it already, or is leaving."""

    attempt: AttemptId
    parameters: dict[str, str] = field(default_factory=dict)
    terms: Terms = Terms()
    checkpoint_interval: float = 300.0
    options: dict[str, str] = field(default_factory=dict)
    """Those of a tuning candidate. To the member they are parameters like any other."""
    cores: int | None = None
    """Those of a tuning candidate, in place of the work's."""
    fraction: float | None = None
    """For a trial, in place of the work's `benchmark_fraction`."""
    mates: tuple[Mate, ...] = ()
    """The other workers for its ranks."""
    address: str = ""
    """At which they reach this one."""
    issued: float = 0.0
    """By the operator's clock. It only tells a mate which of two leads is the newer."""
    ahead: bool = False
    """No slot is free yet. If it has not begun by the next inventory, or when the agent leaves, it
    is dropped without a word."""

    def __post_init__(self) -> None:
        _require(self.checkpoint_interval > 0, "an interval must be positive")
        _require(self.cores is None or self.cores >= 1, "cores start at 1")
        _require(self.fraction is None or 0 < self.fraction <= 1, "a fraction runs from 0 to 1")


@dataclass(frozen=True, slots=True)
class Cancel:
    """Answered by the attempt's one `Ended`, which may say that it had finished first."""

    attempt: AttemptId
    within: float | None = None
    """The time that there is to stop the member and save its checkpoint."""
    overtaken: bool = False
    """Another attempt has won, so nothing of this one is worth a moment."""
    recall: bool = False
    """Only if it was sent ahead and has not begun. Then the answer is `Progress.returned`."""


@dataclass(frozen=True, slots=True)
class Grant:
    """The worker may live this long from now; None is without limit. It replaces the last grant."""

    seconds: float | None


@dataclass(frozen=True, slots=True)
class Winner:
    member: int
    attempt: int
    worker: str
    """The worker that staged the outputs, which need not be the one that publishes them."""

    def __post_init__(self) -> None:
        _require(self.member >= 0 and self.attempt >= 0, "indexes start at 0")
        _require_name(self.worker)


@dataclass(frozen=True, slots=True)
class Publish:
    """Each winner is answered by a `Published`, and needs no `Acknowledge`."""

    winners: tuple[Winner, ...]
    together: bool = False
    """One answer may stand for many, by `Published.also`."""


@dataclass(frozen=True, slots=True)
class Acknowledge:
    """The ledger has these and they will not be published: forget them, and drop their outputs."""

    attempts: tuple[AttemptId, ...]


@dataclass(frozen=True, slots=True)
class Release:
    """Kill what runs, finish the publishing already ordered, and exit."""


@dataclass(frozen=True, slots=True)
class Assign:
    """Turn to another step of the workflow, and answer with `Assigned`. A welcome can say so too.

    The worker is idle, and nothing that it holds of the last step is needed any more.
    """

    work: Work


@dataclass(frozen=True, slots=True)
class Assigned:
    store_path: str


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str
    exit_code: int | None = None
    message: str = ""


@dataclass(frozen=True, slots=True)
class Ended:
    """The attempt's slot is free. If it succeeded, its outputs are staged, durably."""

    attempt: AttemptId
    outcome: Outcome
    seconds: float
    """How long it held its slot: staging included, unless the next attempt ran meanwhile."""
    failure: Failure | None = None
    summary: str | None = None
    """The text of a JSON object."""
    summary_error: str | None = None
    """Why the summary that the member wrote was dropped. This does not fail the attempt."""
    ago: float = 0.0
    cpu_seconds: float | None = None
    peak_memory: int | None = None
    """In bytes, over all its processes together."""
    resumed: bool = False
    saved: float | None = None
    """As `Save.at`."""
    fetching: float | None = None
    storing: float | None = None
    """Of its seconds, those before its first command and those after its last."""

    def __post_init__(self) -> None:
        durations = self.seconds, self.ago, self.saved, self.fetching, self.storing
        _require(all((each or 0) >= 0 for each in durations), "a duration cannot be negative")
        _require(self.failure or self.outcome != "failed", "a failed attempt needs a reason")


@dataclass(frozen=True, slots=True)
class Running:
    attempt: AttemptId
    elapsed: float

    def __post_init__(self) -> None:
        _require(self.elapsed >= 0, "a duration cannot be negative")


@dataclass(frozen=True, slots=True)
class Inventory:
    """What the agent is running, and what has ended without being acknowledged.

    It follows the welcome so that it is fresh however long authentication took, and so that a
    stranger cannot make the operator read much. A long one travels in parts, all but the last with
    `more`; the server joins them.
    """

    running: tuple[Running, ...] = ()
    ended: tuple[Ended, ...] = ()
    more: bool = False
    store_path: str | None = None
    """Of the work that it is about, which the worker may have been taken off since its welcome."""
    leaving: bool = False
    door: Door | None = None
    queues: bool = False
    """It knows `Start.ahead` and `Cancel.recall`, and has no more slots than its welcome says."""


@dataclass(frozen=True, slots=True)
class Reading:
    attempt: AttemptId
    progress: float

    def __post_init__(self) -> None:
        _require(0 <= self.progress <= 1, "progress runs from 0 to 1")


@dataclass(frozen=True, slots=True)
class Save:
    """The attempt's newest checkpoint in the store, if it has one."""

    attempt: AttemptId
    at: float | None = None
    """How long the attempt had run when it wrote that."""
    took: float = 0.0
    trouble: str | None = None
    """Why a newer one cannot be saved."""

    def __post_init__(self) -> None:
        _require(min(self.at or 0, self.took) >= 0, "a duration cannot be negative")


@dataclass(frozen=True, slots=True)
class Progress:
    """What has changed, about once a second."""

    readings: tuple[Reading, ...]
    saves: tuple[Save, ...] = ()
    leaving: tuple[AttemptId, ...] | None = None
    """The worker is on its way out with these attempts, and will start no others."""
    store_trouble: str | None = None
    """Why an attempt is waiting for the store."""
    returned: tuple[AttemptId, ...] = ()


@dataclass(frozen=True, slots=True)
class Published:
    """`gone`: the winner's outputs are not in the store. `error`: the store failed."""

    member: int
    result: PublishResult = "published"
    message: str = ""
    # An order that was repeated may be answered when the member has another winner.
    attempt: int | None = field(default=None, compare=False)
    also: tuple[AttemptId, ...] = ()
    """Others with the same result."""


Order = Start | Cancel | Grant | Publish | Acknowledge | Release | Assign
Report = Ended | Progress | Published | Assigned
Message = (
    Heartbeat | Hello | Welcome | Refused | Inventory | Order | Report | Fetch | Piece | Unreadable
)
