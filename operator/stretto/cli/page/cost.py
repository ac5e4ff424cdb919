"""The cost over time and by pool, against the budget."""

import math
from collections.abc import Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element

from stretto.api import units
from stretto.cli import layout
from stretto.cli.page import forecast, markup, pools, sampling
from stretto.cli.page.chart import Axis, Chart, stairs, ticks
from stretto.cli.page.decisions import Decisions
from stretto.cli.page.markup import Child, clipped, tag
from stretto.cli.summary import PoolTotals
from stretto.core.journal import ForecastRecord, WorkerRecord

# A budget above this many times the cost would flatten it.
_FARTHEST_BUDGET = 4


def section(
    axis: Axis,
    decisions: Decisions,
    workers: Sequence[WorkerRecord],
    totals: Sequence[PoolTotals],
    forecasts: Sequence[ForecastRecord],
    budget: float | None,
) -> Element:
    spent = sum(worker.cost for worker in workers)
    if not spent:
        return markup.section("Cost", markup.note("Nothing has been spent."), _table(totals))
    forecasts = forecast.thinned(axis, forecasts)
    expected = [(f.time, f.cost) for f in forecasts if math.isfinite(f.cost)]
    high = max([spent, *(cost for _, cost in expected[-1:])])
    high = max([high, *(min(cost, 2 * high) for _, cost in expected)])
    if budget is not None and budget > _FARTHEST_BUDGET * high:
        budget = None
    high = 1.08 * max(high, budget or 0)
    chart = Chart(axis, "The cost over time, by pool", 160, 0, high)
    chart.scale(ticks(0, high, 5), "{:,g}".format)
    edges = axis.steps()
    below, entries, layers = [(edge, 0.0) for edge in edges], [], []
    for group in pools.groups(pool.name for pool in totals):
        paid = [w for w in workers if w.cost and w.pool in group.pools]
        if paid:
            spans = [(w.requested, layout.end(w, edges[-1]), w.cost) for w in paid]
            costs = sampling.accrued(spans, edges)
            above = [(time, base + cost) for (time, base), cost in zip(below, costs, strict=True)]
            chart.area(f"solid.{group.look}", above, below)
            entries.append((group.look, group.label))
            layers.append((clipped(group.label, 40), costs))
            below = above
    if forecasts:
        chart.line("billed", [*((f.time, f.spent) for f in forecasts), (edges[-1], spent)])
        entries.append(("line.billed", "billed"))
    if expected:
        chart.line("expected", stairs(expected, axis.window.now))
        entries.append(("line.expected", "forecast total"))
    if budget is not None:
        chart.level("budget", budget)
        entries.append(("line.budget", "budget"))
    for step, times in enumerate(pairwise(edges), 1):
        said = f"Used by {axis.since(times[1])}: about {units.money(below[step][1])}"
        chart.probe(times, said, *(f"{name}: {units.money(costs[step])}" for name, costs in layers))
    return markup.section(
        "Cost",
        markup.note("In the pools' currency. The areas spread each worker's bill over its life."),
        markup.legend(entries),
        decisions.marks(),
        chart.draw(decisions.guides()),
        _table(totals),
    )


def _table(totals: Sequence[PoolTotals]) -> Element | None:
    if not totals:
        return None
    groups = pools.groups(pool.name for pool in totals)
    looks = {name: group.look for group in groups for name in group.pools}

    def row(name: Child, some: Sequence[PoolTotals]) -> list[Child]:
        members, cost = sum(p.members for p in some), sum(p.cost for p in some)
        each = f"{cost / members:#.3g}".rstrip(".") if members and cost else "–"
        workers = sum(pool.workers for pool in some)
        return [name, f"{workers:,}", f"{members:,}", units.money(cost), each]

    rows = [
        row(tag("span", tag(f"i.swatch.{looks[pool.name]}"), pool.name), [pool]) for pool in totals
    ]
    if len(totals) > 1:
        rows.append(row(tag("b", "All pools"), totals))
    return markup.table(["Pool", "Workers", "Members", "Cost", "Per member"], rows)
