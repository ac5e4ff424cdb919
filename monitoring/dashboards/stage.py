"""One stage: will it finish in time, at what cost, and why."""

from typing import Final

from grafana_foundation_sdk.models.dashboard import Dashboard

from monitoring import layout, queries
from monitoring.dashboards.story import Story
from monitoring.panels import graph, number

UID: Final = "stretto-stage"


def build() -> Dashboard:
    story = Story("stage")
    stage, left = story.series, queries.members_left(story.series)
    allowed = f"({story.deadline} - {stage.each('start_timestamp_seconds')} > 0)"
    share = f"clamp(({story.deadline} - time()) / {allowed}, 0, 1)"
    burn_down = graph(
        "Burn-down",
        "Members left, against an even pace from the start that ends at the deadline.",
        {"Left": left, "Even pace": f"{stage.total('members', 'state')} * {share}"},
        limits=["Even pace"],
        width=8,
    )
    members = graph(
        "Members by state",
        "As in the stage's status.",
        {"{{state}}": stage.each("members", "state")},
        stacked=True,
        width=8,
    )
    rows = {
        "Will it finish in time?": story.time(
            number("Members left", "Waiting or running.", left), burn_down
        ),
        "At what cost?": story.cost(),
        "Why?": story.causes(members),
    }
    description = "Whether one stage will finish in time, at what cost, and why."
    return layout.dashboard(UID, "Stretto / Stage", description, story.variables, rows)
