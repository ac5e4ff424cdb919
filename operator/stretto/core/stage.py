"""A stage's state. The modules beside this one each hold one policy that changes it."""

import hashlib
import json
import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from stretto.api.base import Condition, Metadata
from stretto.api.stage import EnsembleStage, EnsembleStageSpec
from stretto.api.status import MemberFailure
from stretto.api.urgency import URGENCIES
from stretto.core import sharing
from stretto.core.design import Design
from stretto.core.events import AttemptId, Failure
from stretto.core.instructions import Announce, Instruction
from stretto.core.journal import Decision, ForecastRecord, Journal, Record, WorkerRecord
from stretto.core.members import Members, State
from stretto.core.planning.plan import Note, Plan, Request
from stretto.core.planning.snapshot import Saved, Timing
from stretto.core.pool import Pool
from stretto.core.tally import Tally
from stretto.core.tuning.tuner import Tuner
from stretto.core.worker import Worker

_TIMINGS_KEPT = 1000


class Sampled(NamedTuple):
    """A member's seconds in each phase, as of a time. The lowest lots are kept."""

    lot: float
    fetching: float
    running: float
    storing: float
    at: float


@dataclass
class Use:
    """What a stage has had of one pool."""

    succeeded: int = 0
    cost_of_ended: float = 0.0
    timings: deque[Timing] = field(default_factory=lambda: deque(maxlen=_TIMINGS_KEPT))
    benchmarks: list[Timing] = field(default_factory=list)
    benchmarked: set[int] = field(default_factory=set)
    # Live workers; and those of them that are not yet released.
    workers: int = 0
    kept: int = 0
    # A pool that fails to deliver is left alone for a while, longer each time.
    setbacks: int = 0
    avoid_until: float = 0.0
    trouble: Note | None = None
    # The most workers that other stages left to its last plan.
    offered: int | None = None
    # Since when other stages have left no room for the workers that it wants.
    queued_since: float | None = None
    # Whether a node was left to it in vain, so that no more are until one of its pods starts.
    helped_in_vain: bool = False
    sampled: dict[int, Sampled] = field(default_factory=dict)
    highest_lot: float = 0.0


class Winner(NamedTuple):
    attempt: AttemptId
    author: str
    pool: str


class Norms(NamedTuple):
    """The seconds for a unit of work, by pool; and how many times that is out of the ordinary."""

    paces: dict[str, float]
    abnormal: float


class Straggler(NamedTuple):
    worker: Worker
    attempt: AttemptId
    since: float
    end: float
    # Whether it endangers the deadline, so that the planner is to find it a worker.
    urgent: bool


@dataclass
class Doubt:
    """The failures of a worker that has yet to finish a member."""

    pool: str
    failures: Counter[int] = field(default_factory=Counter)
    longest: float = 0.0


class Delay(NamedTuple):
    due: float
    member: int
    # The member's attempts until then.
    attempts: int
    failed_at: float


class Ending(NamedTuple):
    time: float
    succeeded: bool
    reason: str
    message: str


class Stage:
    def __init__(
        self, resource: EnsembleStage, uid: str, design: Design, pools: dict[str, Pool], now: float
    ):
        self.resource = resource
        self.uid = uid
        self.pools = pools
        self.namespace_labels: Mapping[str, str] | None = None
        self.created = resource.created
        self.opened = self.created
        """What a deadline that is a duration counts from: the creation, or the last reopening."""
        self.rerun = resource.spec.rerun or 0
        self.started = self.resumed = now
        self.deadline = resource.spec.deadline_time(self.created)
        self.program = program(resource.metadata.namespace, resource.spec)
        self.design = design

        self.members = Members(design.size, design.weights, design.chosen, design.required)
        if least := resource.spec.members.min:
            self.members.draw_lots(least, resource.spec.members.seed)
        self.skipped_said = 0
        self.last_look = (-1, -math.inf)
        """How many members had ended when a plan was last asked to add skipped ones, and when."""
        self.failures: list[MemberFailure] = []
        self.delays: list[Delay] = []  # a heap
        self.quorum_at: float | None = None
        self.summary_bytes = 0
        self.summaries: dict[int, str] | None = None
        """By member, if they are wanted and the ledger has them all."""
        self.expecting: float | None = None
        """When a member that is blocked will probably be let go."""
        self.unpublished: dict[int, Winner] = {}
        self.orphans: set[int] = set()  # unpublished, and no worker has been asked to
        self.suspects: set[int] = set()  # one of them killed a worker, so each runs alone
        self.benchmarks_started: dict[int, int] = defaultdict(int)
        self.benchmarks_failed = 0
        self.running = 0
        self.stopping: set[tuple[str, AttemptId | int]] = set()
        """Under `maxRunning`: attempts that are given up and may still run, by worker."""
        self.publish_errors: Counter[int] = Counter()

        self.saved: dict[int, Saved] = {}
        self.seen_saving = False
        self.save_seconds = 0.5
        """How long a checkpoint takes to copy: a guess, until some have been."""
        self.stragglers: dict[int, Straggler] = {}
        self.norms = Norms({}, math.inf)
        self.doubled: set[int] = set()  # members with two attempts running

        self.tuner = Tuner()
        self.trials: dict[tuple[str, AttemptId], None] = {}  # those that run, by their workers
        self.widths: dict[str, int] = {}  # by pool, the workers that the planner took for one
        self.crews: dict[str, list[str]] = {}  # and which those were
        self.unblamed: dict[int, Failure] = {}  # how a member's ranks have ended a mate

        self.crashes: Counter[int] = Counter()  # how many workers died under each member
        self.doubted: dict[str, Doubt] = {}
        self.proven: set[str] = set()  # workers that have finished a member
        self.sound_failures = 0  # on those
        self.pardons: Counter[int] = Counter()
        self.shunned: set[str] = set()  # nodes

        self.workers: dict[str, Worker] = {}
        self.workers_requested = 0
        self.bench: Stage | None = None
        """In a workflow: where it finds workers, and leaves them."""
        self.earlier: tuple[float, ...] = ()
        """In a workflow: how far members strayed from what was typical, in its earlier runs."""
        self.idle: dict[str, Worker] = {}  # those with a free slot
        self.queuing: dict[str, Worker] = {}  # those with members ahead, which are not recalled
        self.awaited: set[str] = set()  # those yet to reconnect after a restart
        self.let_go: Counter[tuple[str, str]] = Counter()  # by pool and cause, not yet announced
        self.let_go_at = now
        self.uses: dict[str, Use] = defaultdict(Use)
        self.committed = 0.0
        self.blocked: Note | None = None
        self.level = URGENCIES.index((resource.status and resource.status.urgency) or "Normal")
        """The urgency that it has chosen. A pool may allow less."""
        self.times_raised = 0
        self.level_kept_until = -math.inf

        self.plan = Plan(made=-math.inf, review_at=now)
        self.planning = False
        self.planned_at = -math.inf
        self.invited_at = -math.inf
        """When its turn at a pool last came. Those behind it wait until it has planned."""
        self.replan_at = now
        self.requests: list[Request] = []
        self.outdated = False
        """The requests keep its place in line, but are not placed before its next plan."""
        self.probes: dict[str, list[int]] = {}
        self.screening: list[int] = []
        self.forecast: ForecastRecord | None = None
        self.forecast_recorded_at = -math.inf
        self.said: set[str] = set()
        self.warned_at = -math.inf

        self.ending: Ending | None = None
        self.journal = Journal()
        self.tally = Tally()
        self.conditions: dict[str, Condition] = {
            c.type: c for c in (resource.status.conditions if resource.status else [])
        }
        self.revision = 0
        """Rises whenever the ledger needs writing."""
        self.wake_at = now
        """When the stage next needs a `Tick`; infinite if never."""
        self.swept_at = -math.inf
        self.out: list[Instruction] = []

    @property
    def spec(self) -> EnsembleStageSpec:
        return self.resource.spec

    @property
    def store_path(self) -> str:
        return store_path(self.resource.metadata, self.uid)

    @property
    def owner(self) -> str:
        """The UID of what owns its workers."""
        return self.uid

    def holders(self) -> Iterator["Stage"]:
        yield self

    def holder(self, worker: str) -> "Stage | None":
        return self if worker in self.workers else None

    @property
    def pod(self) -> EnsembleStageSpec:
        """What its workers' pods are built from."""
        return self.spec

    @property
    def tuning_name(self) -> str:
        """Under which pools remember its tuning."""
        return self.resource.metadata.name

    @property
    def runs_to_come(self) -> int:
        """Later ones, that will start from its tuning."""
        return 0

    @property
    def budget(self) -> float | None:
        """What it may plan to cost."""
        return self.spec.budget

    @property
    def spare_budget(self) -> float:
        """What is neither spent nor promised to a worker."""
        return math.inf if self.spec.budget is None else max(self.spec.budget - self.committed, 0.0)

    @property
    def asked_to_spend(self) -> bool:
        return self.spec.budget is not None or (self.deadline or -math.inf) > self.opened

    @property
    def confidence(self) -> float:
        return self.spec.confidence

    @property
    def promised(self) -> float | None:
        """The deadline that its spec names."""
        return self.deadline

    @property
    def due(self) -> float:
        """Its place in the queue for a pool."""
        return self.opened + sharing.PATIENCE if self.deadline is None else self.deadline

    @property
    def keeps_workers(self) -> bool:
        return self.active

    @property
    def wants_workers(self) -> bool:
        return bool(self.waiting or self.orphans or self.endangered)

    @property
    def endangered(self) -> list[int]:
        """The members that run, and should have a second attempt even at a price."""
        return [
            member
            for member, each in self.stragglers.items()
            if each.urgent and each.attempt in each.worker.running
        ]

    @property
    def saves(self) -> bool:
        """Whether plans may count on checkpoints."""
        declared = self.spec.checkpoint_interval is not None and self.spec.store is not None
        return declared or self.seen_saving

    @property
    def active(self) -> bool:
        return self.ending is None and not self.spec.suspend

    @property
    def done(self) -> bool:
        """It has ended and its workers are gone, so nothing about it will change again."""
        return self.ending is not None and not self.workers

    @property
    def waiting(self) -> int:
        return self.members.count(State.WAITING)

    def cost(self, now: float) -> float:
        ended = sum(use.cost_of_ended for use in self.uses.values())
        return ended + sum(worker.cost(now) for worker in self.workers.values())

    def number_worker(self) -> int:
        self.workers_requested += 1
        return self.workers_requested - 1

    def remember_worker(self, whole_life: WorkerRecord) -> None:
        """A worker is gone. Its record is enough, unless it has served others too."""

    def record(self, record: Record) -> None:
        self.journal.tail.append(record)
        self.tally.add(record)
        self.revision += 1

    def announce(self, now: float, reason: str, message: str, *, warning: bool = False) -> None:
        self.record(Decision(now, reason, message, warning))
        self.out.append(Announce(self.uid, reason, message, warning))

    def warn_once(self, now: float, note: Note) -> None:
        """Warn, unless that was done since the reason was last taken out of `said`."""
        if note.reason not in self.said:
            self.said.add(note.reason)
            self.warned_at = now
            self.announce(now, *note, warning=True)

    def wake_by(self, time: float) -> None:
        self.wake_at = min(self.wake_at, time)

    def replan_by(self, time: float) -> None:
        self.replan_at = min(self.replan_at, time)


def store_path(metadata: Metadata, uid: str) -> str:
    return f"{metadata.namespace}/{metadata.name}/{uid.replace('-', '')[:12]}"


def program(namespace: str, spec: EnsembleStageSpec) -> str:
    """Stages that run the same thing share what they learn of its runtime."""
    template = spec.template.model_dump(exclude={"memory", "disk"}, exclude_defaults=True)
    # One command takes a second or a day, depending on its input.
    inputs = [given.manifest() for given in spec.inputs]
    tuning = [spec.tuning.manifest()] if spec.tuning else []
    text = json.dumps([namespace, template, *inputs, *tuning], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
