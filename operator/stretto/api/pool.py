"""WorkerPool: a kind of machine that workers can run on, and its price."""

from collections.abc import Mapping
from typing import Any, Final, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from stretto.api.base import (
    Condition,
    Devices,
    Duration,
    Model,
    Name,
    PositiveDuration,
    Quantity,
    Resource,
    Time,
    rules,
)
from stretto.api.operators import OperatorEntry
from stretto.api.prewarm import Prewarm, PrewarmStatus
from stretto.api.selectors import LabelSelector
from stretto.api.signals import Signals, SignalStatus
from stretto.api.tuning import RememberedTuning
from stretto.api.urgency import MeasuredPhases, MeasuredWaits, Privileges

_LABEL: Final = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$"
_PRICE_HELP: Final = (
    "signals.price needs a price.perWorkerHour above 0, to fall back on when it cannot be read"
)


class Toleration(Model):
    """A pod's toleration."""

    key: str | None = None
    """The taint's key; absent with `Exists`: every taint."""
    operator: Literal["Equal", "Exists"] | None = None
    """How the value is matched; `Equal` if absent."""
    value: str | None = None
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect; absent: any."""
    toleration_seconds: int | None = None
    """How long a worker stays on a node after a `NoExecute` taint appears."""


class WorkerSize(Model):
    cpu: Quantity
    """Cores that the pod requests."""
    memory: Quantity
    """Memory that the pod requests and is limited to."""
    resources: Devices = Field(default={})
    """GPUs and other extended resources that the pod requests, like `nvidia.com/gpu: 4`."""


class Price(Model):
    per_worker_hour: float = Field(ge=0)
    """The price of one worker for one hour, in the currency that all pools and budgets share."""
    billing_increment: PositiveDuration = "1s"
    """A worker's time is rounded up to a multiple of this."""
    minimum_billed: Duration = "0s"
    """The least time that a worker is billed for."""


class Allocation(Model):
    core_hours: float = Field(ge=0)
    """The grant's size. No worker runs once `status.coreHoursUsed` has reached it."""


class WorkerPoolSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "!has(self.signals) || !has(self.signals.price) || "
                "(has(self.price) && self.price.perWorkerHour > 0.0)",
                _PRICE_HELP,
            )
        )
    )

    site: Literal["OnPrem", "Cloud"]
    """`OnPrem` is a fixed set of nodes; `Cloud` has nodes made on demand by an autoscaler."""
    node_selector: dict[str, str] = Field(default={})
    """The labels of the pool's nodes."""
    tolerations: list[Toleration] = Field(default=[])
    """Tolerations for the taints of the pool's nodes."""
    worker: WorkerSize
    """The size of one worker pod."""
    max_workers: int = Field(ge=0, le=100_000)
    """The most workers at once, over all stages together."""
    startup_time: Duration = "60s"
    """A first guess of the time from asking for a worker to its being ready; measured from then
    on. Of a worker's wait for a node, at most twice this is billed."""
    price: Price | None = None
    """What a worker costs. Absent: the pool is free."""
    preemptible: bool = False
    """Whether workers may be taken away at any moment, as on spot machines."""
    max_worker_lifetime: PositiveDuration | None = None
    """The longest that a worker may live once it is ready."""
    allocation: Allocation | None = None
    """A grant of core-hours that runs out."""
    namespace_selector: LabelSelector | None = None
    """The namespaces whose stages may use the pool, by their labels. Absent: all."""
    local_queue_name: Name | None = Field(default=None, max_length=63)
    """A LocalQueue of Kueue's, in each stage's namespace. Workers wait for its admission, and are
    billed only from then."""
    urgency: Privileges | None = None
    """Who may jump the queue, and how. A level that is absent is open to nobody."""
    prewarm: Prewarm | None = None
    """Holds nodes ready, with the image pulled, for the stages that are expected."""
    topology_key: str | None = Field(default=None, max_length=317, pattern=_LABEL)
    """A node label, such as the zone's, of which the workers of one member have the same value."""
    signals: Signals | None = None
    """PromQL queries, each of which gives one number. Plans follow them as they change."""

    @model_validator(mode="after")
    def _a_price_signal_has_a_price(self) -> Self:
        if self.signals and self.signals.price and not (self.price and self.price.per_worker_hour):
            raise ValueError(_PRICE_HELP)
        return self

    def admits(self, namespace_labels: Mapping[str, str] | None) -> bool:
        return self.namespace_selector is None or self.namespace_selector.matches(namespace_labels)


class Spread(Model):
    """A log-normal summary of measured times."""

    samples: int = Field(ge=1)
    """How many measurements it rests on."""
    median_seconds: float = Field(gt=0)
    """Their geometric mean."""
    sigma: float = Field(ge=0)
    """The standard deviation of their logarithms."""


class ProgramRuntime(Spread):
    program: str
    """A hash of the namespace and the stage's template and inputs."""
    last_seen: Time
    """When a stage last ran it here."""


class Losses(Model):
    workers_lost: float = 0
    """Workers that were taken away."""
    worker_hours: float = 0
    """The worker time over which they were."""


class WorkerPoolStatus(Model):
    workers: int = 0
    """Workers now, over all stages."""
    core_hours_used: float = 0
    """Core-hours of all workers that have ended."""
    startup: Spread | None = None
    """How long recent workers took to become ready."""
    losses: Losses | None = None
    """How often recent workers were lost."""
    runtimes: list[ProgramRuntime] = Field(default=[])
    """How long members of the most recent programs took here."""
    tunings: list[RememberedTuning] | None = None
    """What the most recent stages with `tuning` found here."""
    waits: list[MeasuredWaits] | None = None
    """How long recent workers were waited for, at each urgency."""
    phases: list[MeasuredPhases] | None = None
    """How long members of the most recent programs took to fetch, run and store."""
    prewarm: PrewarmStatus | None = None
    """What prewarming has saved and cost, and what it expects."""
    agent_image: str | None = None
    """The operator's image, with which the `stretto` command reaches a store."""
    operators: dict[str, OperatorEntry] | None = None
    """What each operator that serves only some namespaces holds and wants, by its name."""
    signals: list[SignalStatus] = Field(default=[])
    """Each signal's value, its age, and the error of its forecasts."""
    conditions: list[Condition] = Field(
        default=[],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """`SignalsHealthy`, `UrgencyOffered` and `Prewarming`, for a pool that has those fields; and
    `OperatorsHealthy`, for one that has several operators."""


class WorkerPool(Resource):
    """A kind of machine that Stretto may run workers on, and its price."""

    kind: Literal["WorkerPool"] = "WorkerPool"
    spec: WorkerPoolSpec
    """What the pool offers. An administrator writes it."""
    status: WorkerPoolStatus | None = None
    """What stages have seen of the pool."""

    @classmethod
    def as_shared(cls, resource: dict[str, Any]) -> Self:
        """An operator of a later release may have written fields of its own into the status."""
        if (status := resource.get("status")) is not None:
            status = WorkerPoolStatus.model_validate(status, extra="ignore")
        return cls.model_validate(resource | {"status": status})
