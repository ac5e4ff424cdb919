"""The panels that the dashboards of a stage and of a workflow share."""

from monitoring import layout, queries
from monitoring.layout import Panel
from monitoring.panels import bars, graph, listing, number, word


class Story:
    """Of the stage or workflow that the dashboard's variables name."""

    def __init__(self, noun: str) -> None:
        self.noun = noun
        self.series = queries.of(noun, f'namespace="$namespace", {noun}="${noun}"')
        self.variables = [
            layout.one_of("namespace", f"stretto_{noun}_phase"),
            layout.one_of(noun, f'stretto_{noun}_phase{{namespace="$namespace"}}'),
        ]
        self.deadline = self.series.each("deadline_timestamp_seconds")
        self.spent = self.series.total("cost", "pool")
        self._ended = self.series.each("completion_timestamp_seconds")

    def time(self, progress_number: Panel, progress_graph: Panel) -> list[Panel]:
        each, chance = self.series.each, queries.chance(self.series)
        finish, clock = each("forecast_finish_timestamp_seconds"), "dateTimeAsLocalNoDateIfToday"
        return [
            word("Phase", "As in its status.", each("phase", "phase"), "phase"),
            progress_number,
            number(
                "Finish",
                f"The median of the forecast, or when the {self.noun} did finish.",
                f"1000 * ({self._ended} or {finish})",
                clock,
                absent="No forecast",
            ),
            number("Deadline", "From the spec.", f"1000 * {self.deadline}", clock),
            number(
                "Chance of meeting it",
                f"By the latest plan. Once the {self.noun} has finished, 100% or 0%.",
                chance,
                "percentunit",
                absent="No forecast",
            ),
            number(
                "Slack",
                "From the forecast's bound to the deadline. Below zero, the deadline is at risk.",
                each("deadline_slack_seconds"),
                "s",
                colors=("red", 0, "green"),
                absent="No forecast",
            ),
            progress_graph,
            graph(
                "Time left",
                "The deadline is safe while the bound stays under it.",
                {
                    "Forecast": f"{finish} - time()",
                    "Bound": f"{each('forecast_bound_timestamp_seconds')} - time()",
                    "Deadline": f"({self.deadline} unless {self._ended}) - time()",
                },
                "s",
                limits=["Deadline"],
                width=8,
            ),
            graph(
                "Chance of meeting the deadline",
                "Workers are added to hold it at the confidence, if the budget allows.",
                {"Chance": chance, "Confidence": each("confidence")},
                "percentunit",
                limits=["Confidence"],
                width=8,
            ).max(1),
        ]

    def cost(self) -> list[Panel]:
        each, spent, budget = self.series.each, self.spent, self.series.each("budget")
        expected = f"({spent} and {self._ended}) or {each('forecast_cost')}"
        return [
            number("Spent", "In the currency of the pools' prices.", spent, width=6),
            number(
                "Expected in all", "By the latest plan.", expected, absent="No forecast", width=6
            ),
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
                {"{{pool}}": each("cost", "pool"), "Expected": expected, "Budget": budget},
                stacked=True,
                limits=["Expected", "Budget"],
                width=16,
            ),
            bars(
                "Idle paid time",
                "How long priced workers were ready and not used. Each counts once it has ended.",
                "{{pool}}",
                self.series.final("idle_paid_seconds_total", "pool"),
                "s",
            ),
        ]

    def causes(self, members: Panel) -> list[Panel]:
        each, final = self.series.each, self.series.final
        conditions = each("condition", "condition", "reason")
        return [
            graph(
                "Workers by pool",
                "Ready or not.",
                {"{{pool}}": each("workers", "pool")},
                stacked=True,
                width=8,
            ),
            graph(
                "Workers by state",
                "Workers that stay `starting` wait for a node or an image.",
                {"{{state}}": f"sum by (state) ({each('workers_by_state', 'pool', 'state')})"},
                stacked=True,
                width=8,
            ),
            members,
            listing(
                "Conditions that hold",
                f"`kubectl describe ensemble{self.noun}` has their messages.",
                {None: f"max by (condition, reason) ({conditions})"},
                width=8,
            ),
            graph(
                "Decisions",
                "How many so far, by reason. `stretto report` has the words of each.",
                {"{{reason}}": each("decisions_total", "reason")},
                width=16,
            ),
            bars(
                "Members that succeeded", "By pool.", "{{pool}}", each("succeeded_members", "pool")
            ),
            bars(
                "Failures",
                "Of members, whether or not a retry was left.",
                "{{reason}} on {{pool}}",
                final("failures_total", "pool", "reason"),
            ),
            bars(
                "Preemptions",
                "Workers that were lost after they had become ready.",
                "{{pool}}",
                final("preemptions_total", "pool"),
            ),
            self._durations("Members' runtimes", "member_runtime_seconds"),
            self._durations("Workers' start-up times", "worker_startup_seconds"),
        ]

    def _durations(self, title: str, name: str) -> Panel:
        each = self.series.each
        total, count = each(f"{name}_sum", "pool"), each(f"{name}_count", "pool")
        high = f"histogram_quantile(0.9, {each(f'{name}_bucket', 'pool', 'le')}) >= 0"
        return graph(
            title,
            "Of all so far. The mean is exact, and the percentile is estimated from wide buckets.",
            {"{{pool}}, mean": f"{total} / ({count} > 0)", "{{pool}}, 90th percentile": high},
            "s",
        )
