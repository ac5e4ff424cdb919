"""What is simulated. Units throughout: metres, days, bar, millidarcy, centipoise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float64]
Indexes = NDArray[np.intp]

# One mD·m·bar/cP, in m³/day.
DARCY = 9.869233e-16 * 1e5 / 1e-3 * 86400


@dataclass(frozen=True)
class Fluids:
    """Incompressible oil and water, with quadratic relative permeabilities.

    The methods take the normalised saturation: 0 at connate water, 1 at residual oil.
    """

    oil_viscosity: float
    water_viscosity: float
    connate_water: float
    residual_oil: float

    @property
    def movable(self) -> float:
        return 1 - self.connate_water - self.residual_oil

    def total_mobility(self, s: Field) -> Field:
        return s**2 / self.water_viscosity + (1 - s) ** 2 / self.oil_viscosity

    def fractional_flow(self, s: Field, out: Field, scratch: Field) -> Field:
        """Water's share of the flow. In place, because every sub-step calls it."""
        total = np.subtract(1.0, s, out=scratch)
        np.square(total, out=total)
        total *= self.water_viscosity / self.oil_viscosity
        np.square(s, out=out)
        total += out
        out /= total
        return out

    def fastest_wave(self) -> float:
        """The fractional flow's steepest slope, which sets the CFL limit."""
        ratio = self.water_viscosity / self.oil_viscosity
        # The inflection point: the root in (0, 1) of 3s² - 2s³ = ratio / (1 + ratio).
        s = 0.5 - np.sin(np.arcsin((1 - ratio) / (1 + ratio)) / 3)
        return float(2 * ratio * s * (1 - s) / (s**2 + ratio * (1 - s) ** 2) ** 2)


@dataclass(frozen=True)
class Geology:
    """The distribution that a member's permeability is drawn from."""

    median: float
    sigma: float
    correlation: tuple[float, float, float]


@dataclass(frozen=True)
class Gauges:
    """How long the wells are observed, and the standard deviations of the errors."""

    until: float
    rate_error: float
    bhp_error: float


@dataclass(frozen=True)
class Solver:
    ksp: str
    pc: str
    rtol: float
    max_iterations: int


@dataclass(frozen=True)
class Model:
    """A closed box of rock and its wells. Triples are (x, y, z); arrays are indexed [z, y, x]."""

    cells: tuple[int, int, int]
    size: tuple[float, float, float]
    porosity: float
    vertical_ratio: float
    fluids: Fluids
    pattern: str
    well_radius: float
    injection_rate: float
    producer_bhp: float

    @property
    def spacing(self) -> Field:
        return np.array(self.size, dtype=np.float64) / self.cells

    @property
    def cell_pore_volume(self) -> float:
        return self.porosity * float(self.spacing.prod())
