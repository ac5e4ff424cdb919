"""The table and the chart of docs/speed.md."""

import json
import math
import re
from pathlib import Path
from statistics import median

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.speed.results import Panel, Result, Row

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
CHART = PAGE.parent / "images" / "speed.png"
_TABLE = re.compile(r"^\| case.*\n(\|.*\n)+", re.MULTILINE)
_OURS, _OTHERS = "#2a6fb0", "#b0b7bf"


def read(path: Path) -> Result:
    saved = json.loads(path.read_text())
    return Result([Row(**row) for row in saved["rows"]], [Panel(**p) for p in saved["panels"]])


def line(row: Row) -> str:
    verdict = {True: "met", False: "**missed**", None: ""}[row.met]
    return f"| {' | '.join([row.case, row.stretto, row.beside, row.target, verdict])} |"


def write(results: list[Result], cores: int) -> None:
    heading = [f"| case, on {cores} cores | Stretto | beside | target | |", "|---|---|---|---|---|"]
    table = "\n".join(heading + [line(row) for result in results for row in result.rows]) + "\n"
    text, found = _TABLE.subn(lambda _: table, PAGE.read_text(), count=1)
    if not found:
        raise SystemExit(f"{PAGE} has no table that begins with `| case`. Put one back.")
    PAGE.write_text(text)
    _draw([panel for result in results for panel in result.panels])
    print(f"Wrote {PAGE} and {CHART}.")


def _draw(panels: list[Panel]) -> None:
    rows = math.ceil(len(panels) / 2)
    figure = Figure(figsize=(11, 2.1 * rows), layout="constrained")
    for index, panel in enumerate(panels, 1):
        _bars(figure.add_subplot(rows, 2, index), panel)
    figure.savefig(CHART, dpi=110)


def _bars(axes: Axes, panel: Panel) -> None:
    names = list(panel.rounds)
    # A panel that compares Stretto with itself does not name it.
    peers = any(name.startswith("Stretto") for name in names)
    colours = [_OURS if name.startswith("Stretto") or not peers else _OTHERS for name in names]
    axes.barh(names, [median(each) for each in panel.rounds.values()], 0.6, color=colours)
    longest = max(map(max, panel.rounds.values()))
    for place, rounds in enumerate(panel.rounds.values()):
        axes.plot(rounds, [place] * len(rounds), "|", color="black", markersize=6)
        middle = median(rounds)
        label = f"{middle:,.0f}" if middle >= 100 else f"{middle:.3g}"
        axes.text(max(rounds) + longest / 50, place, label, va="center", fontsize=9)
    axes.set(xlim=(0, 1.15 * longest), ylim=(len(names) - 0.4, -0.6), xlabel=panel.unit)
    axes.set_title(panel.title, loc="left", fontsize=10, fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
