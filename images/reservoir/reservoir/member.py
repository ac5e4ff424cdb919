"""One member of an ensemble, from its seed to its outputs."""

import json
from pathlib import Path

from mpi4py import MPI

from reservoir.options import Run
from reservoir.outputs import summarise, write_outputs
from reservoir.permeability import draw_permeability
from reservoir.simulation import Simulation
from reservoir.state import initial_state


def run_member(run: Run, comm: MPI.Intracomm) -> None:
    start = None
    if comm.rank == 0:
        grid = "x".join(map(str, run.model.cells))
        print(f"member {run.member}, seed {run.seed}: {grid} cells on {comm.size} rank(s)")
        start = initial_state(run.model, draw_permeability(run.model, run.geology, run.seed))
    simulation = Simulation(run.model, run.solver, start, comm)

    ends = run.step_ends()
    for step, day in enumerate(ends, start=1):
        simulation.step_to(day)
        if comm.rank == 0:
            print(
                f"step {step}/{len(ends)}, day {day:g}: {simulation.equation.iterations} "
                f"iterations and {simulation.transport.substeps} sub-steps so far",
                flush=True,
            )
            if run.progress:
                _replace(run.progress, f"{day / ends[-1]:.6g}")

    if state := simulation.state():
        write_outputs(state)
        results = summarise(run.model, state)
        summary = json.dumps({"member": run.member, "seed": run.seed, **results})
        print(summary)
        if run.summary:
            _replace(run.summary, summary)


def _replace(path: Path, line: str) -> None:
    # By a rename, so that a reader never finds the file empty or half written.
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(line + "\n")
    partial.replace(path)
