"""The operator's health."""

from typing import Final

from grafana_foundation_sdk.models.dashboard import Dashboard

from monitoring import layout
from monitoring.layout import Panel
from monitoring.panels import graph, number

UID: Final = "stretto-operator"

_JOB: Final = '{job="$job"}'


def build() -> Dashboard:
    rows = {"Process": _process(), "Latencies": _latencies(), "Traffic": _traffic()}
    variables = [layout.one_of("job", "stretto_leader")]
    description = "Whether an operator leads, and keeps up."
    return layout.dashboard(UID, "Stretto / Operator", description, variables, rows)


def _process() -> list[Panel]:
    leader = f"stretto_leader{_JOB}"
    return [
        number(
            "Leaders",
            "With none, no worker is added and no result is published.",
            f"sum({leader})",
            colors=("red", 1, "green"),
            absent="No operator",
            width=8,
        ),
        number("Standing by", "Operators that could take over.", f"sum(1 - {leader})", width=8),
        number(
            "Leader's uptime",
            "Since its process started.",
            f"min(time() - {_ours(f'process_start_time_seconds{_JOB}', f'{leader} == 1')})",
            "s",
            width=8,
        ),
        graph("Who leads", "1 for the leader.", {"{{instance}}": leader}, width=8),
        graph(
            "CPU",
            "In cores. The event loop can use one, and planning more.",
            {"{{instance}}": _ours(_rate("process_cpu_seconds_total"), leader)},
            width=8,
        ),
        graph(
            "Memory",
            "Resident.",
            {"{{instance}}": _ours(f"process_resident_memory_bytes{_JOB}", leader)},
            "bytes",
            width=8,
        ),
    ]


def _latencies() -> list[Panel]:
    return [
        _latency("Reconcile", "To handle one event in the core.", "reconcile"),
        _latency("Dispatch", "From reading an attempt's end to giving out the next.", "dispatch"),
        _latency("Event loop lag", "How long any message waits to be read.", "event_loop_lag"),
        _latency("Planning", "The last plan stands meanwhile.", "plan", 12),
        _latency("Ledger writes", "New workers and results wait for these.", "ledger_write", 12),
    ]


def _traffic() -> list[Panel]:
    return [
        graph(
            "API requests",
            "By the answer's code, which is `none` if no answer came.",
            {"{{code}}": f"sum by (code) ({_rate('stretto_api_requests_total')})"},
            "reqps",
            stacked=True,
            width=8,
        ),
        graph(
            "Attempts ended",
            "Over all stages.",
            {"{{outcome}}": f"sum by (outcome) ({_rate('stretto_attempts_total')})"},
            "ops",
            stacked=True,
            width=8,
        ),
        graph(
            "Events handled",
            "By the core.",
            {"Events": f"sum({_rate('stretto_reconcile_seconds_count')})"},
            "ops",
            width=8,
        ),
    ]


def _latency(title: str, description: str, name: str, width: int = 8) -> Panel:
    buckets = f"sum by (le) ({_rate(f'stretto_{name}_seconds_bucket')})"
    lines = {
        "Median": f"histogram_quantile(0.5, {buckets})",
        "99th percentile": f"histogram_quantile(0.99, {buckets})",
    }
    return graph(title, description, lines, "s", width=width)


def _rate(name: str) -> str:
    return f"rate({name}{_JOB}[$__rate_interval])"


def _ours(query: str, operators: str) -> str:
    """A job that follows scrape annotations has every other program in it too."""
    return f"({query} and on (instance) {operators})"
