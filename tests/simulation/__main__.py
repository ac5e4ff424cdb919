"""Plays seeded schedules of faults against the core, and checks its promises."""

import argparse
import gc
import multiprocessing
import sys
import time
from collections import Counter
from functools import partial

from tests.simulation import campaign
from tests.simulation.scenario import FAULTS, TRAITS, Scenario
from tests.simulation.world import World

_BATCH = 250
_SHOWN = 5


def main():
    parser = argparse.ArgumentParser("python -m tests.simulation", description=__doc__)
    parser.add_argument("--count", type=int, default=100_000, help="how many schedules")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--seed", type=int, help="replay this schedule alone, with a trace")
    parser.add_argument(
        "--only", choices=TRAITS, action="append", default=[], help="make every schedule so"
    )
    given = parser.parse_args()
    if given.count < 1 or given.jobs < 1:
        parser.error("--count and --jobs must be at least 1")
    if given.seed is not None:
        return _replay(given.seed, given.only)
    seeds = range(given.first_seed, given.first_seed + given.count)
    return _campaign(seeds, tuple(given.only), given.jobs)


def _replay(seed, only):
    scenario = Scenario(seed, only)
    for resource in (*scenario.pools.values(), scenario.resource):
        print(resource.metadata.name, resource.spec.manifest())
    print(f"faults until {scenario.calm} s:", ", ".join(scenario.rates))
    World(scenario, tracing=True).play()
    print("Every promise held.")
    return 0


def _campaign(seeds, only, jobs):
    counts, broken, began, cpu = Counter(), Counter(), time.monotonic(), 0.0
    batches = [seeds[first : first + _BATCH] for first in range(0, len(seeds), _BATCH)]
    # Or the collector would go over all that is imported, again and again.
    gc.freeze()
    gc.set_threshold(20_000)
    with multiprocessing.Pool(jobs) as pool:
        for violations, more, seconds in pool.imap(partial(_timed, only), batches):
            counts.update(more)
            cpu += seconds
            for each in violations:
                broken[each.promise] += 1
                if broken[each.promise] <= _SHOWN:
                    print(each, flush=True)
    _table("Faults", {fault: counts[fault] for fault in FAULTS})
    _table("Reached", {what: counts[what] for what in sorted(counts) if what not in FAULTS})
    if broken:
        _table("Broken", broken)
    print(
        f"\n{len(seeds):,} schedules, seeds {seeds[0]} to {seeds[-1]}: "
        f"{broken.total()} violations. {time.monotonic() - began:.0f} s, "
        f"and {1000 * cpu / len(seeds):.1f} ms of CPU for each."
    )
    return 1 if broken else 0


def _timed(only, seeds):
    began = time.process_time()
    return *campaign.play_all(seeds, only), time.process_time() - began


def _table(title, counts):
    print(f"\n{title}")
    for what, count in counts.items():
        print(f"{count:14,}  {what}")


if __name__ == "__main__":
    sys.exit(main())
