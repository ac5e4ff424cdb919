"""The kinds of panel that the dashboards are made of.

Grafana's published schema takes only objects as the matchers and values of overrides. So no line
has a fill of its own, and no column a unit or a link: a column's title names its unit.
"""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import bargauge, common, stat, table, timeseries
from grafana_foundation_sdk.builders.dashboard import DashboardLink, FieldColor, ThresholdsConfig
from grafana_foundation_sdk.builders.prometheus import Dataquery
from grafana_foundation_sdk.models import common as looks
from grafana_foundation_sdk.models.dashboard import (
    DataTransformerConfig,
    DynamicConfigValue,
    FieldColorModeId,
    MatcherConfig,
    Threshold,
    ThresholdsMode,
)
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from monitoring.layout import DATASOURCE


def number(
    title: str,
    description: str,
    query: str,
    unit: str = "short",
    *,
    colors: tuple[str, float, str] | None = None,
    absent: str = "None",
    width: int = 4,
) -> stat.Panel:
    """`colors` is the one below a value, the value, and the one from there on."""
    steps = [Threshold(value=None, color=colors[0] if colors else "text")]
    if colors:
        steps.append(Threshold(value=colors[1], color=colors[2]))
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(DATASOURCE)
        .with_target(_query(0, query).instant())
        .reduce_options(_last())
        .graph_mode(looks.BigValueGraphMode.NONE)
        .thresholds(ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
        .unit(unit)
        .no_value(absent)
        .span(width)
        .height(4)
    )


def word(title: str, description: str, query: str, label: str) -> stat.Panel:
    """Shows a label's value."""
    target = _query(0, query).instant().legend_format("{{" + label + "}}")
    panel = number(title, description, query)
    return panel.targets([target]).text_mode(looks.BigValueTextMode.NAME)


def graph(
    title: str,
    description: str,
    queries: Mapping[str, str],
    unit: str = "short",
    *,
    stacked: bool = False,
    limits: Sequence[str] = (),
    width: int = 12,
) -> timeseries.Panel:
    """`queries` are by their legends. Those in `limits` are dashed, and not stacked."""
    legend = common.VizLegendOptions().show_legend(True).placement(looks.LegendPlacement.BOTTOM)
    tooltip = common.VizTooltipOptions().mode(looks.TooltipDisplayMode.MULTI)
    panel = (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(DATASOURCE)
        .legend(legend.display_mode(looks.LegendDisplayMode.LIST))
        .tooltip(tooltip.sort(looks.SortOrder.DESCENDING))
        .color_scheme(FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
        .axis_soft_min(0)
        .line_width(2)
        .unit(unit)
        .span(width)
        .height(8)
    )
    if stacked:
        panel.stacking(common.StackingConfig().mode(looks.StackingMode.NORMAL))
        panel.fill_opacity(0 if limits else 40)
    for place, (name, query) in enumerate(queries.items()):
        panel.with_target(_query(place, query).range().legend_format(name))
    if limits:
        dashed = [
            DynamicConfigValue("custom.lineStyle", {"fill": "dash", "dash": [10, 10]}),
            DynamicConfigValue("custom.stacking", {"mode": "none"}),
        ]
        named = MatcherConfig("byNames", {"mode": "include", "names": list(limits)})
        panel.with_override(named, dashed)
    return panel


def bars(
    title: str, description: str, legend: str, query: str, unit: str = "short"
) -> bargauge.Panel:
    return (
        bargauge.Panel()
        .title(title)
        .description(description)
        .datasource(DATASOURCE)
        .with_target(_query(0, query).instant().legend_format(legend))
        # With one bar alone, Grafana would leave its name out.
        .display_name(legend.replace("{{", "${__field.labels.").replace("}}", "}"))
        .reduce_options(_last())
        .orientation(looks.VizOrientation.HORIZONTAL)
        .display_mode(looks.BarGaugeDisplayMode.BASIC)
        .color_scheme(FieldColor().mode(FieldColorModeId.FIXED).fixed_color("blue"))
        .min(0)
        .unit(unit)
        .no_value("None")
        .span(8)
        .height(8)
    )


def listing(
    title: str,
    description: str,
    columns: Mapping[str | None, str],
    *,
    link: str | None = None,
    width: int = 24,
) -> table.Panel:
    """A row for each set of the labels that all the queries keep.

    The query with no title is there for its labels alone. `link` is where a row leads.
    """
    panel = table.Panel().title(title).description(description).datasource(DATASOURCE)
    hidden, titles = {"Time": True}, {}
    for place, (heading, query) in enumerate(columns.items()):
        panel.with_target(_query(place, query).instant().format(PromQueryFormat.TABLE))
        name = f"Value #{ascii_uppercase[place]}"
        if heading is None:
            # Grafana drops the letter when there is only one query.
            hidden |= {name: True, "Value": True}
        else:
            titles[name] = heading
    if link:
        panel.data_links([DashboardLink("Open").url(link)])
    organized = {"excludeByName": hidden, "renameByName": titles}
    steps = [
        DataTransformerConfig(id_val="merge", options={}),
        DataTransformerConfig(id_val="organize", options=organized),
    ]
    return panel.transformations(steps).filterable(True).span(width).height(8)


def _query(place: int, expression: str) -> Dataquery:
    return Dataquery().ref_id(ascii_uppercase[place]).datasource(DATASOURCE).expr(expression)


def _last() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])
