"""One analysis, from the members' files to their updated ones. Every function is collective."""

import json
import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from mpi4py import MPI

from assimilate.analysis import Array
from assimilate.errors import BadInputError, BadMemberError
from assimilate.localization import Geometry, ListedCells, RegularGrid
from assimilate.members import Member, directories, incomplete, inspect, misshapen
from assimilate.observations import Observations, read_observations
from assimilate.options import Run
from assimilate.report import Outcome, write_report
from assimilate.scales import Scale
from assimilate.selection import Fate, select
from assimilate.shares import Shares
from assimilate.updating import Updater


def run_step(run: Run, comm: MPI.Intracomm) -> None:
    if (run.output / "members").exists():
        raise BadInputError(
            f"{run.output / 'members'} exists, and its members would be mixed with the new ones. "
            "Remove it, or name another --output."
        )
    observations = read_observations(run.observations, run.sheet, run.decimal)
    geometry = _geometry(run, observations)
    members, dropped = _survey(run, observations, comm)
    if geometry:
        for name, shape in members[0].shapes.items():
            geometry.check(name, shape)

    fates = select(observations, members, run)
    for key, fate in zip(observations.keys, fates, strict=True):
        if fate is Fate.REJECTED and comm.rank == 0:
            print(f"Rejected the observation {key} as an outlier.")
    used = np.array([fate is Fate.USED for fate in fates])
    responses = np.array([member.responses[used] for member in members])
    before = (observations.values[used] - responses) / observations.errors[used]
    observed_at = observations.positions[used]
    updater = Updater(run, before, observed_at)

    shares = Shares(members, comm)
    spreads = {}
    for name, values in shares.values.items():
        shape = shares.shapes[name]
        place = partial(_place, geometry, shape, shares.cells(name)) if geometry else None
        variances = comm.allreduce(updater.apply(values, run.scale(name), place))
        spreads[name] = _spread(name, variances / max(1, math.prod(shape)))
    parameters = np.array([[each.parameters[name] for name in run.parameters] for each in members])
    for column, name in enumerate(run.parameters):
        variances = updater.apply(parameters[:, column : column + 1], run.scale(name), None)
        spreads[name] = _spread(name, variances)
    after = before.copy()
    updater.apply(after, Scale(), lambda columns: observed_at[columns])

    outcome = Outcome(members, dropped, observations, fates, parameters, before, after, spreads)
    _write(run, shares, outcome, comm)


def _geometry(run: Run, observations: Observations) -> Geometry | None:
    if run.radius and np.isnan(observations.positions).all():
        raise BadInputError(
            f"--radius needs the observations' places. Give {run.observations} columns x, y or z."
        )
    if run.positions is None:
        return RegularGrid(run.spacing) if run.spacing else None
    try:
        coordinates: Array = np.lib.format.open_memmap(run.positions, "r")
        if coordinates.ndim == 1:
            coordinates = coordinates[:, None]
        if coordinates.ndim != 2 or coordinates.shape[1] > 3 or coordinates.dtype.kind not in "fiu":
            raise ValueError(f"it holds {coordinates.dtype}, in the shape {coordinates.shape}")
    except (OSError, ValueError) as error:
        raise BadInputError(
            f"cannot use {run.positions}: {error}. --positions takes a .npy file with a row of one "
            "to three coordinates for each cell."
        ) from None
    return ListedCells(coordinates)


def _place(geometry: Geometry, shape: tuple[int, ...], cells: range, columns: range) -> Array:
    return geometry.positions(shape, cells[columns.start : columns.stop])


def _survey(
    run: Run, observations: Observations, comm: MPI.Intracomm
) -> tuple[list[Member], dict[int, str]]:
    found = directories(run.ensemble)
    sound, faults = [], {}
    for directory in found[comm.rank :: comm.size]:
        try:
            sound.append(inspect(directory, run, observations))
        except BadMemberError as error:
            faults[int(directory.name)] = str(error)
    members = [member for part in comm.allgather(sound) for member in part]
    members.sort(key=lambda member: member.index)
    dropped = {index: why for part in comm.allgather(faults) for index, why in part.items()}
    for find in (misshapen, partial(incomplete, observations=observations)):
        dropped |= find(members)
        members = [member for member in members if member.index not in dropped]

    dropped = dict(sorted(dropped.items()))
    if comm.rank == 0:
        for index, why in dropped.items():
            print(f"Dropped member {index}: {why}.", flush=True)
    if len(members) < run.min_members:
        first = "".join(f" Member {i} was dropped: {why}." for i, why in list(dropped.items())[:1])
        raise BadInputError(
            f"{len(members)} of the {len(found)} members in {run.ensemble} can be used, and "
            f"{run.min_members} are needed.{first}"
        )
    return members, dropped


def _spread(name: str, variances: Array) -> list[float]:
    if not np.isfinite(variances).all():
        raise BadInputError(
            f'the update takes "{name}" beyond what a number can hold, so nothing was written. '
            "Check the observations' units and errors, or use --outliers or --bounds."
        )
    return [math.sqrt(each) for each in variances]


def _write(run: Run, shares: Shares, outcome: Outcome, comm: MPI.Intracomm) -> None:
    # Aside at first, so that a run that is stopped leaves no members/ with some of them missing.
    scratch = None
    if comm.rank == 0:
        run.output.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.mkdtemp(prefix=".partial-", dir=run.output)
    aside = Path(comm.bcast(scratch))
    shares.write(aside / "members")
    comm.Barrier()
    if comm.rank == 0:
        summary = json.dumps(write_report(run, outcome, aside))
        for path in sorted(aside.iterdir(), key=Path.is_dir):
            path.replace(run.output / path.name)
        aside.rmdir()
        print(summary)
        if run.summary:
            run.summary.write_text(summary + "\n")
