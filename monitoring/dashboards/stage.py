"""One stage: will it finish in time, at what cost, and why."""

from typing import Final

from grafana_foundation_sdk.models.dashboard import Dashboard

from monitoring import layout, queries
from monitoring.layout import Panel
from monitoring.panels import bars, graph, listing, number, word

UID: Final = "stretto-stage"

_STAGE: Final = queries.of_stages('namespace="$namespace", stage="$stage"')
_DEADLINE: Final = _STAGE.each("deadline_timestamp_seconds")
_ENDED: Final = _STAGE.each("completion_timestamp_seconds")


def build() -> Dashboard:
    variables = [
        layout.one_of("namespace", "stretto_stage_phase"),
        layout.one_of("stage", 'stretto_stage_phase{namespace="$namespace"}'),
    ]
    rows = {"Will it finish in time?": _time(), "At what cost?": _cost(), "Why?": _causes()}
    description = "Whether one stage will finish in time, at what cost, and why."
    return layout.dashboard(UID, "Stretto / Stage", description, variables, rows)


def _time() -> list[Panel]:
    left, slack = queries.members_left(_STAGE), _STAGE.each("deadline_slack_seconds")
    allowed = f"({_DEADLINE} - {_STAGE.each('start_timestamp_seconds')} > 0)"
    share = f"clamp(({_DEADLINE} - time()) / {allowed}, 0, 1)"
    finish = _STAGE.each("forecast_finish_timestamp_seconds")
    return [
        word("Phase", "As in the stage's status.", _STAGE.each("phase", "phase"), "phase"),
        number("Members left", "Waiting or running.", left),
        number(
            "Finish",
            "The median of the forecast, or when the stage did finish.",
            f"1000 * ({_ENDED} or {finish})",
            "dateTimeAsLocalNoDateIfToday",
            absent="No forecast",
        ),
        number("Deadline", "From the spec.", f"1000 * {_DEADLINE}", "dateTimeAsLocalNoDateIfToday"),
        number(
            "Chance of meeting it",
            "By the latest plan. Once the stage has finished, 100% or 0%.",
            queries.chance(_STAGE),
            "percentunit",
            absent="No forecast",
        ),
        number(
            "Slack",
            "From the forecast's bound to the deadline. Below zero, the deadline is at risk.",
            slack,
            "s",
            colors=("red", 0, "green"),
            absent="No forecast",
        ),
        graph(
            "Burn-down",
            "Members left, against an even pace from the start that ends at the deadline.",
            {"Left": left, "Even pace": f"{_STAGE.total('members', 'state')} * {share}"},
            limits=["Even pace"],
            width=8,
        ),
        graph(
            "Time left",
            "The deadline is safe while the bound stays under it.",
            {
                "Forecast": f"{finish} - time()",
                "Bound": f"{_STAGE.each('forecast_bound_timestamp_seconds')} - time()",
                "Deadline": f"({_DEADLINE} unless {_ENDED}) - time()",
            },
            "s",
            limits=["Deadline"],
            width=8,
        ),
        graph(
            "Chance of meeting the deadline",
            "Workers are added to hold it at the stage's confidence, if the budget allows.",
            {"Chance": queries.chance(_STAGE), "Confidence": _STAGE.each("confidence")},
            "percentunit",
            limits=["Confidence"],
            width=8,
        ).max(1),
    ]


def _cost() -> list[Panel]:
    spent, budget = _STAGE.total("cost", "pool"), _STAGE.each("budget")
    expected = f"({spent} and {_ENDED}) or {_STAGE.each('forecast_cost')}"
    return [
        number("Spent", "In the currency of the pools' prices.", spent, width=6),
        number("Expected in all", "By the latest plan.", expected, absent="No forecast", width=6),
        number("Budget", "From the spec.", budget, width=6),
        number(
            "Share of the budget spent",
            "Stretto rents nothing past the budget.",
            f"{spent} / ({budget} > 0)",
            "percentunit",
            colors=("green", 0.9, "orange"),
            absent="No budget",
            width=6,
        ),
        graph(
            "Spend against budget",
            "The cost so far, by pool.",
            {"{{pool}}": _STAGE.each("cost", "pool"), "Expected": expected, "Budget": budget},
            stacked=True,
            limits=["Expected", "Budget"],
            width=16,
        ),
        bars(
            "Idle paid time",
            "How long priced workers were ready and not used. Each counts once it has ended.",
            "{{pool}}",
            _STAGE.last("idle_paid_seconds_total", "pool"),
            "s",
        ),
    ]


def _causes() -> list[Panel]:
    conditions = _STAGE.each("condition", "condition", "reason")
    return [
        graph(
            "Workers by pool",
            "Ready or not.",
            {"{{pool}}": _STAGE.each("workers", "pool")},
            stacked=True,
            width=8,
        ),
        graph(
            "Workers by state",
            "Workers that stay `starting` wait for a node or an image.",
            {"{{state}}": f"sum by (state) ({_STAGE.each('workers_by_state', 'pool', 'state')})"},
            stacked=True,
            width=8,
        ),
        graph(
            "Members by state",
            "As in the stage's status.",
            {"{{state}}": _STAGE.each("members", "state")},
            stacked=True,
            width=8,
        ),
        listing(
            "Conditions that hold",
            "`kubectl describe stage` has their messages.",
            {None: f"max by (condition, reason) ({conditions})"},
            width=8,
        ),
        graph(
            "Decisions",
            "How many so far, by reason. `stretto report` has the words of each.",
            {"{{reason}}": _STAGE.each("decisions_total", "reason")},
            width=16,
        ),
        bars(
            "Members that succeeded",
            "By pool.",
            "{{pool}}",
            _STAGE.each("succeeded_members", "pool"),
        ),
        bars(
            "Failures",
            "Of members, whether or not a retry was left.",
            "{{reason}} on {{pool}}",
            _STAGE.last("failures_total", "pool", "reason"),
        ),
        bars(
            "Preemptions",
            "Workers that were lost after they had become ready.",
            "{{pool}}",
            _STAGE.last("preemptions_total", "pool"),
        ),
        _durations("Members' runtimes", "member_runtime_seconds"),
        _durations("Workers' start-up times", "worker_startup_seconds"),
    ]


def _durations(title: str, name: str) -> Panel:
    total, count = _STAGE.each(f"{name}_sum", "pool"), _STAGE.each(f"{name}_count", "pool")
    high = f"histogram_quantile(0.9, {_STAGE.each(f'{name}_bucket', 'pool', 'le')}) >= 0"
    return graph(
        title,
        "Of all so far. The mean is exact, and the percentile is estimated from wide buckets.",
        {"{{pool}}, mean": f"{total} / ({count} > 0)", "{{pool}}, 90th percentile": high},
        "s",
    )
