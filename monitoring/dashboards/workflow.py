"""One workflow: will it finish in time, how far is each step, at what cost, and why."""

from typing import Final

from grafana_foundation_sdk.models.dashboard import Dashboard

from monitoring import layout
from monitoring.dashboards.story import Story
from monitoring.layout import Panel
from monitoring.panels import bars, graph, listing, number

UID: Final = "stretto-workflow"

_STORY: Final = Story("workflow")
_WORKFLOW: Final = _STORY.series


def build() -> Dashboard:
    finished = "Each cycle of a step counts."
    runs = number("Steps run", finished, _WORKFLOW.total("step_runs_total", "step"))
    progress = graph(
        "Runs by step",
        "How many times each has succeeded. A loop that keeps its pace is a straight line.",
        {"{{step}}": _WORKFLOW.each("step_runs_total", "step")},
        width=8,
    )
    running = _WORKFLOW.each("step_phase", "step", where='phase="Running"')
    members = graph(
        "Members left by step",
        "Waiting or running, in the steps that run.",
        {"{{step}}": f"{_members('waiting|running')} and on (step) {running}"},
        stacked=True,
        width=8,
    )
    rows = {
        "Will it finish in time?": _STORY.time(runs, progress),
        "Steps": _steps(),
        "At what cost?": _STORY.cost(),
        "Why?": _STORY.causes(members),
    }
    description = "Whether one workflow will finish in time, at what cost, and why."
    return layout.dashboard(UID, "Stretto / Workflow", description, _STORY.variables, rows)


def _members(states: str) -> str:
    counts = _WORKFLOW.each("step_members", "step", "state", where=f'state=~"{states}"')
    return f"sum by (step) ({counts})"


def _steps() -> list[Panel]:
    def by_step(name: str, *labels: str) -> str:
        return f"max by ({', '.join(['step', *labels])}) ({_WORKFLOW.raw(name)})"

    between = f"clamp_min({_STORY.spent} - {_WORKFLOW.total('step_cost', 'step')}, 0)"
    named = f'label_replace({between}, "step", "(between steps)", "", "")'
    return [
        listing(
            "Steps",
            "The members are those of the latest run, and the cost is that of all runs.",
            {
                None: by_step("step_phase", "phase"),
                "Cycle": by_step("step_cycle"),
                "Runs": by_step("step_runs_total"),
                "Members left": _members("waiting|running"),
                "Succeeded": _members("succeeded"),
                "Failed": _members("failed"),
                "Spent": by_step("step_cost"),
            },
            width=16,
        ),
        bars(
            "Cost by step",
            "Between steps, workers are kept warm or started ahead for the next.",
            "{{step}}",
            f"{_WORKFLOW.each('step_cost', 'step')} or {named}",
        ),
    ]
