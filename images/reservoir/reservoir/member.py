"""One member of an ensemble, from its seed to its outputs."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from mpi4py import MPI

from reservoir.checkpoint import Checkpoints
from reservoir.errors import BadInputError
from reservoir.options import Run
from reservoir.outputs import summarise, write_outputs
from reservoir.permeability import draw_permeability
from reservoir.responses import write_observations, write_responses
from reservoir.restart import read_permeability, read_state, write_state
from reservoir.simulation import Simulation
from reservoir.state import State, initial_state


def run_member(run: Run, comm: MPI.Intracomm) -> None:
    if run.draw:
        if comm.rank == 0:
            _draw_ensemble(run, run.draw)
        return
    start = _start(run, comm)
    if comm.rank == 0:
        grid = "x".join(map(str, run.model.cells))
        print(f"member {run.member}, seed {run.seed}: {grid} cells on {comm.size} rank(s)")
    checkpoints = Checkpoints(run, start, comm)
    if saved := checkpoints.read():
        print(f"resuming from the checkpoint of day {saved.day:g}")
    simulation = Simulation(run.model, run.solver, saved or start, comm)

    first_day = comm.bcast(start.day if start else None)
    ends = run.step_ends(first_day)
    for step, day in enumerate(ends, start=1):
        if day <= simulation.day:
            continue
        simulation.step_to(day)
        if comm.rank == 0:
            print(
                f"step {step}/{len(ends)}, day {day:g}: {simulation.equation.iterations} "
                f"iterations and {simulation.transport.substeps} sub-steps so far",
                flush=True,
            )
            if run.progress:
                _replace(run.progress, f"{(day - first_day) / (ends[-1] - first_day):.6g}")
        if day < ends[-1]:
            checkpoints.after_step(simulation)

    if state := simulation.state():
        write_outputs(state)
        write_responses(state)
        if run.gauges:
            write_observations(run.model, state, run.gauges, run.seed)
        _report(run, summarise(run.model, state, first_day))


def _start(run: Run, comm: MPI.Intracomm) -> State | None:
    start, fault = None, None
    if comm.rank == 0:
        try:
            if run.restart:
                start = read_state(run.restart, run.model)
            elif run.permeability_from:
                start = initial_state(
                    run.model, read_permeability(run.permeability_from, run.model)
                )
            else:
                start = initial_state(
                    run.model, draw_permeability(run.model, run.geology, run.seed)
                )
        except BadInputError as error:
            fault = error
    if fault := comm.bcast(fault):
        raise fault
    return start


def _draw_ensemble(run: Run, count: int) -> None:
    # Spawned, so that none is the field of a run with a seed of its own, as a true reservoir is.
    for index, seed in enumerate(np.random.SeedSequence(run.seed).spawn(count)):
        (directory := Path("members", str(index))).mkdir(parents=True, exist_ok=True)
        permeability = draw_permeability(run.model, run.geology, seed)
        write_state(directory / "state.npz", initial_state(run.model, permeability))
    _report(run, {"members": count})


def _report(run: Run, results: Mapping[str, float | None]) -> None:
    summary = json.dumps({"member": run.member, "seed": run.seed, **results})
    print(summary)
    if run.summary:
        _replace(run.summary, summary)


def _replace(path: Path, line: str) -> None:
    # By a rename, so that a reader never finds the file empty or half written.
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(line + "\n")
    partial.replace(path)
