"""What an update leaves beside the members: their table, the fit to the data, and the summary."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from assimilate.analysis import Array
from assimilate.files import PARAMETERS
from assimilate.members import Member
from assimilate.observations import Observations
from assimilate.options import SOURCE, Run
from assimilate.selection import Fate

# Stretto takes a summary of up to 16 KiB. analysis.json has the rest.
_LISTED = 40


@dataclass(frozen=True)
class Outcome:
    members: list[Member]
    dropped: dict[int, str]
    observations: Observations
    fates: list[Fate]
    parameters: Array
    before: Array
    after: Array
    """Residuals of the observations that were used, in units of their errors."""
    spreads: dict[str, list[float]]


def write_report(run: Run, outcome: Outcome, directory: Path) -> dict[str, Any]:
    """Returns the summary."""
    rows = []
    for member, values in zip(outcome.members, outcome.parameters.tolist(), strict=True):
        rows.append([member.index, *values])
        if run.parameters:
            parameters = member.parameters | dict(zip(run.parameters, values, strict=True))
            path = directory / "members" / str(member.index) / PARAMETERS
            path.write_text(json.dumps(parameters) + "\n")
    _write_table(directory / "members.csv", [SOURCE, *run.parameters], rows)
    _write_fit(directory / "fit.csv", outcome)

    summary = {
        "method": run.method,
        "cycle": run.cycle,
        "alpha": run.alpha,
        "misfit": _misfit(outcome.before),
        "misfit_after": _misfit(outcome.after),
        "spread": _spread(outcome.before),
        "spread_after": _spread(outcome.after),
        "members": len(outcome.members),
        "members_dropped": len(outcome.dropped),
        **{f"observations_{fate}": outcome.fates.count(fate) for fate in Fate},
    }
    spreads = {name: {"before": a, "after": b} for name, (a, b) in outcome.spreads.items()}
    whole = summary | {"spreads": spreads, "dropped": outcome.dropped}
    (directory / "analysis.json").write_text(json.dumps(whole, indent=2) + "\n")
    return summary | {
        "spreads": dict(list(spreads.items())[:_LISTED]),
        "dropped": list(outcome.dropped)[:_LISTED],
    }


def _misfit(residuals: Array) -> float | None:
    return float(np.mean(residuals**2)) if residuals.size else None


def _spread(residuals: Array) -> float | None:
    return math.sqrt(residuals.var(axis=0, ddof=1).mean()) if residuals.size else None


def _write_fit(path: Path, outcome: Outcome) -> None:
    observations = outcome.observations
    responses = np.array([member.responses for member in outcome.members])
    with np.errstate(all="ignore"):
        mean, spread = responses.mean(axis=0), responses.std(axis=0, ddof=1)
    numbers = np.column_stack([observations.values, observations.errors, mean, spread]).tolist()
    rows = (
        [
            # A spreadsheet would take such a name for a formula.
            f"'{key.name}" if key.name.startswith(("=", "+", "-", "@")) else key.name,
            "NA" if key.time is None else key.time,
            *(each if math.isfinite(each) else "NA" for each in row),
            fate,
        ]
        for key, row, fate in zip(observations.keys, numbers, outcome.fates, strict=True)
    )
    _write_table(path, ["name", "time", "value", "error", "mean", "spread", "status"], rows)


def _write_table(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(names)
        writer.writerows(rows)
