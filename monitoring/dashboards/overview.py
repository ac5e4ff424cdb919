"""All stages and pools."""

from typing import Final

from grafana_foundation_sdk.models.dashboard import Dashboard

from monitoring import layout, queries
from monitoring.dashboards import stage
from monitoring.layout import Panel
from monitoring.panels import graph, listing, number

UID: Final = "stretto-overview"

_STAGES: Final = queries.of_stages('namespace=~"$namespace"')
_POOLS: Final = queries.Series("stretto_pool_", 'pool=~"$pool"', ("pool",))
_OPEN_STAGE: Final = (
    f"/d/{stage.UID}?var-namespace=${{__data.fields.namespace:percentencode}}"
    "&var-stage=${__data.fields.stage:percentencode}&${datasource:queryparam}&${__url_time_range}"
)


def build() -> Dashboard:
    variables = [
        layout.some_of("namespace", "stretto_stage_phase"),
        layout.some_of("pool", "stretto_pool_workers"),
    ]
    rows = {"Stages": _stages(), "Pools": _pools(), "Signals": _signals()}
    description = "Every stage, and the pools that they share."
    return layout.dashboard(UID, "Stretto / Stages and pools", description, variables, rows)


def _count(title: str, description: str, series: str, *, bad: bool = True) -> Panel:
    # With no leader nothing is known, which is not the same as none.
    query = f"count({series}) or 0 * max(stretto_leader == 1)"
    colors = ("green", 1, "red") if bad else None
    return number(title, description, query, colors=colors, absent="No leader")


def _stages() -> list[Panel]:
    ended = _STAGES.each("completion_timestamp_seconds")
    at_risk = _STAGES.each("condition", where='condition="DeadlineAtRisk"')
    stalled = _STAGES.each("condition", where='condition="Stalled"')
    failed = _STAGES.each("phase", where='phase="Failed"')
    failing = _STAGES.each("pool_failing", "pool", where=_POOLS.selector)
    unread = _POOLS.each("signal_state", "signal", where='state!="Live"')
    forecast = _STAGES.each("forecast_finish_timestamp_seconds")
    phases = _STAGES.each("phase", "phase")
    workers = _STAGES.total("workers", "pool")
    return [
        _count("Unfinished", "Stages.", f"{_STAGES.each('phase')} unless {ended}", bad=False),
        _count("At risk", "Stages that may miss their deadlines.", at_risk),
        _count("Stalled", "Stages in which nothing can run.", f"{stalled} unless {ended}"),
        _count("Failed", "Stages that have failed, and are not yet deleted.", failed),
        _count("Pools failing", "They give a stage no workers.", f"max by (pool) ({failing})"),
        _count("Signals not live", "See the last row.", unread),
        listing(
            "Stages",
            "Each row leads to that stage's dashboard.",
            {
                None: phases,
                "Members left": queries.members_left(_STAGES),
                "Succeeded": _STAGES.each("members", where='state="succeeded"'),
                "Failed": _STAGES.each("members", where='state="failed"'),
                "Workers": workers,
                "Minutes left": f"ceil(clamp_min({forecast} - time(), 0) / 60) or 0 * {ended}",
                "Slack, minutes": f"floor({_STAGES.each('deadline_slack_seconds')} / 60)",
                "Chance, %": f"round(100 * ({queries.chance(_STAGES)}))",
                "Spent": _STAGES.total("cost", "pool"),
                "Budget": _STAGES.each("budget"),
            },
            link=_OPEN_STAGE,
        ),
        graph(
            "Workers by stage",
            "Over all pools.",
            {"{{namespace}}/{{stage}}": f"{workers} > 0"},
            stacked=True,
        ),
        graph(
            "Cost by stage",
            "Of each stage, until it finishes.",
            {"{{namespace}}/{{stage}}": f"{_STAGES.total('cost', 'pool')} unless {ended}"},
        ),
    ]


def _pools() -> list[Panel]:
    workers, most = _POOLS.each("workers"), _POOLS.each("max_workers")
    used = _POOLS.each("used_core_seconds")
    lost = _STAGES.last("preemptions_total", "pool")
    return [
        listing(
            "Pools",
            "Preemptions are those of the stages in the time range, each over its whole life.",
            {
                "Workers": workers,
                "At most": most,
                "Start-up, seconds": f"round({_POOLS.each('startup_seconds')})",
                "Preemptions": f"sum by (pool) ({lost}) and {workers}",
                "Core-hours used": f"{used} / 3600",
                "Core-hours allocated": f"{_POOLS.each('allocation_core_seconds')} / 3600",
            },
        ),
        graph("Workers by pool", "Over all stages.", {"{{pool}}": workers}, stacked=True),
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
