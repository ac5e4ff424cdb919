"""The ensemble's production curves, from the members' published outputs."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from stretto.cli import drawing
from stretto.cli.drawing import INK

_YEAR = 365.25
_MOST_CURVES = 500


class Curves(NamedTuple):
    """One member's field totals at the end of each time step."""

    years: NDArray[np.float64]
    oil_rate: NDArray[np.float64]
    water_cut: NDArray[np.float64]
    oil_produced: NDArray[np.float64]


def read(wells: Path) -> Curves:
    totals: dict[float, list[float]] = defaultdict(lambda: [0.0, 0.0])
    with wells.open(newline="") as file:
        for row in csv.DictReader(file):
            if row["well"] != "INJ":
                totals[float(row["day"])][0] += float(row["oil_rate"])
                totals[float(row["day"])][1] += float(row["water_rate"])
    days, (oil, water) = np.array(list(totals)), np.array(list(totals.values())).T
    return Curves(
        days / _YEAR, oil, water / (oil + water), np.cumsum(oil * np.diff(days, prepend=0))
    )


def figure(members: Sequence[Curves]) -> Figure:
    low, middle, high = np.percentile([m.oil_produced[-1] / 1000 for m in members], [10, 50, 90])
    picture = drawing.figure(
        4.3,
        f"Production of {len(members):,} member{'s' * (len(members) != 1)}, "
        "each with its own permeability field",
        f"The median member produces {middle:,.0f} thousand m³ of oil; "
        f"the middle 80% produce {low:,.0f} to {high:,.0f}.",
    )
    panels = (
        ("Oil rate (m³/day)", [m.oil_rate for m in members], "#009e73"),
        ("Water cut (%)", [100 * m.water_cut for m in members], "#2f6fb2"),
        ("Oil produced (thousand m³)", [m.oil_produced / 1000 for m in members], "#8c6d31"),
    )
    years = members[0].years
    for axes, (label, curves, colour) in zip(picture.subplots(1, 3), panels, strict=True):
        drawing.tidy(axes, label)
        shown = np.array(curves[:_MOST_CURVES]).T
        lines = axes.plot(years, shown, color=colour, lw=0.7, alpha=max(len(curves) ** -0.3, 0.1))
        bottom, median, top = np.percentile(curves, [10, 50, 90], axis=0)
        lines[0].set_label("a member")
        axes.plot(years, median, color=INK, linewidth=1.6, label="median")
        axes.plot(years, bottom, "--", color=INK, linewidth=0.9, label="10% and 90%")
        axes.plot(years, top, "--", color=INK, linewidth=0.9)
        axes.set_xlim(0, years[-1])
        axes.set_ylim(bottom=0)
        axes.set_xlabel("Years", color=INK, size=10)
    picture.axes[0].legend(frameon=False, fontsize=9, labelcolor=INK)
    return picture
