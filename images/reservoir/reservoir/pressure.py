"""The implicit half of a step: pressure, and the flow that it drives."""

from dataclasses import dataclass

import numpy as np
from petsc4py import PETSc

from reservoir.grid import FACE_AXES, Grid
from reservoir.halo import Halo
from reservoir.krylov import Krylov
from reservoir.model import DARCY, Field, Model, Solver
from reservoir.stencil import allocate_matrix
from reservoir.wells import Wells


@dataclass(frozen=True)
class Flow:
    """Rates are of oil and water together, and positive out of the cell.

    The next solve writes over `face_rate`.
    """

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
        self._model, self._wells = model, wells
        self._permeability = permeability
        area_over_length = model.spacing.prod() / model.spacing**2
        anisotropy = np.array([1, 1, model.vertical_ratio])
        geometry = (DARCY * area_over_length * anisotropy)[FACE_AXES, None]
        # Over the sum of two cells' resistances, this is their entry in the matrix.
        self._geometry = -2 * geometry * grid.is_open
        self._halo = Halo(grid)
        self._stencil, self._face_rate = np.empty((7, grid.count)), np.empty((6, grid.count))
        self._matrix = allocate_matrix(grid)
        self._source = np.zeros(grid.count)
        self._krylov = Krylov(solver, grid, self._matrix)

    @property
    def iterations(self) -> int:
        return self._krylov.iterations

    def solve(self, saturation: Field) -> Flow:
        """The flow at this normalised saturation."""
        model, wells = self._model, self._wells
        mobility = model.fluids.total_mobility(saturation)
        productivity = wells.index * mobility[wells.cell]
        coupling = self._assemble(1 / (mobility * self._permeability), productivity)
        self._source[wells.cell] = productivity * wells.injects

        unit = self._krylov.solve(self._source)
        unit_rate = productivity * (unit[wells.cell] - wells.injects)
        drive = model.injection_rate / -float(wells.total(unit_rate)[0])
        excess = drive * unit
        face_rate = self._halo.beyond_faces(excess, out=self._face_rate)
        face_rate -= excess
        face_rate *= coupling
        return Flow(
            pressure=model.producer_bhp + excess,
            injector_bhp=model.producer_bhp + drive,
            face_rate=face_rate,
            connection_rate=drive * unit_rate,
        )

    def _assemble(self, resistance: Field, productivity: Field) -> Field:
        """Fills the matrix, and returns the faces' entries: their transmissibilities, negated."""
        diagonal, coupling = self._stencil[0], self._stencil[1:]
        self._halo.beyond_faces(resistance, out=coupling)
        coupling += resistance
        np.divide(self._geometry, coupling, out=coupling)
        np.negative(coupling.sum(axis=0), out=diagonal)
        diagonal[self._wells.cell] += productivity
        self._matrix.setValuesCOO(self._stencil.ravel(), PETSc.InsertMode.INSERT_VALUES)
        return coupling
