"""What the steps of a history match left, read from their downloaded outputs."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stretto.errors import StrettoError

Array = NDArray[np.float64]


class Key(NamedTuple):
    name: str
    day: float


@dataclass(frozen=True)
class Curves:
    """Well data, with a row for each member and a column for each key."""

    keys: list[Key]
    values: Array

    def at(self, keys: list[Key]) -> Array:
        column = {key: index for index, key in enumerate(self.keys)}
        return self.values[:, [column[key] for key in keys]]


@dataclass(frozen=True)
class Runs:
    observed: Curves
    errors: dict[str, float]
    """The standard deviation of each quantity's observations."""
    truth: Curves
    prior: Curves
    rerun: Curves
    """The posterior's permeability, run through the observed period from day 0."""
    prediction: Curves
    """The posterior, carried on from its last updated state."""
    true_rock: Array
    prior_rock: Array
    posterior_rock: Array
    """Permeability in mD, indexed [member, z, y, x]."""


def read_runs(truth: Path, baseline: Path, rerun: Path, prediction: Path) -> Runs:
    """Each is the directory of that step's members, which are named by their indexes."""
    try:
        rows = _rows(truth / "0/observations.csv")
        return Runs(
            observed=_curves([truth / "0"], "observations.csv"),
            errors={row["name"]: float(row["error"]) for row in rows},
            truth=_curves(_members(truth)),
            prior=_curves(_members(baseline)),
            rerun=_curves(_members(rerun)),
            prediction=_curves(_members(prediction)),
            true_rock=_rock(truth),
            prior_rock=_rock(baseline),
            posterior_rock=_rock(rerun),
        )
    except OSError as error:
        raise StrettoError(
            f"Cannot read {error.filename}: {error.strerror}. Download the step's outputs again."
        ) from error


def _members(step: Path) -> list[Path]:
    if members := [each for each in step.iterdir() if each.name.isdecimal()]:
        return sorted(members, key=lambda each: int(each.name))
    raise StrettoError(f"{step} holds no members. Download the step's outputs again.")


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _curves(members: list[Path], file: str = "responses.csv") -> Curves:
    tables = [
        # Rounded, since a restarted run adds up its days in another order.
        {
            Key(row["name"], round(float(row["time"]), 6)): float(row["value"])
            for row in _rows(member / file)
        }
        for member in members
    ]
    keys = list(tables[0])
    return Curves(keys, np.array([[table[key] for key in keys] for table in tables]))


def _rock(step: Path) -> Array:
    fields = []
    for member in _members(step):
        with np.load(member / "state.npz") as state:
            fields.append(state["permeability"])
    return np.array(fields)
