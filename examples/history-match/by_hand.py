"""The commands of workflow.yaml in a plain loop, with no cluster. It scores and draws each match.

    python examples/history-match/by_hand.py DIRECTORY [--seeds 1 2 3] [--members 64]

It fails if a match falls short of what docs/assimilate.md claims.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import yaml

from stretto.cli import drawing
from stretto.cli.history_match.picture import draw
from stretto.cli.history_match.runs import Runs, read_runs
from stretto.cli.history_match.scoring import score
from stretto.local import reservoir


def flattened(steps: list[Any]) -> Iterator[tuple[str, Any]]:
    for step in steps:
        yield step["name"], step
        yield from flattened(step.get("steps", []))


_, _WORKFLOW = yaml.safe_load_all(Path(__file__).with_name("workflow.yaml").read_text())
STEPS = dict(flattened(_WORKFLOW["spec"]["steps"]))


def execute(command: list[str], directory: Path, cycle: int) -> None:
    variables = {**os.environ, "STRETTO_CYCLE": str(cycle)}
    with (directory / "log").open("w") as log:
        subprocess.run(command, cwd=directory, env=variables, stdout=log, check=True)


def match(root: Path, seed: int, members: int, jobs: int) -> Runs:
    def run(step: str, inputs: Iterable[dict[str, Path]], cycle: int = 0) -> Path:
        """A member for each set of inputs. Returns the directory that holds the members."""
        command = [
            re.sub("^--draw=.*", f"--draw={members}", re.sub("^--seed=.*", f"--seed={seed}", word))
            for word in STEPS[step]["spec"]["template"]["command"]
        ]
        directories = []
        for index, links in enumerate(inputs):
            directories.append(directory := root / f"{step}-{cycle}" / str(index))
            directory.mkdir(parents=True)
            for name, source in links.items():
                (directory / name).symlink_to(source)
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(lambda each: execute(command, each, cycle), directories))
        return root / f"{step}-{cycle}"

    def starts(step: Path) -> list[dict[str, Path]]:
        return [{"start": each} for each in sorted(step.glob("0/members/*"), key=index_of)]

    truth = run("truth", [{}])
    latest = prior = run("prior", [{}])
    for cycle in range(STEPS["cycle"]["repeat"]["times"]):
        forecast = run("forecast", starts(latest), cycle)
        inputs = {"ensemble": forecast, "observations.csv": truth / "0/observations.csv"}
        latest = run("analysis", [inputs], cycle)
    return read_runs(
        truth,
        baseline=run("baseline", starts(prior)),
        rerun=run("rerun", starts(latest)),
        prediction=run("prediction", starts(latest)),
    )


def index_of(member: Path) -> int:
    return int(member.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--members", type=int, default=STEPS["rerun"]["spec"]["members"]["count"])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    if args.directory.exists() and any(args.directory.iterdir()):
        sys.exit(f"{args.directory} is not empty. Name a new directory.")
    os.environ["PATH"] = os.pathsep.join([*map(str, reservoir.install()), os.environ["PATH"]])

    print("| seed | misfit | fall | forecast's error | band's width | truth inside |")
    print("|---|---|---|---|---|---|")
    shortfalls = []
    for seed in args.seeds:
        runs = match(args.directory.absolute() / f"seed-{seed}", seed, args.members, args.jobs)
        result = score(runs)
        drawing.save(draw(runs, result), args.directory / f"seed-{seed}.png")
        before, after = result.prior, result.posterior
        print(
            f"| {seed} | {before.misfit:.1f} → {after.misfit:.1f} | {result.fall:.1f} "
            f"| {before.forecast_error:.2f} → {after.forecast_error:.2f} "
            f"| {before.band_width:.1f} → {after.band_width:.1f} | {after.coverage:.0%} |",
            flush=True,
        )
        shortfalls += [f"Seed {seed}: {each}." for each in result.shortfalls()]
    sys.exit("\n".join(shortfalls) or None)


if __name__ == "__main__":
    main()
