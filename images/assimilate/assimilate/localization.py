"""Where variables lie, and how much an observation counts at a distance.

Positions have a row for each place, and the columns x, y and z. NaN stands for "all along this
axis": a vertical well has no z, and a scalar parameter is everywhere.
"""

import math
from dataclasses import dataclass

import numpy as np

from assimilate.analysis import Array, Taper
from assimilate.errors import BadInputError


def gaspari_cohn(distance: Array) -> Array:
    """Gaspari and Cohn's fifth-order function, scaled to fall from 1 at 0 to 0 at 1."""
    result = np.zeros_like(distance)
    inner = distance <= 0.5
    r = 2 * distance[inner]
    result[inner] = 1 + r * r * (-5 / 3 + r * (5 / 8 + r * (1 / 2 - r / 4)))
    outer = (distance < 1) & ~inner
    r = 2 * distance[outer]
    # Factored, since the expanded form rounds to negative numbers near its end.
    result[outer] = np.square(np.square(2 - r)) * (r * (r + 2) - 0.5) / (12 * r)
    return result


class Localization:
    def __init__(self, observed_at: Array, radius: tuple[float, ...]) -> None:
        self._radius = np.array(radius)
        self._observed_at = observed_at / self._radius

    def taper(self, positions: Array) -> Taper:
        scaled = positions / self._radius
        # Most observations are out of reach of the box round a block, and then cost nothing.
        gap = np.maximum(
            scaled.min(axis=0) - self._observed_at, self._observed_at - scaled.max(axis=0)
        )
        near = np.flatnonzero(~(gap >= 1).any(axis=1))
        squared = np.zeros((len(near), len(scaled)))
        for observed, along in zip(self._observed_at[near].T, scaled.T, strict=True):
            if not (np.isnan(observed).all() or np.isnan(along).all()):
                # fmax turns NaN into 0.
                squared += np.fmax(np.square(np.subtract.outer(observed, along)), 0)
        return Taper(near, gaspari_cohn(np.sqrt(squared)))


@dataclass(frozen=True)
class RegularGrid:
    """Cells of one size, in arrays indexed [z, y, x], [y, x] or [x], with a corner at 0."""

    spacing: tuple[float, ...]

    def check(self, name: str, shape: tuple[int, ...]) -> None:
        if len(shape) > 3:
            raise BadInputError(
                f'the field "{name}" has {len(shape)} axes, and --spacing places up to 3. '
                "Make a field of each component, or give --positions."
            )

    def positions(self, shape: tuple[int, ...], cells: range) -> Array:
        result = np.full((len(cells), 3), np.nan)
        if shape:
            indexes = np.unravel_index(np.arange(cells.start, cells.stop), shape)
            for axis, index in enumerate(reversed(indexes)):
                result[:, axis] = (index + 0.5) * self.spacing[axis]
        return result


@dataclass(frozen=True)
class ListedCells:
    """A row of one to three coordinates for each cell, in the order of a flattened field."""

    coordinates: Array

    def check(self, name: str, shape: tuple[int, ...]) -> None:
        if math.prod(shape) != len(self.coordinates):
            raise BadInputError(
                f'the field "{name}" has {math.prod(shape):,} cells, and --positions has '
                f"{len(self.coordinates):,} rows. Give a row for each cell."
            )

    def positions(self, shape: tuple[int, ...], cells: range) -> Array:
        result = np.full((len(cells), 3), np.nan)
        result[:, : self.coordinates.shape[1]] = self.coordinates[cells.start : cells.stop]
        return result


Geometry = RegularGrid | ListedCells
