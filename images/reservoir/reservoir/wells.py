"""Vertical wells, open in every layer, coupled to their cells by Peaceman's index."""

import math

import numpy as np

from reservoir.errors import BadInputError
from reservoir.grid import Grid
from reservoir.model import DARCY, Field, Model

INJECTOR = "INJ"


class Wells:
    """The wells' connections to this rank's cells. Well 0 is the injector."""

    def __init__(self, model: Model, grid: Grid, permeability: Field) -> None:
        columns = well_columns(model)
        self.names = list(columns)
        self._comm = grid.comm
        x, y = np.array(list(columns.values())).T[:, :, None]
        self._well, self.cell = np.nonzero((grid.position[0] == x) & (grid.position[1] == y))
        self.injects = self._well == 0
        self.index: Field = _peaceman(model) * permeability[self.cell]

    def total(self, per_connection: Field) -> Field:
        """The sum for each well, over all ranks."""
        part = np.bincount(self._well, per_connection, len(self.names)).astype(np.float64)
        total = np.empty_like(part)
        self._comm.Allreduce(part, total)
        return total


def well_columns(model: Model) -> dict[str, tuple[int, int]]:
    nx, ny, _ = model.cells
    east, north = nx - 1, ny - 1
    if model.pattern == "pair":
        if nx * ny < 2:
            raise BadInputError("--wells pair needs at least 2 cells in x or y. Refine --grid.")
        return {INJECTOR: (0, 0), "P1": (east, north)}
    if min(nx, ny) < 3:
        raise BadInputError(
            "--wells five-spot needs at least 3 cells in x and in y. "
            "Refine --grid, or use --wells pair."
        )
    return {
        INJECTOR: (nx // 2, ny // 2),
        "P1": (0, 0),
        "P2": (east, 0),
        "P3": (0, north),
        "P4": (east, north),
    }


def _peaceman(model: Model) -> float:
    """A connection's index, per millidarcy."""
    dx, dy, dz = (float(length) for length in model.spacing)
    equivalent_radius = 0.14 * math.hypot(dx, dy)
    if equivalent_radius <= model.well_radius:
        raise BadInputError(
            f"cells of {dx:g} by {dy:g} m are too small for a well of radius "
            f"{model.well_radius:g} m. Coarsen --grid, or lower --well-radius below "
            f"{equivalent_radius:.3g}."
        )
    return DARCY * 2 * math.pi * dz / math.log(equivalent_radius / model.well_radius)
