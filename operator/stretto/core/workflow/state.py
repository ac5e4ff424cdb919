"""A workflow's state. The modules beside this one each hold one policy that changes it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from stretto.api.base import Condition
from stretto.api.stage import EnsembleStageSpec
from stretto.api.workflow import EnsembleWorkflow, EnsembleWorkflowSpec
from stretto.core.admission import Fit
from stretto.core.design import Design
from stretto.core.instructions import Announce, Instruction
from stretto.core.journal import Decision, ForecastRecord, Journal, Record
from stretto.core.planning.plan import Note
from stretto.core.pool import Pool
from stretto.core.stage import Ending, Use, store_path
from stretto.core.tally import Tally
from stretto.core.worker import Worker
from stretto.core.workflow.habits import Habits
from stretto.core.workflow.holders import Bench, Holder, Step
from stretto.core.workflow.nodes import Node

# After a step's first so many runs, each kind of news about it is announced only this often.
_RUNS_SAID, _QUIET = 10, 3600.0


class Lesson(NamedTuple):
    """What the runs of a step have shown."""

    # A member's mean time at normal speed, by pool; and the standard deviation of its logarithm.
    seconds: dict[str, float]
    sigma: float
    # The priced pool that did most of its last run.
    rented: str | None = None
    # The longest member's time over the mean.
    peak: float = 1.0
    # The length of its last run, unless that was its first, which had everything to find out.
    took: float = 0.0
    # By how much its runs have lately outlasted what was planned for them, at the most.
    overrun: float = 0.0


class Outcome(NamedTuple):
    """A run of a step that has succeeded."""

    number: int
    cycles: tuple[int, ...]
    size: int
    total: int
    succeeded: int
    failed: int
    # Runs that have the same `ensemble` and size are about the same members.
    ensemble: str
    # Sets of members, packed: those with outputs, and those that are lost to later steps.
    published: str
    lost: str


@dataclass
class Place:
    """How far a step is in the current cycle of what is around it, and what it has left behind."""

    state: Literal["pending", "running", "done", "skipped"] = "pending"
    cycle: int = 0
    last: bool = False
    # Over the whole workflow: its finished cycles; and the cost of runs that are forgotten.
    runs: int = 0
    cost: float = 0.0
    lesson: Lesson | None = None
    latest: Outcome | None = None
    # Of a loop: the `latest` of steps in it, by their paths, when this cycle began.
    earlier: dict[str, Outcome] = field(default_factory=dict)

    @property
    def over(self) -> bool:
        return self.state in ("done", "skipped")


class Workflow:
    def __init__(
        self, resource: EnsembleWorkflow, uid: str, root: Node, pools: dict[str, Pool], now: float
    ) -> None:
        self.resource, self.uid, self.root, self.pools = resource, uid, root, pools
        self.namespace_labels: Mapping[str, str] | None = None
        self.created = self.opened = resource.created
        self.started = self.resumed = self.stirred_at = now
        self.rerun = resource.spec.rerun or 0
        self.deadline = resource.spec.deadline_time(self.created)

        self.places = {node: Place() for node in root.walk()}
        self.designs: dict[Node, Design] = {}
        """Of each step's last run, or of its next."""
        self.habits: dict[Node, Habits | None] = {}
        self.programs: dict[Node, str] = {}
        self.fits: dict[Node, tuple[EnsembleStageSpec, dict[str, Fit]]] = {}
        """A step's amended spec, and how it fits its pools. An edit to either empties this."""
        self.tables: dict[Node, str] = {}
        """Where the table was from that a design is made of."""
        self.reading: dict[Node, Note | None] = {}
        """Steps that wait for their table, and what is in its way."""
        self.summaries: dict[Node, dict[int, str] | None] = {}
        self.unopened = True
        """No step has begun, so the workflow can still be refused as a whole."""

        self.running: dict[Node, Step] = {}
        self.steps: dict[str, Step] = {}
        """By UID: those, and finished ones until their workers are gone and their end is shown."""
        self.benches: dict[int, Bench] = {}
        self.resting: set[Step] = set()
        self.lined_up_for: object = None
        """The steps far back in the line for workers, and the state of things that has them so."""
        self.steps_opened = self.workers_requested = 0
        self.settled: dict[str, Use] = defaultdict(Use)
        """By pool: what the steps that are forgotten had of it, and how it served the last."""

        self.forecast: ForecastRecord | None = None
        self.forecast_recorded_at = self.warned_at = self.shared_at = -math.inf
        self.obstacle: Note | None = None
        self.said: set[str] = set()
        self._said_at: dict[tuple[Node, str], float] = {}
        self.ending: Ending | None = None
        self.journal = Journal()
        self.tally = Tally()
        self.conditions: dict[str, Condition] = {
            c.type: c for c in (resource.status.conditions if resource.status else [])
        }
        self.changes = 0
        self.move_at = self.share_at = now
        """When to look for steps that can begin or end; and when to share out again."""
        self.out: list[Instruction] = []

    @property
    def spec(self) -> EnsembleWorkflowSpec:
        return self.resource.spec

    @property
    def store_path(self) -> str:
        return store_path(self.resource.metadata, self.uid)

    @property
    def active(self) -> bool:
        return self.ending is None and not self.spec.suspend

    @property
    def confidence(self) -> float:
        return self.spec.confidence

    @property
    def done(self) -> bool:
        return self.ending is not None and not any(each.workers for each in self.holders())

    @property
    def revision(self) -> int:
        """Rises whenever the ledger needs writing."""
        return self.changes + sum(each.revision for each in self.holders())

    @property
    def wake_at(self) -> float:
        return min(self.move_at, self.share_at, *(each.wake_at for each in self.holders()))

    def holders(self) -> Iterator[Holder]:
        """Every worker is with one of these."""
        yield from self.steps.values()
        yield from self.benches.values()

    def holder(self, worker: str) -> Holder | None:
        return next((each for each in self.holders() if worker in each.workers), None)

    @property
    def workers(self) -> dict[str, Worker]:
        return {name: w for each in self.holders() for name, w in each.workers.items()}

    def cycles(self, node: Node) -> tuple[int, ...]:
        return tuple(self.places[loop].cycle for loop in node.loops())

    def children_now(self, node: Node) -> list[Node]:
        return node.closing if self.places[node].last else node.children

    def is_in_cycle(self, node: Node) -> bool:
        """Whether it is among the `children_now` of its group."""
        group = node.parent
        return group is None or not self.places[group].last or group.closes_with(node)

    def cost(self, now: float) -> float:
        return self._settled_cost() + sum(each.cost(now) for each in self.holders())

    @property
    def spare_budget(self) -> float:
        return math.inf if self.spec.budget is None else max(self.spec.budget - self.committed, 0.0)

    @property
    def committed(self) -> float:
        return self._settled_cost() + sum(each.committed for each in self.holders())

    @property
    def asked_to_spend(self) -> bool:
        return self.spec.budget is not None or (self.deadline or -math.inf) > self.opened

    def _settled_cost(self) -> float:
        return sum(use.cost_of_ended for use in self.settled.values())

    def number_worker(self) -> int:
        self.workers_requested += 1
        return self.workers_requested - 1

    def record(self, record: Record) -> None:
        self.journal.tail.append(record)
        self.tally.add(record)
        self.changes += 1

    def announce(self, now: float, reason: str, message: str, *, warning: bool = False) -> None:
        self.record(Decision(now, reason, message, warning))
        self.out.append(Announce(self.uid, reason, message, warning))

    def announce_of(
        self, node: Node, now: float, reason: str, message: str, *, warning: bool = False
    ) -> None:
        """News of a step, which may come again in every cycle."""
        early = max(self.places[link].runs for link in node.chain()) < _RUNS_SAID
        if early or now >= self._said_at.get((node, reason), -math.inf) + _QUIET:
            self._said_at[node, reason] = now
            self.announce(now, reason, message, warning=warning)

    def warn_once(self, now: float, note: Note) -> None:
        if note.reason not in self.said:
            self.said.add(note.reason)
            self.warned_at = now
            self.announce(now, *note, warning=True)

    def stir(self, now: float) -> None:
        """Something has happened that may let steps move, or change their shares."""
        self.move_at = self.share_at = self.stirred_at = now
        self.fits.clear()
        self.changes += 1
