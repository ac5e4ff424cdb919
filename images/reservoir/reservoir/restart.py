"""A state as a file, which another program may have changed before it is read again."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from reservoir.errors import BadInputError
from reservoir.model import Field, Model
from reservoir.state import State

# A run's own saturations stray past their limits by the pressure solve's residual.
_SLACK = 1e-3


def write_state(path: Path, state: State) -> None:
    np.savez(
        path,
        day=state.day,
        pressure=state.pressure,
        saturation=state.saturation,
        permeability=state.permeability,
    )


def read_state(path: Path, model: Model) -> State:
    """The pressure is not read: the fluids are incompressible, so it follows from the rest."""
    permeability = read_permeability(path, model)
    saturation = _read(path, "saturation", model.cells[::-1])
    low, high = model.fluids.connate_water, 1 - model.fluids.residual_oil
    if saturation.min() < low - _SLACK or saturation.max() > high + _SLACK:
        raise BadInputError(
            f"{path}: the saturation runs from {saturation.min():g} to {saturation.max():g}, and "
            f"these fluids allow {low:g} to {high:g}. Bound it where it is updated."
        )
    pressure = np.full_like(permeability, model.producer_bhp)
    return State(float(_read(path, "day", ())), permeability, saturation, pressure, history=())


def read_permeability(path: Path, model: Model) -> Field:
    permeability = _read(path, "permeability", model.cells[::-1])
    if permeability.min() <= 0:
        raise BadInputError(
            f"{path}: the permeability falls to {permeability.min():g}, and must be above 0. "
            "Update its logarithm."
        )
    return permeability


def _read(path: Path, name: str, shape: tuple[int, ...]) -> Field:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            values: Field = arrays[name].astype(np.float64)
    except KeyError:
        raise BadInputError(f'{path} has no "{name}". Name a state.npz of a run.') from None
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise BadInputError(f"cannot read {path}: {error}. Name a state.npz of a run.") from None
    if values.shape != shape:
        raise BadInputError(
            f'{path}: "{name}" has the shape {values.shape}, and this run needs {shape}. '
            "Give the --grid that it was made with."
        )
    if not np.isfinite(values).all():
        raise BadInputError(f'{path}: "{name}" holds NaN or inf. Start from another state.')
    return values
