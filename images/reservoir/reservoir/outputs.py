"""What a finished run leaves behind: well curves, final fields, and a few headline numbers."""

import csv
from pathlib import Path

import numpy as np

from reservoir.model import Model
from reservoir.restart import write_state
from reservoir.state import State, WellRow
from reservoir.wells import INJECTOR

BREAKTHROUGH_WATER_CUT = 0.01


def write_outputs(state: State) -> None:
    with Path("wells.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(WellRow._fields)
        writer.writerows(state.history)
    write_state(Path("state.npz"), state)


def summarise(model: Model, state: State, first_day: float = 0.0) -> dict[str, float | None]:
    """Physical results only, so that runs with different solvers or ranks can be compared."""
    rows = [row for row in state.history if row.well != INJECTOR]
    ends = sorted({row.day for row in rows})
    length = dict(zip(ends, np.diff(ends, prepend=first_day).tolist(), strict=True))
    oil = sum(row.oil_rate * length[row.day] for row in rows)
    last = [row for row in rows if row.day == state.day]
    oil_rate, water_rate = sum(row.oil_rate for row in last), sum(row.water_rate for row in last)
    initial_oil = model.cell_pore_volume * state.saturation.size * (1 - model.fluids.connate_water)
    return {
        "day": state.day,
        "oil_produced": oil,
        "water_produced": sum(row.water_rate * length[row.day] for row in rows),
        "recovery": oil / initial_oil,
        "water_cut": water_rate / (oil_rate + water_rate),
        "breakthrough_day": next(
            (row.day for row in rows if row.water_cut >= BREAKTHROUGH_WATER_CUT), None
        ),
    }
