"""EnsembleWorkflow: stages in order and in loops, under one deadline and one budget."""

from typing import Annotated, Final, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from stretto.api.base import (
    GROUP,
    Condition,
    Duration,
    Model,
    OneOf,
    PositiveDuration,
    Quantity,
    Resource,
    Time,
    Verbatim,
    fixed,
    rules,
)
from stretto.api.files import Store, WorkPath
from stretto.api.stage import MAX_POOLS, Deadline, Quorum, deadline_time
from stretto.api.status import Forecast, MemberCounts, Phase, PoolUse

MAX_STEPS: Final = 200
MAX_LEVELS: Final = 3
MAX_CYCLES: Final = 10_000

WORKFLOW_LABEL: Final = f"{GROUP}/workflow"
WORKFLOW_UID_LABEL: Final = f"{GROUP}/workflow-uid"
STEP_ANNOTATION: Final = f"{GROUP}/step"
CYCLE_ANNOTATION: Final = f"{GROUP}/cycle"
"""The index in each loop around the step, outermost first, with dots between."""
RUN_ANNOTATION: Final = f"{GROUP}/run"
"""What the step's ledger is filed under: its EnsembleStage is made later, and has another UID."""

_BODY = OneOf("spec", "steps")
_END_HELP = "must have times or until"

StepName = Annotated[str, Field(max_length=30, pattern=r"^[a-z]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$")]
StepPath = Annotated[str, Field(min_length=1, max_length=130)]
"""A step's name; for one inside a group, perhaps with the group's before it: `cycle.analysis`."""
Cel = Annotated[str, Field(min_length=1, max_length=1000)]


class Repeat(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(("has(self.times) || has(self.until)", _END_HELP))
    )

    times: int | None = Field(default=None, ge=1, le=MAX_CYCLES)
    """The most cycles. The deadline and the budget are shared out over this many."""
    until: Cel | None = None
    """CEL that is evaluated after each cycle, and ends the loop once it is true."""
    end_after: StepName | None = None
    """The step after which the last cycle ends. Once `until` is true, one such cycle follows."""

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if self.times is None and self.until is None:
            raise ValueError(_END_HELP)
        return self


class Step(Model):
    model_config = ConfigDict(json_schema_extra=rules(_BODY.rule))

    name: StepName
    """What other steps, CEL and commands call it."""
    after: list[StepName] = Field(default=[], max_length=MAX_STEPS)
    """The steps beside it that must finish first. So must any whose outputs it takes."""
    after_each: StepName | None = None
    """A step beside it, of the same size: each member starts when its namesake there succeeds."""
    when: Cel | None = None
    """CEL that is evaluated when the step is due. If it is false, the step is skipped."""
    repeat: Repeat | None = None
    """Run it, or its steps, in cycles."""
    spec: Verbatim | None = None
    """An EnsembleStage's spec. Its `inputs` and `members.table` may also name a `step`."""
    steps: list[Verbatim] | None = Field(default=None, min_length=1, max_length=MAX_STEPS)
    """In place of `spec`: a group of steps, each with these same fields."""

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        _BODY.check(self)
        return self


class FromStep(Model):
    step: StepPath
    """The step whose outputs are meant."""
    cycle: Literal["Current", "Previous"] = "Current"
    """`Previous`: its last run in an earlier cycle of the loop that both steps are in."""
    first_cycle: StepPath | None = None
    """With `Previous`: the step that stands in until there is such a run."""


class StepInput(FromStep):
    members: Literal["Own", "All"] | None = None
    """`Own`: the outputs of the member with the same index, or of the only one. `All`: a directory
    for each member that succeeded. Absent: `Own`, unless one member takes from several."""
    path: WorkPath | None = None
    """With `Own`: just this file or directory of those outputs. It may hold `{{ names }}`."""
    to: WorkPath | None = None
    """Where it goes in the working directory."""
    render: list[WorkPath] = Field(default=[], max_length=64)
    """The files whose `{{ names }}` are filled in."""


class StepTable(FromStep):
    path: WorkPath
    """The table, among the outputs of the step's only member."""
    sheet: str | None = Field(default=None, min_length=1, max_length=253)
    """The sheet of an xlsx file, if not the first."""
    decimal: Literal["Point", "Comma"] | None = None
    """The decimal mark, for a table that leaves it in doubt."""


class Amendment(Model):
    memory: Quantity | None = None
    """In place of the step's `template.memory`."""
    disk: Quantity | None = None
    """In place of its `template.disk`."""
    timeout: PositiveDuration | None = None
    """In place of its `timeout`."""
    retries: int | None = Field(default=None, ge=0, le=100)
    """In place of its `retries`."""
    quorum: Quorum | None = None
    """In place of its `quorum`."""
    when: Cel | None = None
    """In place of its `when`. The step may be a group."""
    until: Cel | None = None
    """In place of its `repeat.until`. The step may be a group."""


_FIXED = [
    (rule, message.replace("new stage", "new workflow"))
    for rule, message in fixed("store", "steps")
]


class EnsembleWorkflowSpec(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_FIXED))

    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)
    """What to run. Steps that do not wait for each other run side by side. It cannot change."""
    store: Store | None = None
    """Where the outputs and logs of all steps are kept. It cannot change."""
    deadline: Deadline | None = None
    """When the last step should be done: a duration from the workflow's creation, or an RFC 3339
    time. With neither a deadline nor a budget, only free pools are used."""
    confidence: float = Field(default=0.95, ge=0.5, le=0.999)
    """The least probability of meeting the deadline to plan for."""
    budget: float | None = Field(default=None, ge=0)
    """A hard cap on the cost of all steps, and of workers that wait between them."""
    objective: Literal["Cheapest", "Fastest", "Conserve"] = "Cheapest"
    """As a stage's, for the steps that name none."""
    pools: list[Annotated[str, Field(min_length=1, max_length=253)]] | None = Field(
        None, min_length=1, max_length=MAX_POOLS
    )
    """The WorkerPools of the steps that name none. Absent: all."""
    amendments: dict[str, Amendment] = Field(default={}, max_length=MAX_STEPS)
    """What may change about a step, by its name. It holds from now on, in every cycle."""
    keep_cycles: int = Field(default=3, ge=1, le=1000)
    """How many of each step's EnsembleStages are kept. The store's files all stay."""
    suspend: bool = False
    """Stops running attempts and releases all workers. What has finished is kept, and the deadline
    does not move."""
    rerun: int | None = Field(default=None, ge=0, lt=2**31)
    """Raising it gives failed members their retries back, and reopens a workflow that has failed,
    from the step that failed. A deadline that is a duration then starts again."""
    ttl_after_finished: Duration | None = None
    """How long after its end the workflow is deleted. The store's files stay. Absent: never."""

    def deadline_time(self, created: float) -> float | None:
        return deadline_time(self.deadline, created)


StepPhase = Literal["Pending", "Running", "Suspended", "Succeeded", "Failed", "Skipped"]


class StepStatus(Model):
    name: str
    """The step's name, with those of the groups around it."""
    phase: StepPhase
    """Its state in the current cycle."""
    cycle: int | None = None
    """The current cycle of the innermost loop that it is in, from 0."""
    stage: str | None = None
    """The EnsembleStage of its latest run."""
    members: MemberCounts | None = None
    """The members of that run."""
    runs: int = 0
    """How many times it has succeeded."""
    cost: float = 0
    """The cost of all its runs."""


class EnsembleWorkflowStatus(Model):
    observed_generation: int | None = None
    """The generation of the spec that this status reflects."""
    rerun: int | None = None
    """The highest `spec.rerun` that has been acted on."""
    phase: Phase | None = None
    """The workflow's state in one word."""
    current: str | None = None
    """The steps that are running or have failed, for people."""
    steps: list[StepStatus] = Field(default=[])
    """Each step that has a `spec`."""
    workers: int = 0
    """Workers now, those that wait for a step included."""
    store_path: str | None = None
    """The workflow's directory in the store. Each run of a step has a directory in it."""
    start_time: Time | None = None
    """When the operator took the workflow up."""
    completion_time: Time | None = None
    """When the workflow succeeded or failed."""
    deadline: Time | None = None
    """The deadline, as a time."""
    forecast: Forecast | None = None
    """How the workflow is expected to end if every step and cycle runs."""
    cost: float = 0
    """The cost so far."""
    pools: list[PoolUse] = Field(default=[])
    """What each pool has done and cost."""
    conditions: list[Condition] = Field(
        default=[],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """Those of a stage."""


class EnsembleWorkflow(Resource):
    """Ensembles in order and in loops, to be finished by one deadline at the least cost."""

    kind: Literal["EnsembleWorkflow"] = "EnsembleWorkflow"
    spec: EnsembleWorkflowSpec
    """What to run, in which order, by when, at most at what price."""
    status: EnsembleWorkflowStatus | None = None
    """A summary of how it is going, written at most once a second."""
