"""Workflows of ten cycles, against the same stages run one after another with cold workers.

python -m benchmarks.planner.workflows [--count 24] [--seed S]
"""

import argparse
import math
import multiprocessing
from statistics import fmean, geometric_mean

from benchmarks.planner import scores
from benchmarks.planner.scores import Score
from benchmarks.planner.sites import TOLERANCE
from benchmarks.planner.workflow_scenarios import CYCLES, Case, generate, stage_spec
from stretto.api import units
from stretto.api.stage import EnsembleStage
from stretto.cli import threads
from stretto.cli.summary import table
from stretto.core.journal import WorkerRecord
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import WorldSpec


def as_workflow(case: Case) -> Score:
    simulation = Simulation(case.pools, case.world.pools)
    uid = simulation.add(case.workflow, case.world)
    simulation.run()
    ending = simulation.reactor.workflows[uid].ending
    finish = ending.time if ending and ending.succeeded else math.inf
    return Score(finish, case.deadline, bill(case, simulation.trace(uid).workers))


def as_stages(case: Case) -> Score:
    """Each cycle has an equal share of the time, and its analysis as much of that as it is known
    to need. A stage begins when the last has ended, and knows what earlier ones learned."""
    simulation, workers = Simulation(case.pools, case.world.pools), []
    analysis = 1.2 * fmean(work[0] for _, work in case.runs[1::2])
    analysis += units.seconds(case.pools[0].spec.startup_time)
    for number, (name, work) in enumerate(case.runs):
        now = simulation.now
        due = (number // 2 + 1) * case.deadline / CYCLES - analysis * (name == "forecast")
        # A stage that begins after its deadline would not rent at all.
        spec = stage_spec(name, len(work)) | {"deadline": f"{math.ceil(max(due - now, 1))}s"}
        metadata = {"name": f"run-{number}", "creationTimestamp": units.rfc3339(math.ceil(now))}
        stage = EnsembleStage.model_validate({"metadata": metadata, "spec": spec})
        uid = simulation.add(stage, WorldSpec(member_work=work))
        simulation.run()
        workers += simulation.trace(uid).workers
        if not simulation.reactor.stages[uid].done:
            return Score(math.inf, case.deadline, bill(case, workers))
    return Score(simulation.now, case.deadline, bill(case, workers))


def bill(case: Case, workers: list[WorkerRecord]) -> float:
    """Worked out from the pools' prices, and not taken from the core."""
    specs, total = {pool.metadata.name: pool.spec for pool in case.pools}, 0.0
    for worker in workers:
        if (price := specs[worker.pool].price) and worker.ended is not None:
            step = units.seconds(price.billing_increment)
            held = math.ceil((worker.ended - worker.requested - TOLERANCE) / step) * step
            total += max(held, units.seconds(price.minimum_billed)) * price.per_worker_hour / 3600
    return total


def contest(case: Case) -> tuple[Score, Score]:
    return as_workflow(case), as_stages(case)


def report(cases: list[Case], results: list[tuple[Score, Score]]) -> str:
    rows = [["FAMILY", "WORKFLOW MET", "STAGES MET", "WORKFLOW CHEAPER", "COST RATIO"]]
    for family in [*dict.fromkeys(case.family for case in cases), "all"]:
        pairs = [
            p for case, p in zip(cases, results, strict=True) if family in (case.family, "all")
        ]
        ratios = [ours.cost / theirs.cost for ours, theirs in pairs if ours.cost and theirs.cost]
        cheaper = sum(ours.cost < theirs.cost for ours, theirs in pairs)
        met = (scores.met([pair[side] for pair in pairs]) for side in (0, 1))
        ratio = f"{geometric_mean(ratios):.3f}" if ratios else "-"
        rows.append([family, *met, f"{cheaper}/{len(pairs)}", ratio])
    return table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare workflows with separate stages.")
    parser.add_argument("--count", type=int, default=24, help="how many workflows to generate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=2)
    args = parser.parse_args()
    if args.count < 1 or args.processes < 1:
        raise SystemExit("--count and --processes must be at least 1.")
    cases = [generate(args.seed, index) for index in range(args.count)]
    results = []
    threads.use_one()
    with multiprocessing.get_context("spawn").Pool(args.processes) as pool:
        for case, pair in zip(cases, pool.imap(contest, cases), strict=True):
            results.append(pair)
            both = (f"{s.finish / case.deadline:.3f} of the time for {s.cost:.2f}" for s in pair)
            print("{}: workflow {}, stages {}".format(case.family, *both), flush=True)
    print(f"\n{report(cases, results)}")


if __name__ == "__main__":
    main()
