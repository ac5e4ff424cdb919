"""Workflows of ten cycles, against the same stages run one after another with cold workers.

python -m benchmarks.planner.workflows [--count 24] [--seed S]
"""

import math
import multiprocessing
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from benchmarks.planner import scores
from benchmarks.planner.cases import plain_parser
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


class Contest(NamedTuple):
    family: str
    workflow: Score
    stages: Score
    # Stages that are late save money by it, so the workflow is then run again with that much time.
    matched: Score

    def __str__(self) -> str:
        runs = (
            f"{name} {score.finish / self.workflow.deadline:.3f} of the time for {score.cost:.3f}"
            for name, score in zip(self._fields[1:], self[1:], strict=True)
        )
        return f"{self.family}: {', '.join(runs)}"


def contest(case: Case) -> Contest:
    ours, theirs = as_workflow(case), as_stages(case)
    if theirs.met or theirs.finish == math.inf:
        return Contest(case.family, ours, theirs, ours)
    deadline = math.floor(theirs.finish)
    spec = case.workflow.spec.model_copy(update={"deadline": f"{deadline}s"})
    later = replace(case, workflow=case.workflow.model_copy(update={"spec": spec}))
    return Contest(case.family, ours, theirs, as_workflow(replace(later, deadline=deadline)))


def report(results: list[Contest]) -> str:
    rows = [["FAMILY", "WORKFLOW MET", "STAGES MET", "COST", "CHEAPER", "IN EQUAL TIME", "CHEAPER"]]
    for family in [*dict.fromkeys(each.family for each in results), "all"]:
        _, ours, theirs, matched = zip(
            *(each for each in results if family in (each.family, "all")), strict=True
        )
        costs = *_compared(ours, theirs), *_compared(matched, theirs)
        rows.append([family, scores.met(ours), scores.met(theirs), *costs])
    return table(rows)


def _compared(ours: Sequence[Score], theirs: Sequence[Score]) -> tuple[str, str]:
    """The mean ratio of the costs, which no lucky run that costs nothing can sway much."""
    pairs = [(a.cost, b.cost) for a, b in zip(ours, theirs, strict=True)]
    ratios = [a / b for a, b in pairs if b]
    cheaper = sum(a < b for a, b in pairs)
    return f"{fmean(ratios):.2f}" if ratios else "-", f"{cheaper}/{len(pairs)}"


def main() -> None:
    args = plain_parser("Compare workflows with separate stages.", count=24).parse_args()
    cases = [generate(args.seed, index) for index in range(args.count)]
    results = []
    threads.use_one()
    with multiprocessing.get_context("spawn").Pool(args.processes) as pool:
        for result in pool.imap(contest, cases):
            results.append(result)
            print(result, flush=True)
    print(f"\n{report(results)}")


if __name__ == "__main__":
    main()
