"""A field together with its values in the neighbouring cells of other ranks."""

import numpy as np
from petsc4py import PETSc

from reservoir.grid import Grid
from reservoir.model import Field


class Halo:
    """`values` starts with this rank's cells, which are `owned`. `exchange` fills in the rest."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.values: Field = np.zeros(grid.count + len(grid.ghosts))
        self.owned = self.values[: grid.count]
        self._vector = PETSc.Vec().createGhostWithArray(
            grid.ghosts.astype(PETSc.IntType), self.values, (grid.count, None), comm=grid.comm
        )
        self._alone = grid.comm.size == 1

    def exchange(self) -> None:
        if not self._alone:
            self._vector.ghostUpdate()

    def beyond_faces(self, field: Field, out: Field) -> Field:
        """The field on the far side of each face."""
        self.owned[:] = field
        self.exchange()
        # In its default mode, `take` writes to a copy first.
        return self.values.take(self._grid.beyond, out=out, mode="clip")
