"""Matrices from a stencil: an array [7, cell] of each cell's own weight, and then its faces'."""

import numpy as np
from petsc4py import PETSc

from reservoir.grid import Grid
from reservoir.model import Field


def allocate_matrix(grid: Grid) -> PETSc.Mat:
    """A matrix over all ranks, which `setValuesCOO` fills from a stencil."""
    sizes = (grid.count, None)
    matrix = PETSc.Mat().create(grid.comm)
    matrix.setSizes((sizes, sizes))
    matrix.setType(PETSc.Mat.Type.AIJ)
    # PETSc passes over a negative index.
    columns = np.vstack([grid.numbers, np.where(grid.is_open, grid.numbers_beyond, -1)])
    matrix.setPreallocationCOO(
        np.tile(grid.numbers, len(columns)).astype(PETSc.IntType),
        columns.ravel().astype(PETSc.IntType),
    )
    return matrix


class PackedRows:
    """This rank's rows without their zeros, as a matrix that applies to a Halo's values.

    Upwinding leaves four weights of the seven, but which ones changes with the flow. So the
    arrays are allocated once, and PETSc is given a new view of them each time.
    """

    def __init__(self, grid: Grid) -> None:
        self._shape = grid.count, grid.count + len(grid.ghosts)
        cells = np.arange(grid.count)
        columns = np.vstack([cells, grid.beyond])
        # Row after row, and within a row by column, as PETSc wants them.
        self._order = (np.argsort(columns.T) * grid.count + cells[:, None]).ravel()
        self._all_columns = columns.take(self._order).astype(PETSc.IntType)
        self._all_weights = np.empty(columns.size)
        self._starts = np.zeros(grid.count + 1, PETSc.IntType)
        self._columns = np.empty_like(self._all_columns)
        self._weights = np.empty_like(self._all_weights)

    def matrix(self, stencil: Field) -> PETSc.Mat:
        """It holds until the next call. A wall's weight must be 0."""
        stencil.take(self._order, out=self._all_weights, mode="clip")
        kept = np.flatnonzero(self._all_weights != 0)
        np.cumsum((stencil != 0).sum(axis=0, dtype=np.uint8), out=self._starts[1:])
        columns = self._all_columns.take(kept, out=self._columns[: len(kept)], mode="clip")
        weights = self._all_weights.take(kept, out=self._weights[: len(kept)], mode="clip")
        return PETSc.Mat().createAIJWithArrays(
            self._shape, (self._starts, columns, weights), comm=PETSc.COMM_SELF
        )
