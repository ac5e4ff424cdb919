"""How long `stretto simulate` takes, start to exit, and one planning pass for a huge stage.

python -m benchmarks.planner.speed [FILE ...] [--count 12] [--members 100000] [--workers 2000]

The pass is on the core's own snapshot of a simulated stage on 10 pools, in mid-run.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stretto.cli import threads

threads.use_one()  # as the command does; it must come before numpy

import yaml  # noqa: E402

from benchmarks.planner import scenarios  # noqa: E402
from benchmarks.planner.large import mid_run  # noqa: E402
from stretto.core.planning import planner  # noqa: E402

SIMULATION_TARGET, PASS_TARGET = 5.0, 1.0
_PASSES = 5


def seconds_of(*arguments: str) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "stretto", *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_simulations(files: list[Path]) -> None:
    seconds = {file.stem: seconds_of("simulate", "-f", str(file), "-o", "json") for file in files}
    for name, taken in seconds.items():
        print(f"{taken:6.2f} s  {name}")
    print(
        f"stretto simulate: median {statistics.median(seconds.values()):.2f} s, "
        f"longest {max(seconds.values()):.2f} s (target {SIMULATION_TARGET:g} s); "
        f"stretto --version takes {seconds_of('--version'):.2f} s",
        flush=True,
    )


def time_pass(members: int, workers: int) -> None:
    snapshot, seconds = mid_run(members, workers), []
    for _ in range(_PASSES):
        start = time.perf_counter()
        planner.plan(snapshot)
        seconds.append(time.perf_counter() - start)
    print(
        f"One pass for {members:,} members ({len(snapshot.waiting):,} waiting) with "
        f"{len(snapshot.workers):,} workers on {len({w.pool for w in snapshot.workers})}"
        f" of {len(snapshot.pools)} pools: median {statistics.median(seconds):.2f} s, "
        f"longest {max(seconds):.2f} s (target {PASS_TARGET:g} s)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the simulator and the planner.")
    parser.add_argument("files", nargs="*", type=Path, help="scenarios; by default, generated ones")
    parser.add_argument("--count", type=int, default=12, help="how many to generate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--members", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=2000, help="about how many it needs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        files = list(args.files)
        for name, documents in scenarios.generate(0 if files else args.count, args.seed):
            files.append(Path(directory, f"{name}.yaml"))
            files[-1].write_text(yaml.safe_dump_all(documents, default_flow_style=None))
        if files:
            time_simulations(files)
    time_pass(args.members, args.workers)


if __name__ == "__main__":
    main()
