"""What `/metrics` shows. Here is what the operator counts of itself, since it started."""

from typing import Final

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

REGISTRY: Final = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

DEPRECATED: Final = frozenset({"stretto_pool_core_hours_used"})
"""Names that break Prometheus's conventions, and stay for those who use them."""

_BRIEF: Final = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3)

DECISIONS: Final = Counter(
    "stretto_decisions", "Events left on stages and workflows.", ["reason"], registry=REGISTRY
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
RECONCILE_SECONDS: Final = Histogram(
    "stretto_reconcile_seconds",
    "Time to handle one event in the core and to pass its instructions on.",
    buckets=_BRIEF,
    registry=REGISTRY,
)
DISPATCH_SECONDS: Final = Histogram(
    "stretto_dispatch_seconds",
    "Time from reading that an attempt has ended to handing its worker the next member, if any.",
    buckets=_BRIEF,
    registry=REGISTRY,
)
LOOP_LAG_SECONDS: Final = Histogram(
    "stretto_event_loop_lag_seconds",
    "How late a timer fires, which is how long any message waits to be read.",
    buckets=_BRIEF,
    registry=REGISTRY,
)
