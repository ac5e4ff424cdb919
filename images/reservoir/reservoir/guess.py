"""A first guess for each pressure solve, from the solutions before it."""

import numpy as np
from petsc4py import PETSc

from reservoir.grid import Grid
from reservoir.model import Field

# Each one costs a product with the matrix, which is nearly half of an iteration.
_KEPT = 4


class Guess:
    """The combination of the last solutions whose error, in the matrix's norm, is least.

    So it is never worse than the last solution alone. PETSc's Fischer guess does the same, but
    forgets its solutions whenever the matrix changes.
    """

    def __init__(self, grid: Grid, matrix: PETSc.Mat) -> None:
        self._comm, self._matrix = grid.comm, matrix
        # The last solution and its backward differences. The solutions themselves are too alike.
        self._basis, self._products = np.zeros((2, _KEPT, grid.count))
        self._known = 0
        self._views = [
            [PETSc.Vec().createWithArray(row, (grid.count, None), comm=grid.comm) for row in rows]
            for rows in zip(self._basis, self._products, strict=True)
        ]

    def remember(self, solution: Field) -> None:
        self._known = min(self._known + 1, _KEPT)
        for row in self._basis[: self._known]:
            row[:], solution = solution, solution - row

    def make(self, source: Field) -> Field:
        """Collective. For the matrix as it is now."""
        last: Field = self._basis[0]
        if self._known < 2:
            return last
        for vector, product in self._views[: self._known]:
            self._matrix.mult(vector, product)
        basis, products = self._basis[: self._known], self._products[: self._known]
        part = np.vstack([products @ basis.T, basis @ (source - products[0])])
        total = np.empty_like(part)
        self._comm.Allreduce(part, total)
        if not np.isfinite(total).all():
            return last  # The solve will fail, and say why.
        gram, residual = total[:-1], total[-1]
        # A difference is 0 once the flow is steady.
        norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
        weights = np.linalg.lstsq(gram / np.outer(norms, norms), residual / norms, rcond=1e-12)[0]
        correction: Field = (weights / norms) @ basis
        return last + correction
