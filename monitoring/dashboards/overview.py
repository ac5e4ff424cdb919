"""All stages, workflows and pools."""

from collections.abc import Callable
from typing import Final

from grafana_foundation_sdk.models.dashboard import Dashboard

from monitoring import layout, queries
from monitoring.dashboards import stage, workflow
from monitoring.layout import Panel
from monitoring.panels import graph, listing, number

UID: Final = "stretto-overview"

_STAGES: Final = queries.of("stage", 'namespace=~"$namespaces"')
_WORKFLOWS: Final = queries.of("workflow", 'namespace=~"$namespaces"')
_POOLS: Final = queries.Series("stretto_pool_", 'pool=~"$pools"', ("pool",))
_ENDED: Final = "completion_timestamp_seconds"


def build() -> Dashboard:
    variables = [
        layout.some_of("namespace", '{__name__=~"stretto_stage_phase|stretto_workflow_phase"}'),
        layout.some_of("pool", "stretto_pool_workers"),
    ]
    rows = {"Stages and workflows": _owners(), "Pools": _pools(), "Signals": _signals()}
    description = "Every stage and workflow, and the pools that they share."
    return layout.dashboard(UID, "Stretto / Overview", description, variables, rows)


def _both(query: Callable[[queries.Series], str]) -> str:
    return f"({query(_STAGES)}) or ({query(_WORKFLOWS)})"


def _count(title: str, description: str, series: str, *, bad: bool = True) -> Panel:
    # With no leader nothing is known, which is not the same as none.
    query = f"count({series}) or 0 * max(stretto_leader == 1)"
    colors = ("green", 1, "red") if bad else None
    return number(title, description, query, colors=colors, absent="No leader")


def _owners() -> list[Panel]:
    def unfinished(name: str, where: str = "") -> str:
        return _both(lambda s: f"{s.each(name, where=where)} unless {s.each(_ENDED)}")

    def lines(query: Callable[[queries.Series], str]) -> dict[str, str]:
        return {
            "{{namespace}}/{{stage}}": query(_STAGES),
            "{{namespace}}/{{workflow}} (workflow)": query(_WORKFLOWS),
        }

    at_risk = unfinished("condition", 'condition="DeadlineAtRisk"')
    stalled = unfinished("condition", 'condition="Stalled"')
    failed = _both(lambda s: s.each("phase", where='phase="Failed"'))
    failing = _both(lambda s: s.each("pool_failing", "pool", where=_POOLS.selector))
    unread = _POOLS.each("signal_state", "signal", where='state!="Live"')
    members = {
        "Members left": queries.members_left(_STAGES),
        "Succeeded": _STAGES.each("members", where='state="succeeded"'),
        "Failed": _STAGES.each("members", where='state="failed"'),
    }
    runs = {"Steps run": _WORKFLOWS.total("step_runs_total", "step")}
    return [
        _count("Unfinished", "Stages and workflows.", unfinished("phase"), bad=False),
        _count("At risk", "They may miss their deadlines.", at_risk),
        _count("Stalled", "Nothing in them can run.", stalled),
        _count("Failed", "They have failed, and are not yet deleted.", failed),
        _count("Pools failing", "They give no workers.", f"max by (pool) ({failing})"),
        _count("Signals not live", "See the last row.", unread),
        _table("Stages", _STAGES, members, stage.UID),
        _table("Workflows", _WORKFLOWS, runs, workflow.UID),
        graph(
            "Workers",
            "Of each stage and workflow, over all pools.",
            lines(lambda s: f"{s.total('workers', 'pool')} > 0"),
            stacked=True,
        ),
        graph(
            "Cost",
            "Of each stage and workflow, until it finishes.",
            lines(lambda s: f"{s.total('cost', 'pool')} unless {s.each(_ENDED)}"),
        ),
    ]


def _table(title: str, owners: queries.Series, progress: dict[str, str], uid: str) -> Panel:
    forecast, ended = owners.each("forecast_finish_timestamp_seconds"), owners.each(_ENDED)
    chosen = (f"var-{label}=${{__data.fields.{label}:percentencode}}" for label in owners.identity)
    columns: dict[str | None, str] = {None: owners.each("phase", "phase")}
    columns |= progress.items()
    columns |= {
        "Workers": owners.total("workers", "pool"),
        "Minutes left": f"ceil(clamp_min({forecast} - time(), 0) / 60) or 0 * {ended}",
        "Slack, minutes": f"floor({owners.each('deadline_slack_seconds')} / 60)",
        "Chance, %": f"round(100 * ({queries.chance(owners)}))",
        "Spent": owners.total("cost", "pool"),
        "Budget": owners.each("budget"),
    }
    link = f"/d/{uid}?{'&'.join(chosen)}&${{datasource:queryparam}}&${{__url_time_range}}"
    return listing(title, "Each row leads to its own dashboard.", columns, link=link)


def _pools() -> list[Panel]:
    workers, most = _POOLS.each("workers"), _POOLS.each("max_workers")
    used = _POOLS.each("used_core_seconds")
    lost = _both(lambda s: s.last("preemptions_total", "pool"))
    return [
        listing(
            "Pools",
            "Preemptions are all those of the stages and workflows that are in the time range.",
            {
                "Workers": workers,
                "At most": most,
                "Start-up, seconds": f"round({_POOLS.each('startup_seconds')})",
                "Preemptions": f"sum by (pool) ({lost}) and {workers}",
                "Core-hours used": f"{used} / 3600",
                "Core-hours allocated": f"{_POOLS.each('allocation_core_seconds')} / 3600",
            },
        ),
        graph("Workers by pool", "Whoever has them.", {"{{pool}}": workers}, stacked=True),
        graph(
            "How full each pool is",
            "Workers, as a share of maxWorkers.",
            {"{{pool}}": f"{workers} / ({most} > 0)"},
            "percentunit",
        ),
    ]


def _signals() -> list[Panel]:
    def values(signal: str, description: str, unit: str = "short") -> Panel:
        where = f'signal="{signal}"'
        lines = {
            "{{pool}}": _POOLS.each("signal_value", where=where),
            "{{pool}}, forecast": _POOLS.each("signal_forecast", where=where),
        }
        panel = graph(signal.capitalize(), description, lines, unit, width=6)
        return panel.no_value("No pool has this signal")

    return [
        values("price", "Of one worker for one hour."),
        values("capacity", "How many more workers could be had."),
        values("speed", "1 is normal."),
        values("startup", "Until a new worker would be ready.", "s"),
        listing(
            "Signals",
            "`kubectl describe pool` says more of one that is not live.",
            {
                None: _POOLS.each("signal_state", "signal", "state", "reason"),
                "Last good value": _POOLS.each("signal_value", "signal"),
                "Age, seconds": _POOLS.each("signal_age_seconds", "signal"),
                "Error, %": f"100 * {_POOLS.each('signal_error_ratio', 'signal')}",
            },
            width=12,
        ),
        graph(
            "Forecasts' errors",
            "The larger one is, the wider the margin that plans leave.",
            {"{{pool}} {{signal}}": _POOLS.each("signal_error_ratio", "signal")},
            "percentunit",
        ),
    ]
