"""The well data as `assimilate` reads them: exact as responses, and with noise as observations."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from reservoir.model import Gauges, Model
from reservoir.state import State, WellRow
from reservoir.wells import INJECTOR, well_columns


def write_responses(state: State) -> None:
    rows = ((name, row.day, value) for name, row, value in _measured(state))
    _write(Path("responses.csv"), ("name", "time", "value"), rows)


def write_observations(model: Model, state: State, gauges: Gauges, seed: int) -> None:
    # A stream apart from the one that drew the permeability.
    rng = np.random.default_rng([seed, 1])
    columns = well_columns(model)
    rows = []
    for name, row, value in _measured(state):
        if round(row.day - gauges.until, 9) <= 0:
            error = gauges.bhp_error if row.well == INJECTOR else gauges.rate_error
            x, y = ((np.array(columns[row.well]) + 0.5) * model.spacing[:2]).tolist()
            rows.append((name, row.day, rng.normal(value, error), error, x, y))
    _write(Path("observations.csv"), ("name", "time", "value", "error", "x", "y"), rows)


def _measured(state: State) -> Iterator[tuple[str, WellRow, float]]:
    """What is not set: the injector's pressure, and the producers' rates."""
    for row in state.history:
        for quantity in ("bhp",) if row.well == INJECTOR else ("oil_rate", "water_rate"):
            yield f"{row.well}.{quantity}", row, getattr(row, quantity)


def _write(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(names)
        writer.writerows(rows)
