"""Everything that a run has become, in a form that does not depend on the number of ranks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reservoir.model import Field, Model


class WellRow(NamedTuple):
    """A well's means over the step that ends on `day`. Production is positive."""

    day: float
    well: str
    oil_rate: float
    water_rate: float
    water_cut: float
    bhp: float


@dataclass(frozen=True)
class State:
    """With the model, all that is needed to carry on. Fields are whole, and indexed [z, y, x]."""

    day: float
    permeability: Field
    saturation: Field
    pressure: Field
    history: tuple[WellRow, ...]


def initial_state(model: Model, permeability: Field) -> State:
    return State(
        day=0.0,
        permeability=permeability,
        saturation=np.full_like(permeability, model.fluids.connate_water),
        pressure=np.full_like(permeability, model.producer_bhp),
        history=(),
    )
