"""Whether a workflow's time per cycle, memory, ledger and status grow with its cycles.

python -m benchmarks.planner.long_loop [--cycles 10000]
"""

import argparse
import gc
import time

from benchmarks.planner import scenarios
from benchmarks.planner.workflow_scenarios import stage_spec
from stretto.api.pool import WorkerPool
from stretto.api.workflow import MAX_CYCLES, EnsembleWorkflow
from stretto.cli import threads
from stretto.core.workflow import ledger, status
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import WorldSpec

_ROWS = 10
_COLUMNS = ("CYCLES", "CPU MS EACH", "OBJECTS", "HEAD BYTES", "CHUNKS", "STATUS BYTES", "PODS")


def main() -> None:
    parser = argparse.ArgumentParser(description="Simulate a long loop of one short step.")
    parser.add_argument("--cycles", type=int, default=MAX_CYCLES)
    cycles = parser.parse_args().cycles
    if not _ROWS <= cycles <= MAX_CYCLES:
        raise SystemExit(f"--cycles must be from {_ROWS} to {MAX_CYCLES}.")
    threads.use_one()
    step = {"name": "step", "repeat": {"times": cycles}, "spec": stage_spec("step", 4)}
    resource = {"metadata": {"name": "run"}, "spec": {"deadline": "10h", "steps": [step]}}
    simulation = Simulation([WorkerPool.model_validate(scenarios.pool("onprem", 4, 2, 1))], {})
    world = WorldSpec.model_validate({"steps": {"step": {"memberWork": [0.01]}}})
    uid = simulation.add(EnsembleWorkflow.model_validate(resource), world)
    simulation.run(until=0)
    workflow = simulation.reactor.workflows[uid]
    place = workflow.places[workflow.root.leaves()[0]]

    print("".join(f"{name:>14}" for name in _COLUMNS))
    for row in range(1, _ROWS + 1):
        before, started = place.runs, time.process_time()
        while place.runs < row * cycles // _ROWS:
            if not simulation.step():
                raise SystemExit(f"The workflow stopped in cycle {place.cycle}.")
        each = 1000 * (time.process_time() - started) / (place.runs - before)
        write = ledger.prepare(workflow, simulation.now)
        write.commit()
        head, chunks = len(write.head.model_dump_json()), len(workflow.journal.chunks)
        shown = len(status.status(workflow, simulation.now).model_dump_json())
        del write
        gc.collect()
        sizes = len(gc.get_objects()), head, chunks, shown, workflow.workers_requested
        print(f"{place.runs:14}{each:14.1f}", *(f"{size:13}" for size in sizes), flush=True)


if __name__ == "__main__":
    main()
