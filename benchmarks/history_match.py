"""Runs `stretto demo history-match` on several seeds, and fails if a match falls short.

    python -m benchmarks.history_match DIRECTORY [--seeds 7101 7102 7103] [--members 64]

The workflow's settings were chosen on other seeds than these.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from stretto.cli.history_match.scoring import Score, Skill


def match(directory: Path, seed: int, members: int) -> Score:
    directory.mkdir(parents=True, exist_ok=True)
    options = [f"--dir={directory}", f"--seed={seed}", f"--members={members}"]
    with (directory / "log").open("w") as log:
        command = [sys.executable, "-m", "stretto", "demo", "history-match", *options]
        if subprocess.run(command, stdout=log, stderr=log).returncode:
            sys.exit(f"The demo failed on seed {seed}. See {log.name}.")
    figures = json.loads((directory / "history-match.json").read_text())
    return Score(Skill(**figures["prior"]), Skill(**figures["posterior"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[7101, 7102, 7103])
    parser.add_argument("--members", type=int, default=64)
    args = parser.parse_args()

    print("| seed | misfit | fall | forecast's error | band's width | truth inside | time |")
    print("|---|---|---|---|---|---|---|")
    shortfalls = []
    for seed in args.seeds:
        began = time.monotonic()
        result = match(args.directory / f"seed-{seed}", seed, args.members)
        before, after = result.prior, result.posterior
        print(
            f"| {seed} | {before.misfit:.1f} → {after.misfit:.1f} | {result.fall:.1f} "
            f"| {before.forecast_error:.2f} → {after.forecast_error:.2f} "
            f"| {before.band_width:.1f} → {after.band_width:.1f} | {after.coverage:.0%} "
            f"| {time.monotonic() - began:.0f} s |",
            flush=True,
        )
        shortfalls += [f"Seed {seed}: {each}." for each in result.shortfalls()]
    sys.exit("\n".join(shortfalls) or None)


if __name__ == "__main__":
    main()
