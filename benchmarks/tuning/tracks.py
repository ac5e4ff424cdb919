"""The paper's comparison: no adaptation, and its three tracks, by finish time and cost.

    python -m benchmarks.tuning.tracks [--measured build/tuning.json] [--picture FILE]

Measured, by `search`: each solver's time, which converge, and the gain from a second core. The rest
is simulated: the pools and members of examples/paper, and Amdahl's law beyond two cores.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from benchmarks.planner import scores
from benchmarks.tuning.search import OPTIONS, Candidate
from examples.paper import chart
from examples.paper.experiment import SCENARIO
from stretto.api import units
from stretto.api.tuning import Tuning
from stretto.cli import drawing, scenarios
from stretto.cli.summary import table
from stretto.simulator.preview import edited
from stretto.simulator.scenario import Scenario
from stretto.simulator.world import CandidateTruth

GRID, MINUTES, CORES = "40x20x20", (108, 72, 24, 18, 12), [1, 2, 4, 8, 16]
# PETSc's own default, and the one instance type that the paper rents when it does not adapt.
USUAL, FIXED_POOLS = ("gmres", "bjacobi"), ["ranger", "c1-medium"]
NOISE = 0.03


class Track(NamedTuple):
    any_pool: bool
    tuned: bool
    colour: str


TRACKS = {
    "No adaptation": Track(any_pool=False, tuned=False, colour="#8a8f98"),
    "Track 1: pools": Track(any_pool=True, tuned=False, colour="#e69f00"),
    "Track 2: tuning": Track(any_pool=False, tuned=True, colour="#009e73"),
    "Track 3: both": Track(any_pool=True, tuned=True, colour="#2f6fb2"),
}


def truths(scenario: Scenario, times: dict[Candidate, float]) -> list[CandidateTruth]:
    """The scenario's speeds are those of the usual solver on a whole worker."""
    usual = times[Candidate(*USUAL, 1)]
    serial = min(max(2 * times[Candidate(*USUAL, 2)] / usual - 1, 0), 1)

    def amdahl(cores: float) -> float:
        return serial + (1 - serial) / cores

    found = []
    for ksp, pc in ((ksp, pc) for ksp in OPTIONS["ksp"] for pc in OPTIONS["pc"]):
        seconds, options = times.get(Candidate(ksp, pc, 1)), {"ksp": ksp, "pc": pc}
        factor = (seconds or usual) / usual
        found.append(CandidateTruth(options=options, factor=factor, fails=seconds is None))
    for pool in scenario.pools:
        whole, name = amdahl(units.quantity(pool.spec.worker.cpu)), pool.metadata.name
        found += [CandidateTruth(pool=name, cores=n, factor=amdahl(n) / whole) for n in CORES]
    return found


def run(scenario: Scenario, track: Track, minutes: int) -> scores.Score:
    stage = edited(
        scenario.stage,
        deadline=f"{minutes}m",
        pools=None if track.any_pool else FIXED_POOLS,
        tuning=Tuning(options=OPTIONS, cores=CORES) if track.tuned else None,
    )
    case = replace(scenario, stage=stage)
    return scores.of_stretto(case, case.run())


def figure(results: dict[str, list[scores.Score]]) -> Figure:
    subtitle = "128 members; trials included. Solvers' times are measured, the pools simulated."
    picture = drawing.figure(5.0, "The paper's tracks", subtitle)
    finish, cost = picture.subplots(1, 2)
    colours = {name: track.colour for name, track in TRACKS.items()}
    chart.draw(finish, cost, MINUTES, results, colours)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--measured", type=Path, default=Path("build/tuning.json"))
    parser.add_argument("--picture", type=Path, default=Path("tracks.png"))
    options = parser.parse_args()
    measured = json.loads(options.measured.read_text()) if options.measured.exists() else {}
    if GRID not in measured:
        sys.exit(f"{options.measured} has no times for {GRID}. Run benchmarks.tuning.search.")
    scenario = scenarios.read([SCENARIO])
    times = {Candidate(*each): seconds for *each, seconds in measured[GRID]}
    known = {"candidates": truths(scenario, times), "noise": NOISE}
    scenario = replace(scenario, world=scenario.world.model_copy(update=known))
    results = {name: [run(scenario, t, m) for m in MINUTES] for name, t in TRACKS.items()}
    rows = [
        [name, *(f"{'late: ' * (not s.met)}{s.cost:.2f} in {s.finish / 60:.1f}m" for s in found)]
        for name, found in results.items()
    ]
    print(table([["DEADLINE", *(f"{minutes}m" for minutes in MINUTES)], *rows]))
    drawing.save(figure(results), options.picture)
    print(f"\nChart: {options.picture}")


if __name__ == "__main__":
    main()
