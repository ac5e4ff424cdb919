"""Keeps a multigrid preconditioner for as long as it fits the matrix.

Setting one up costs about as much as a solve. ILU is not kept: it costs three iterations, and an
old one loses as many.
"""

from petsc4py import PETSc

# Iterations grow with the root of the drift, at worst.
_MOST_DRIFT = 2


class Multigrid:
    """It is built from a copy of the matrix that holds still.

    If its smoothers saw a newer matrix than its coarse levels, it could turn indefinite.
    """

    def __init__(self, ksp: PETSc.KSP, matrix: PETSc.Mat) -> None:
        self._ksp, self._matrix = ksp, matrix
        self._copy: PETSc.Mat | None = None
        ksp.getPC().setUseAmat(False)

    def fits(self) -> bool:
        """Collective. The drift is how unevenly the diagonal has grown since the copy."""
        if self._copy is None:
            return False
        growth = self._matrix.getDiagonal() / self._copy.getDiagonal()
        return bool(growth.max()[1] < _MOST_DRIFT * growth.min()[1])

    def renew(self) -> None:
        """PETSc sees that the copy has changed, and sets up in the next solve."""
        if self._copy is None:
            self._copy = self._matrix.copy()
            self._ksp.setOperators(self._matrix, self._copy)
        else:
            self._matrix.copy(self._copy, PETSc.Mat.Structure.SAME)
