"""A run's state in STRETTO_CHECKPOINT, from which any number of ranks can carry on."""

import hashlib
import signal
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
from mpi4py import MPI

from reservoir.errors import StoppedError
from reservoir.options import Run
from reservoir.simulation import Simulation
from reservoir.state import State, WellRow

# Writing takes at most one part in this many of the time.
_REST = 200


class Checkpoints:
    """`start` is where the run began, on rank 0."""

    def __init__(self, run: Run, start: State | None, comm: MPI.Intracomm) -> None:
        self._path = run.checkpoint / "state.npz" if run.checkpoint else None
        # A copy that is due then finds one that is nearly new.
        self._interval = run.checkpoint_interval / 4
        self._comm = comm
        self._due = time.monotonic() + min(self._interval, 2.0)
        self._stopping = False
        if self._path and start:
            terms = repr((run.model, run.step_ends(start.day))).encode()
            fields = start.permeability.tobytes() + start.saturation.tobytes()
            self._run = hashlib.sha256(terms + fields).hexdigest()
        if self._path:
            signal.signal(signal.SIGTERM, self._on_sigterm)

    def read(self) -> State | None:
        """On rank 0. One that is damaged, or of another run, is passed over."""
        if self._path is None or self._comm.rank or not self._path.exists():
            return None
        try:
            with self._path.open("rb") as file, np.lib.npyio.NpzFile(file) as saved:
                if str(saved["run"]) != self._run:
                    raise ValueError("it is of another run")
                columns = (saved[f"history_{name}"].tolist() for name in WellRow._fields)
                return State(
                    float(saved["day"]),
                    saved["permeability"],
                    saved["saturation"],
                    saved["pressure"],
                    tuple(WellRow(*row) for row in zip(*columns, strict=True)),
                )
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            print(f"reservoir: not resuming from {self._path}: {error}", file=sys.stderr)
            return None

    def after_step(self, simulation: Simulation) -> None:
        """Collective. Raises StoppedError once it has answered a SIGTERM."""
        if self._path is None:
            return
        due = self._comm.rank == 0 and time.monotonic() >= self._due
        wish = self._comm.allreduce(2 if self._stopping else int(due), MPI.MAX)
        if wish:
            began = time.monotonic()
            if state := simulation.state():
                self._write(self._path, state)
            now = time.monotonic()
            self._due = now + max(self._interval, _REST * (now - began))
        if wish == 2:
            raise StoppedError(f"stopped by SIGTERM, with a checkpoint of day {simulation.day:g}.")

    def _write(self, path: Path, state: State) -> None:
        columns = zip(WellRow._fields, zip(*state.history, strict=True), strict=True)
        arrays = {f"history_{name}": np.array(column) for name, column in columns}
        partial = path.with_name(f"{path.name}.tmp")
        with partial.open("wb") as file:
            np.savez(
                file,
                allow_pickle=False,
                run=self._run,
                day=state.day,
                permeability=state.permeability,
                saturation=state.saturation,
                pressure=state.pressure,
                **arrays,
            )
        partial.replace(path)

    def _on_sigterm(self, *_: object) -> None:
        self._stopping = True
