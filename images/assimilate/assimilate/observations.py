"""The table of observations. Stretto's reader of design tables makes it cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from assimilate.analysis import Array
from assimilate.errors import BadInputError
from assimilate.keys import Key, number, read_time
from stretto.parameters import tables
from stretto.parameters.table import TableError

_HEADINGS = {
    "name": ("name", "key", "response"),
    "time": ("time", "day", "days", "date"),
    "value": ("value",),
    "error": ("error", "std", "sigma"),
    "x": ("x",),
    "y": ("y",),
    "z": ("z",),
}
_MISSING = ("na", "n/a", "nan", "null", "none", "-")


@dataclass(frozen=True)
class Observations:
    keys: list[Key]
    values: Array
    """NaN where the observation is missing."""
    errors: Array
    positions: Array


def read_observations(
    path: Path, sheet: str | None = None, decimal: Literal["Point", "Comma"] | None = None
) -> Observations:
    try:
        table = tables.read(path.read_bytes(), str(path), sheet=sheet, decimal=decimal)
    except OSError as error:
        raise BadInputError(
            f"cannot read {path}: {error.strerror}. Name the table with --observations."
        ) from None
    except TableError as error:
        advice = "\nFor a missing observation, write NA." if "cell is empty" in str(error) else ""
        raise BadInputError(f"{error}{advice}") from None

    columns = _columns(table.names, path)
    keys, rows = [], []
    for index in range(len(table.rows)):
        row = table.row(index)
        cells = {meaning: row[name] for meaning, name in columns.items()}
        try:
            keys.append(Key(cells["name"], read_time(cells.get("time", ""))))
            rows.append(_numbers(cells))
        except ValueError as error:
            raise BadInputError(
                f'{path}, observation {index + 1} ("{cells["name"]}"): {error}. Correct it.'
            ) from None
    numbers = np.array(rows)
    return Observations(keys, numbers[:, 0], numbers[:, 1], numbers[:, 2:])


def _columns(names: Sequence[str], path: Path) -> dict[str, str]:
    columns = {}
    for meaning, headings in _HEADINGS.items():
        # The reader has made "Time (days)" Time__days_.
        found = [name for name in names if name.lower().split("__")[0].strip("_") in headings]
        if len(found) > 1:
            raise BadInputError(
                f'{path}: "{found[0]}" and "{found[1]}" could both be the {meaning}. Rename one.'
            )
        if found:
            columns[meaning] = found[0]
        elif meaning in ("name", "value", "error"):
            raise BadInputError(
                f'{path} has no column "{meaning}", only {", ".join(names)}. It needs name, value '
                "and error, and may have time, x, y and z."
            )
    return columns


def _numbers(cells: dict[str, str]) -> list[float]:
    value, error, *position = (
        _number(cells.get(meaning, "NA"), meaning) for meaning in ("value", "error", "x", "y", "z")
    )
    if not math.isnan(value) and not error > 0:
        raise ValueError(f"its error is {cells['error']}, and must be a standard deviation above 0")
    return [value, error, *position]


def _number(cell: str, meaning: str) -> float:
    if cell.lower() in _MISSING:
        return math.nan
    try:
        if math.isfinite(value := number(cell)):
            return value
    except ValueError:
        pass
    raise ValueError(f'its {meaning}, "{cell}", is neither a number nor NA')
