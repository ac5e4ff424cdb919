"""A run in progress: implicit pressure, explicit saturation (IMPES), step after step."""

from mpi4py import MPI

from reservoir.grid import Grid
from reservoir.model import Model, Solver
from reservoir.pressure import PressureEquation
from reservoir.state import State, WellRow
from reservoir.transport import Transport
from reservoir.wells import INJECTOR, Wells


class Simulation:
    """Every method is collective. A State, in or out, is on rank 0, and None on the others."""

    def __init__(
        self, model: Model, solver: Solver, start: State | None, comm: MPI.Intracomm
    ) -> None:
        self._model = model
        self._grid = grid = Grid(model.cells, comm)
        self.day: float = comm.bcast(start.day if start else None)
        self._history = list(start.history) if start else []
        self._permeability = grid.scatter(start.permeability if start else None)
        self._pressure = grid.scatter(start.pressure if start else None)
        saturation = grid.scatter(start.saturation if start else None)
        self._normalised = (saturation - model.fluids.connate_water) / model.fluids.movable
        self._wells = Wells(model, grid, self._permeability)
        self.equation = PressureEquation(model, solver, grid, self._wells, self._permeability)
        self.transport = Transport(model, grid, self._wells)

    def step_to(self, day: float) -> None:
        flow = self.equation.solve(self._normalised)
        water_rate = self.transport.advance(self._normalised, flow, day - self.day)
        self.day, self._pressure = day, flow.pressure

        oil_rates = self._wells.total(flow.connection_rate - water_rate).tolist()
        water_rates = self._wells.total(water_rate).tolist()
        for name, oil, water in zip(self._wells.names, oil_rates, water_rates, strict=True):
            bhp = flow.injector_bhp if name == INJECTOR else self._model.producer_bhp
            water_cut = water / (oil + water) if water else 0.0
            self._history.append(WellRow(day, name, oil, water, water_cut, bhp))

    def state(self) -> State | None:
        fluids = self._model.fluids
        permeability = self._grid.gather(self._permeability)
        saturation = self._grid.gather(fluids.connate_water + fluids.movable * self._normalised)
        pressure = self._grid.gather(self._pressure)
        if permeability is None or saturation is None or pressure is None:
            return None
        return State(self.day, permeability, saturation, pressure, tuple(self._history))
