"""The explicit half of a step: water moves with the flow, by upwind sub-steps."""

import math

import numpy as np
from mpi4py import MPI

from reservoir.grid import Grid
from reservoir.model import Field, Model
from reservoir.pressure import Flow
from reservoir.wells import Wells

# The scheme is monotone up to 1; the margin covers the pressure solve's residual.
COURANT = 0.98


class Transport:
    """The flow is fixed within a step, so upwinding is one matrix applied to the fractional flow.

    A sub-step is then a single product in PETSc, which also exchanges the ghost cells.
    """

    def __init__(self, model: Model, grid: Grid, wells: Wells) -> None:
        self._fluids, self._grid, self._wells = model.fluids, grid, wells
        self._capacity = model.cell_pore_volume * model.fluids.movable
        self._matrix = grid.matrix()
        self._water_share, self._change = grid.vector(), grid.vector()
        self.substeps = 0

    def advance(self, saturation: Field, flow: Flow, days: float) -> Field:
        """Moves the normalised saturation in place; returns each connection's mean water rate."""
        grid, wells = self._grid, self._wells
        injected = np.zeros(grid.count)
        injected[wells.cell] = np.where(wells.injects, -flow.connection_rate, 0)
        outflow = grid.sum_over_faces(flow.face_rate.clip(min=0))
        outflow[wells.cell] += np.where(wells.injects, 0, flow.connection_rate)

        fastest = grid.comm.allreduce(float(outflow.max()), MPI.MAX) * self._fluids.fastest_wave()
        substeps = max(1, math.ceil(days * fastest / (COURANT * self._capacity)))
        scale = days / substeps / self._capacity
        grid.fill(self._matrix, -scale * outflow, -scale * flow.face_rate.clip(max=0))
        injected *= scale

        produced_share = np.zeros(len(wells.cell))
        for _ in range(substeps):
            with self._water_share as share:
                produced_share += self._fluids.fractional_flow(saturation, out=share)[wells.cell]
            self._matrix.mult(self._water_share, self._change)
            saturation += self._change.array_r
            saturation += injected
        self.substeps += substeps
        return flow.connection_rate * np.where(wells.injects, 1, produced_share / substeps)
