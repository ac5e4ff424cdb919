"""Measures Stretto beside its alternatives, and writes the table and chart of docs/speed.md.

    python -m benchmarks.speed [CASE...] [--rounds 3]

Each case runs in a fresh process, in a network that has only loopback: some of the peers cannot be
told where to listen. A case that is not named keeps its rows from the last run.
"""

import argparse
import dataclasses
import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.speed import page
from stretto.local import cluster

CASES = (
    *("throughput", "jobs", "busy", "reservoirs", "simulator"),
    *("million", "workers", "stages", "churn", "limits"),
)
SAVED = Path(__file__).parents[2] / "build" / "speed"

# A user namespace needs no root. Its processes end with the first, a shell that reaps orphans.
_ALONE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
_ALONE += ["sh", "-ec", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up; "$@"; exit', "sh"]


def measure(case: str, rounds: int) -> None:
    result = importlib.import_module(f"benchmarks.speed.{case}").run(rounds)
    (SAVED / f"{case}.json").write_text(json.dumps(dataclasses.asdict(result)))
    print("\n".join(map(page.line, result.rows)), flush=True)


def measure_alone(case: str, rounds: int) -> bool:
    began = time.monotonic()
    print(f"Measuring {case} ...", flush=True)
    (SAVED / f"{case}.json").unlink(missing_ok=True)
    if install := getattr(importlib.import_module(f"benchmarks.speed.{case}"), "install", None):
        install()
    code = f"from benchmarks.speed.__main__ import measure; measure({case!r}, {rounds})"
    done = subprocess.run([*_ALONE, sys.executable, "-c", code], stdin=subprocess.DEVNULL)
    print(f"That took {time.monotonic() - began:.0f} s.", flush=True)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)!r}. Choose from: {', '.join(CASES)}")
    if options.rounds < 1:
        parser.error("--rounds starts at 1")
    SAVED.mkdir(parents=True, exist_ok=True)
    cluster.install()
    broken = [case for case in options.cases or CASES if not measure_alone(case, options.rounds)]
    if broken:
        sys.exit(f"These failed: {', '.join(broken)}. They need unshare, ip and user namespaces.")
    if missing := [case for case in CASES if not (SAVED / f"{case}.json").exists()]:
        print(f"The page is written once these have run too: {' '.join(missing)}")
        return
    page.write([page.read(SAVED / f"{case}.json") for case in CASES], os.cpu_count() or 1)


if __name__ == "__main__":
    main()
