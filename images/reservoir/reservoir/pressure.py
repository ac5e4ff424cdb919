"""The implicit half of a step: pressure, and the flow that it drives."""

from dataclasses import dataclass

import numpy as np
from petsc4py import PETSc

from reservoir.errors import NotConvergedError
from reservoir.grid import Grid
from reservoir.model import DARCY, Field, Model, Solver
from reservoir.wells import Wells


@dataclass(frozen=True)
class Flow:
    """Rates are of oil and water together, and positive out of the cell."""

    pressure: Field
    injector_bhp: float
    face_rate: Field
    connection_rate: Field


class PressureEquation:
    """Two-point fluxes, with the injector at a set rate and the producers at one set pressure.

    The equation is linear, so it is solved for an injector 1 bar above the producers and scaled
    to the rate. That is exact, keeps the matrix symmetric and positive definite, and needs no
    unknown for the injector's pressure.
    """

    def __init__(
        self, model: Model, solver: Solver, grid: Grid, wells: Wells, permeability: Field
    ) -> None:
        self._model, self._solver, self._grid, self._wells = model, solver, grid, wells
        self._permeability = permeability
        area_over_length = model.spacing.prod() / model.spacing**2
        anisotropy = np.array([1, 1, model.vertical_ratio])
        self._geometry = (DARCY * area_over_length * anisotropy)[grid.face_axis]
        self._matrix = grid.matrix()
        self._source, self._solution = grid.vector(), grid.vector()
        self.iterations = 0

        self._ksp = PETSc.KSP().create(self._matrix.getComm())
        self._ksp.setOperators(self._matrix)
        self._ksp.setType(solver.ksp)
        self._ksp.getPC().setType(solver.pc)
        self._ksp.setTolerances(rtol=solver.rtol, max_it=solver.max_iterations)
        # The true residual is the volume imbalance, and means the same for every preconditioner.
        self._ksp.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
        self._ksp.setInitialGuessNonzero(True)
        self._ksp.setFromOptions()

    def solve(self, saturation: Field) -> Flow:
        """The flow at this normalised saturation. The last solution is the first guess."""
        model, grid, wells = self._model, self._grid, self._wells
        mobility = model.fluids.total_mobility(saturation)
        near, far = grid.across_faces(1 / (mobility * self._permeability))
        transmissibility = 2 * self._geometry / (near + far)
        productivity = wells.index * mobility[wells.cell]

        diagonal = grid.sum_over_faces(transmissibility)
        diagonal[wells.cell] += productivity
        grid.fill(self._matrix, diagonal, -transmissibility)
        self._source.array[wells.cell] = productivity * wells.injects
        self._ksp.solve(self._source, self._solution)
        self._check_convergence()
        self.iterations += self._ksp.getIterationNumber()

        unit = self._solution.array_r.copy()
        unit_rate = productivity * (unit[wells.cell] - wells.injects)
        drive = model.injection_rate / -float(wells.total(unit_rate)[0])
        near, far = grid.across_faces(unit)
        return Flow(
            pressure=model.producer_bhp + drive * unit,
            injector_bhp=model.producer_bhp + drive,
            face_rate=drive * transmissibility * (near - far),
            connection_rate=drive * unit_rate,
        )

    def _check_convergence(self) -> None:
        # PETSc raises nothing when a solve fails.
        code = self._ksp.getConvergedReason()
        if code > 0:
            return
        reasons = vars(PETSc.KSP.ConvergedReason)
        reason = next((name for name in reasons if reasons[name] == code), code)
        raise NotConvergedError(
            f"the pressure solve did not converge: {self._ksp.getType()} with preconditioner "
            f"{self._ksp.getPC().getType()} stopped with {reason} after "
            f"{self._ksp.getIterationNumber()} iterations, at a relative residual of "
            f"{self._ksp.getResidualNorm() / self._source.norm():.1e} "
            f"(wanted {self._solver.rtol:g}). Try another --ksp or --pc, or raise --max-iterations."
        )
