"""The prior, the posterior and the truth: the producers' curves above, and the rock below."""

from typing import Final

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from stretto.cli import drawing
from stretto.cli.history_match.runs import Array, Curves, Runs
from stretto.cli.history_match.scoring import BAND, Score

_PRIOR: Final = "#c3cad2"
_POSTERIOR: Final = "#2f6fb2"
_OBSERVED: Final = "#e69f00"
# Where the five-spot's wells are, as shares of the reservoir's sides.
_WELLS: Final = {"INJ": (0.5, 0.5), "P1": (0, 0), "P2": (1, 0), "P3": (0, 1), "P4": (1, 1)}


def draw(runs: Runs, score: Score) -> Figure:
    figure = drawing.figure(
        8.6,
        f"A history match of {len(runs.prediction.values)} members: the misfit fell "
        f"{score.fall:.1f}-fold, from {score.prior.misfit:.1f} to {score.posterior.misfit:.1f}",
        f"After the last observation the forecast is off by {score.posterior.forecast_error:.1f} "
        f"standard errors (the prior by {score.prior.forecast_error:.1f}), and its band holds "
        f"{score.posterior.coverage:.0%} of the truth.",
    )
    rows = figure.add_gridspec(3, 1, height_ratios=(1, 1, 1.35))
    producers = [well for well in _WELLS if well != "INJ"]
    for row, fluid in enumerate(("oil", "water")):
        panels = rows[row].subgridspec(1, len(producers)).subplots(sharey=True, squeeze=False)[0]
        for axes, well in zip(panels, producers, strict=True):
            _curves(axes, runs, f"{well}.{fluid}_rate")
            drawing.tidy(axes, f"{fluid}, m³/day" if axes is panels[0] else "")
            if row == 0:
                axes.set_title(well, color=drawing.INK, size=10)
            else:
                axes.set_xlabel("day", color=drawing.MUTED, size=9)
        panels[0].set_ylim(bottom=-3 * runs.errors[f"{producers[0]}.{fluid}_rate"])
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=5,
        frameon=False,
        fontsize=9,
    )
    _rock(figure, list(rows[2].subgridspec(1, 4).subplots(squeeze=False)[0]), runs)
    return figure


def _series(curves: Curves, name: str) -> tuple[list[float], Array]:
    keys = [key for key in curves.keys if key.name == name]
    return [key.day for key in keys], curves.at(keys)


def _curves(axes: Axes, runs: Runs, name: str) -> None:
    band = f"{BAND[0]}–{BAND[1]}%"
    for curves, colour, alpha, label in (
        (runs.prior, _PRIOR, 0.6, f"prior, {band}"),
        (runs.rerun, _POSTERIOR, 0.35, f"posterior, run again from day 0, {band}"),
        (runs.prediction, _POSTERIOR, 0.7, f"its forecast, {band}"),
    ):
        days, values = _series(curves, name)
        low, high = np.percentile(values, BAND, axis=0)
        axes.fill_between(days, low, high, color=colour, alpha=alpha, linewidth=0, label=label)
    days, values = _series(runs.truth, name)
    axes.plot(days, values[0], color=drawing.INK, linewidth=1.1, label="truth")
    axes.set_xlim(0, days[-1])
    days, values = _series(runs.observed, name)
    axes.plot(days, values[0], "o", color=_OBSERVED, markersize=2.8, label="observed")
    axes.axvline(days[-1], color=drawing.MUTED, linewidth=0.8, linestyle=":")


def _rock(figure: Figure, panels: list[Axes], runs: Runs) -> None:
    def mean(fields: Array) -> Array:
        result: Array = np.exp(np.log(fields).mean(axis=(0, 1)))
        return result

    maps = {
        "prior, mean": mean(runs.prior_rock),
        "posterior, mean": mean(runs.posterior_rock),
        "posterior, one member": mean(runs.posterior_rock[:1]),
        "truth": mean(runs.true_rock),
    }
    scale = LogNorm(*np.percentile(runs.prior_rock, (0.5, 99.5)))
    for axes, (title, field) in zip(panels, maps.items(), strict=True):
        image = axes.imshow(field, norm=scale, origin="lower", extent=(0, 1, 0, 1))
        axes.set_title(title, color=drawing.INK, size=10)
        axes.set_axis_off()
        for well, place in _WELLS.items():
            x, y = (0.5 + 0.87 * (share - 0.5) for share in place)
            box = {"boxstyle": "round,pad=0.2", "color": "white", "alpha": 0.8}
            axes.text(x, y, well, ha="center", va="center", size=7, color=drawing.INK, bbox=box)
    bar = figure.colorbar(image, ax=panels, shrink=0.8, pad=0.015, extend="both")
    bar.ax.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    bar.ax.yaxis.set_major_formatter(ScalarFormatter())
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    bar.ax.tick_params(colors=drawing.MUTED, labelsize=9)
    bar.set_label("permeability, mD", color=drawing.INK, size=10)
