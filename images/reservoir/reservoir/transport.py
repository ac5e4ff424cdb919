"""The explicit half of a step: water moves with the flow, by upwind sub-steps."""

import math

import numpy as np
from mpi4py import MPI
from petsc4py import PETSc

from reservoir.grid import Grid
from reservoir.halo import Halo
from reservoir.model import Field, Model
from reservoir.pressure import Flow
from reservoir.stencil import PackedRows
from reservoir.wells import Wells

# The scheme is monotone up to 1; the margin covers the pressure solve's residual.
COURANT = 0.98


class Transport:
    """The flow is fixed within a step, so upwinding is one matrix applied to the fractional flow.

    A sub-step is then a single product, which PETSc adds to the saturation where it lies.
    """

    def __init__(self, model: Model, grid: Grid, wells: Wells) -> None:
        self._fluids, self._comm, self._wells = model.fluids, grid.comm, wells
        self._capacity = model.cell_pore_volume * model.fluids.movable
        self._stencil, self._rows = np.empty((7, grid.count)), PackedRows(grid)
        self._water_share, self._scratch = Halo(grid), np.empty(grid.count)
        self.substeps = 0

    def advance(self, saturation: Field, flow: Flow, days: float) -> Field:
        """Moves the normalised saturation in place; returns each connection's mean water rate."""
        wells, share = self._wells, self._water_share
        outflow, inflow = self._stencil[0], self._stencil[1:]
        # The faces' rows serve as scratch before they get their own values.
        np.maximum(flow.face_rate, 0, out=inflow).sum(axis=0, out=outflow)
        outflow[wells.cell] += np.where(wells.injects, 0, flow.connection_rate)
        inflow -= flow.face_rate

        fastest = self._comm.allreduce(float(outflow.max()), MPI.MAX) * self._fluids.fastest_wave()
        substeps = max(1, math.ceil(days * fastest / (COURANT * self._capacity)))
        scale = days / substeps / self._capacity
        outflow *= -scale
        inflow *= scale
        upwind = self._rows.matrix(self._stencil)
        injectors = wells.cell[wells.injects]
        injected = -scale * flow.connection_rate[wells.injects]

        source, target = _view(share.values), _view(saturation)
        produced_share = np.zeros(len(wells.cell))
        for _ in range(substeps):
            self._fluids.fractional_flow(saturation, share.owned, self._scratch)
            share.exchange()
            upwind.multAdd(source, target, target)
            saturation[injectors] += injected
            produced_share += share.owned[wells.cell]
        self.substeps += substeps
        return flow.connection_rate * np.where(wells.injects, 1, produced_share / substeps)


def _view(values: Field) -> PETSc.Vec:
    return PETSc.Vec().createWithArray(values, comm=PETSc.COMM_SELF)
