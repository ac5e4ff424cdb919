"""Those who hold a workflow's workers: the runs of its steps, and benches in between."""

import hashlib
import math
from collections.abc import Mapping
from typing import Final, NamedTuple, Protocol

from stretto.api.members import Members
from stretto.api.stage import EnsembleStage, EnsembleStageSpec
from stretto.api.workflow import EnsembleWorkflow
from stretto.core.design import Design
from stretto.core.instructions import Instruction
from stretto.core.journal import Decision, Record, WorkerRecord
from stretto.core.members import State
from stretto.core.planning.plan import Note
from stretto.core.pool import Pool
from stretto.core.stage import Stage, program
from stretto.core.tally import Tally
from stretto.core.workflow.nodes import Node

# In a long loop these would drown the rest. Each step's own ledger has them.
_ROUTINE: Final = {
    "FreeWorkersAdded",
    "WorkersReleased",
    "MembersSucceeded",
    "Suspended",
    "Resumed",
}
# A step's share is no promise, so only the workflow warns of these.
_WORKFLOWS_TO_SAY: Final = {"DeadlineAtRisk", "BudgetExhausted", "BudgetTooSmall"}
_RELAXED: Final = 0.5
# What a loop with no count is expected to have left.
_CYCLES: Final = 3


class Parent(Protocol):
    """The workflow, as far as a holder needs it."""

    uid: str
    resource: EnsembleWorkflow
    pools: dict[str, Pool]
    namespace_labels: Mapping[str, str] | None
    resumed: float
    tally: Tally
    out: list[Instruction]

    @property
    def store_path(self) -> str: ...
    @property
    def spare_budget(self) -> float: ...
    @property
    def asked_to_spend(self) -> bool: ...
    def number_worker(self) -> int: ...
    def record(self, record: Record) -> None: ...
    def announce_of(
        self, node: Node, now: float, reason: str, message: str, *, warning: bool = False
    ) -> None: ...


class Run(NamedTuple):
    """Which run of a step it is, and where its inputs turned out to be."""

    number: int
    cycles: tuple[int, ...]
    # For each input from a step, in order: that step's directory, or None if it has not run.
    sources: tuple[str | None, ...] = ()
    singles: tuple[bool, ...] = ()
    table: str | None = None
    ensemble: str = ""


class Demand(NamedTuple):
    """The workers that the next run of a step is expected to want."""

    node: Node
    start: float
    # Whether `start` rests on measurements.
    sure: bool
    workers: Mapping[str, float]
    # The priced pool on which it may be prepared for.
    rented: str | None
    # Whether the workflow has no time for start-ups, so that waiting is worth more than it saves.
    pressing: bool = False


def run_uid(workflow: str, number: int) -> str:
    return f"{workflow}-{number}"


def run_path(store_path: str, node: Node, cycles: tuple[int, ...]) -> str:
    return "/".join([store_path, *_parts(node, cycles)])


def run_name(parent: Parent, node: Node, cycles: tuple[int, ...]) -> str:
    """Of its EnsembleStage. The hash tells it from others of that name, and keeps it short."""
    parts = _parts(node, cycles)
    digest = hashlib.sha256("/".join([parent.uid, *parts]).encode()).hexdigest()[:6]
    readable = "-".join([parent.resource.metadata.name[:100], *parts]).replace(".", "-")
    return f"{readable.lower().replace('_', '-')[:246]}-{digest}"


def label(node: Node, cycles: tuple[int, ...]) -> str:
    return node.path + (f" (cycle {'.'.join(map(str, cycles))})" if cycles else "")


def _parts(node: Node, cycles: tuple[int, ...]) -> list[str]:
    indexes = iter(cycles)
    named = reversed(node.chain()[:-1])
    return [p for n in named for p in ([n.name, str(next(indexes))] if n.repeat else [n.name])]


class Holder(Stage):
    """Its workers are the workflow's: they are numbered by it, and paid from its budget."""

    def __init__(
        self, parent: Parent, node: Node, resource: EnsembleStage, design: Design, now: float
    ) -> None:
        super().__init__(resource, resource.metadata.uid, design, parent.pools, now)
        self.parent, self.node = parent, node
        self.namespace_labels, self.resumed = parent.namespace_labels, parent.resumed
        # One list for all, so that the orders to a worker keep their order as it changes hands.
        self.out = parent.out
        self.created = self.opened = now
        self.deadline = self.spec.deadline_time(now)
        self.program = program(resource.metadata.namespace, node.spec)

    @property
    def owner(self) -> str:
        return self.parent.uid

    @property
    def pod(self) -> EnsembleStageSpec:
        own = [given for given in self.spec.inputs if not given.mounts]
        return self.spec.model_copy(update={"inputs": [*self.node.mounted, *own]})

    @property
    def spare_budget(self) -> float:
        return min(super().spare_budget, self.parent.spare_budget)

    @property
    def asked_to_spend(self) -> bool:
        own = self.spec.budget is not None or self.node.spec.deadline is not None
        return own or self.parent.asked_to_spend

    def number_worker(self) -> int:
        self.workers_requested += 1
        return self.parent.number_worker()

    def remember_worker(self, whole_life: WorkerRecord) -> None:
        self.parent.record(whole_life)


class Step(Holder):
    """One run of a step: a stage like any other, but for where its terms and workers come from."""

    def __init__(
        self, parent: Parent, node: Node, run: Run, stage: EnsembleStage, design: Design, now: float
    ) -> None:
        super().__init__(parent, node, stage, design, now)
        self.run = run
        self.label = label(node, run.cycles)
        known = ((name, pool.runtimes.get(self.program)) for name, pool in self.pools.items())
        self.history = {name: seen for name, seen in known if seen}
        """What the pools remembered of its program when it began."""
        self.summaries = {} if node.watched else None
        self.allotment = math.inf
        """What it may plan to cost. Only the workflow's budget is a hard cap."""
        self.starved = False
        self.relaxed = False
        """Whether later steps could make up for its being late."""
        self.basis: tuple[float, float] | None = None
        """A time, and the members that it had left then: its share of time is counted from that."""
        self.planned: float | None = None
        """How long it was to take, when it began."""
        self.shown = False

    @property
    def store_path(self) -> str:
        return run_path(self.parent.store_path, self.node, self.run.cycles)

    @property
    def tuning_name(self) -> str:
        return f"{self.parent.uid}/{self.node.path}"

    @property
    def runs_to_come(self) -> int:
        repeats = [node.repeat for node in self.node.loops() if node.repeat]
        pairs = zip(repeats, self.run.cycles, strict=True)
        return math.prod(r.times - cycle if r.times else _CYCLES for r, cycle in pairs) - 1

    @property
    def budget(self) -> float | None:
        least = min(self.allotment, math.inf if self.spec.budget is None else self.spec.budget)
        return None if least == math.inf else least

    @property
    def confidence(self) -> float:
        return _RELAXED if self.relaxed else self.spec.confidence

    @property
    def promised(self) -> float | None:
        return self.spec.deadline_time(self.opened)

    @property
    def settled(self) -> bool:
        """It has ended and will publish nothing more, though some workers may still be leaving."""
        return self.ending is not None and not (self.unpublished and self.workers)

    def record(self, record: Record) -> None:
        super().record(record)
        self.parent.tally.add_of_step(record)

    def announce(self, now: float, reason: str, message: str, *, warning: bool = False) -> None:
        self.record(Decision(now, reason, message, warning))
        # Its failure is announced as the workflow's.
        failure = warning and self.ending is not None and reason == self.ending.reason
        if reason not in _ROUTINE and not failure:
            message = f"{self.label}: {message}"
            self.parent.announce_of(self.node, now, reason, message, warning=warning)

    def warn_once(self, now: float, note: Note) -> None:
        if note.reason not in _WORKFLOWS_TO_SAY:
            super().warn_once(now, note)


class Bench(Holder):
    """Where workers with one kind of pod wait for a step: a stage that never runs a member."""

    def __init__(self, parent: Parent, node: Node, resource: EnsembleStage, now: float) -> None:
        super().__init__(parent, node, resource, Design(Members(count=1)), now)
        self.members.set(0, State.BLOCKED)
        self.demands: list[Demand] = []
        self.prepared: dict[tuple[Node, str], int] = {}
        """How many runs had begun when a pool was last asked ahead for a step: once for each."""

    @property
    def store_path(self) -> str:
        return self.parent.store_path

    @property
    def active(self) -> bool:
        return False

    @property
    def keeps_workers(self) -> bool:
        return True

    @property
    def due(self) -> float:
        return math.inf

    @property
    def wants_workers(self) -> bool:
        return bool(self.demands)

    def record(self, record: Record) -> None:
        """What a bench has cost is all that it need remember, and the head has that."""
        self.revision += 1

    def announce(self, now: float, reason: str, message: str, *, warning: bool = False) -> None:
        self.parent.announce_of(self.node, now, reason, message, warning=warning)
