"""The pressure's linear system, solved by KSP step after step."""

from petsc4py import PETSc

from reservoir.errors import NotConvergedError
from reservoir.grid import Grid
from reservoir.guess import Guess
from reservoir.model import Field, Solver
from reservoir.multigrid import Multigrid


class Krylov:
    """The matrix changes a little between solves, so each one builds on those before it."""

    def __init__(self, solver: Solver, grid: Grid, matrix: PETSc.Mat) -> None:
        self._rtol = solver.rtol
        self._solution, self._source = matrix.createVecs()
        self._guess = Guess(grid, matrix)
        self.iterations = 0

        self._ksp = PETSc.KSP().create(matrix.getComm())
        self._ksp.setOperators(matrix)
        self._ksp.setType(solver.ksp)
        self._ksp.getPC().setType(solver.pc)
        self._ksp.setTolerances(rtol=solver.rtol, max_it=solver.max_iterations)
        # The true residual is the volume imbalance, and means the same for every preconditioner.
        self._ksp.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
        self._ksp.setInitialGuessNonzero(True)
        self._ksp.setFromOptions()
        is_multigrid = self._ksp.getPC().getType() == PETSc.PC.Type.GAMG
        self._multigrid = Multigrid(self._ksp, matrix) if is_multigrid else None

    def solve(self, source: Field) -> Field:
        """For the matrix as it is now. The next solve writes over the result."""
        self._source.array[:] = source
        guess = self._guess.make(source)
        # An old preconditioner may be slower, but is never the reason that a run fails.
        if not (self._multigrid and self._multigrid.fits() and self._converges(guess)):
            if self._multigrid:
                self._multigrid.renew()
            if not self._converges(guess):
                raise NotConvergedError(self._failure())
        solution: Field = self._solution.array_r
        self._guess.remember(solution)
        return solution

    def _converges(self, guess: Field) -> bool:
        self._solution.array[:] = guess
        self._ksp.solve(self._source, self._solution)
        self.iterations += self._ksp.getIterationNumber()
        # PETSc raises nothing when a solve fails.
        return bool(self._ksp.getConvergedReason() > 0)

    def _failure(self) -> str:
        code, reasons = self._ksp.getConvergedReason(), vars(PETSc.KSP.ConvergedReason)
        reason = next((name for name in reasons if reasons[name] == code), code)
        return (
            f"the pressure solve did not converge: {self._ksp.getType()} with preconditioner "
            f"{self._ksp.getPC().getType()} stopped with {reason} after "
            f"{self._ksp.getIterationNumber()} iterations, at a relative residual of "
            f"{self._ksp.getResidualNorm() / self._source.norm():.1e} "
            f"(wanted {self._rtol:g}). Try another --ksp or --pc, or raise --max-iterations."
        )
