"""What `/metrics` shows."""

from collections.abc import Callable, Iterator
from typing import Final

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stretto.core.reactor import Reactor
from stretto.core.status import status

REGISTRY: Final = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

DECISIONS: Final = Counter(
    "stretto_decisions", "Events left on stages.", ["reason"], registry=REGISTRY
)
ATTEMPTS: Final = Counter(
    "stretto_attempts", "Attempts that workers reported as ended.", ["outcome"], registry=REGISTRY
)
API_REQUESTS: Final = Counter(
    "stretto_api_requests",
    "Requests to the API server, but for watches.",
    ["method", "code"],
    registry=REGISTRY,
)
PLAN_SECONDS: Final = Histogram(
    "stretto_plan_seconds", "Time from asking for a plan to having it.", registry=REGISTRY
)
LEDGER_WRITE_SECONDS: Final = Histogram(
    "stretto_ledger_write_seconds", "Time to write a ledger, retries included.", registry=REGISTRY
)

_OF_STAGES: Final = {
    "members": ("Members by state.", "state"),
    "workers": ("Workers, ready or not.", "pool"),
    "cost": ("The cost so far.", "pool"),
    "budget": ("The cap on the cost.",),
    "deadline_timestamp_seconds": ("The deadline.",),
    "forecast_finish_timestamp_seconds": ("The median of the finish time.",),
    "forecast_bound_timestamp_seconds": ("The finish time's bound at the stage's confidence.",),
    "forecast_deadline_probability": ("The probability of meeting the deadline.",),
    "forecast_cost": ("The expected cost of the whole stage.",),
}
_OF_POOLS: Final = {
    "workers": "Workers, over all stages.",
    "max_workers": "The most workers at once.",
    "core_hours_used": "Core-hours of all workers that have ended.",
}


class CoreCollector(Collector):
    """Reads the core at each scrape, so that a stage's series go when the stage does."""

    def __init__(self, reactor: Reactor, clock: Callable[[], float]) -> None:
        self._reactor, self._clock = reactor, clock

    def collect(self) -> Iterator[Metric]:
        yield from self._stages()
        yield from self._pools()

    def _stages(self) -> Iterator[Metric]:
        gauges = {
            name: GaugeMetricFamily(
                f"stretto_stage_{name}", text, labels=["namespace", "stage", *labels]
            )
            for name, (text, *labels) in _OF_STAGES.items()
        }
        # A stage may overlap for a moment with the one that had its name before.
        newest = {
            (stage.resource.metadata.namespace, stage.resource.metadata.name): stage
            for stage in self._reactor.stages.values()
        }
        for key, stage in newest.items():
            try:
                summary = status(stage, self._clock())
            except Exception:  # its own run meets the same bug, and tells of it
                continue
            for state, count in summary.members or ():
                if state != "total":
                    gauges["members"].add_metric([*key, state], count)
            for use in summary.pools:
                gauges["workers"].add_metric([*key, use.name], use.workers)
                gauges["cost"].add_metric([*key, use.name], use.cost)
            values = {"budget": stage.spec.budget, "deadline_timestamp_seconds": stage.deadline}
            if forecast := stage.forecast:
                values |= {
                    "forecast_finish_timestamp_seconds": forecast.finish,
                    "forecast_bound_timestamp_seconds": forecast.bound,
                    "forecast_deadline_probability": forecast.probability,
                    "forecast_cost": forecast.cost,
                }
            for name, value in values.items():
                if value is not None:
                    gauges[name].add_metric(key, value)
        yield from gauges.values()

    def _pools(self) -> Iterator[Metric]:
        gauges = {
            name: GaugeMetricFamily(f"stretto_pool_{name}", text, labels=["pool"])
            for name, text in _OF_POOLS.items()
        }
        for name, pool in self._reactor.pools.items():
            gauges["workers"].add_metric([name], pool.workers)
            gauges["max_workers"].add_metric([name], pool.resource.spec.max_workers)
            gauges["core_hours_used"].add_metric([name], pool.core_hours_used)
        yield from gauges.values()
