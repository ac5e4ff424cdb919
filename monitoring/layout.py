"""What every dashboard has: its data source, its variables, its rows, and links to the others."""

from collections.abc import Mapping, Sequence
from typing import Final

from grafana_foundation_sdk.builders import dashboard as builders
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.common import DataSourceRef

DATASOURCE: Final = DataSourceRef(type_val="prometheus", uid="${datasource}")
_TAG: Final = "stretto"

Panel = Builder[models.Panel]


def dashboard(
    uid: str,
    title: str,
    description: str,
    variables: Sequence[builders.QueryVariable],
    rows: Mapping[str, Sequence[Panel]],
) -> models.Dashboard:
    """Panels are laid out from left to right, and a line is full at a width of 24."""
    others = builders.DashboardLink("Stretto").type(models.DashboardLinkType.DASHBOARDS)
    source = builders.DatasourceVariable("datasource").label("Data source").type("prometheus")
    board = (
        builders.Dashboard(title)
        .uid(uid)
        .description(description)
        .tags([_TAG])
        .time("now-3h", "now")
        .refresh("30s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.tags([_TAG]).keep_time(True).include_vars(True))
        .variables([source, *variables])
    )
    for heading, panels in rows.items():
        board.with_row(builders.Row(heading))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for number, each in enumerate(built.panels or [], 1):
        each.id_val = number
    return built


def one_of(label: str, series: str) -> builders.QueryVariable:
    """Match it with `=`: Grafana leaves the dots in a single value as they are."""
    return _variable(label, label, series)


def some_of(label: str, series: str) -> builders.QueryVariable:
    """Match it with `=~`: Grafana escapes these values for a regular expression.

    Its name is the label's plural. Links pass variables on by name, and a dashboard that takes one
    namespace would keep an "All" and show nothing.
    """
    everything = models.VariableOption(text="All", value="$__all")
    variable = _variable(f"{label}s", label, series)
    return variable.multi(True).include_all(True).all_value(".+").current(everything)


def _variable(name: str, label: str, series: str) -> builders.QueryVariable:
    return (
        builders.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
        .allow_custom_value(False)
    )
