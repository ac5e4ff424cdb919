"""How often the bound on a whole stage holds, and how tight it is, beside the sum of four.

    python -m benchmarks.turnaround [--trials 200]

Each trial draws a history of 60 waits and 8 runs, and then the run that is to be bounded. Waits are
log-normal with a long tail, and runs differ from each other by 5%. The peer is Trebon and Beckman's
sum of each phase's 95% bound, with a member's counted once for each round of members.
"""

import argparse
import heapq
import math

import numpy as np

from stretto.core.planning.plan import Floats
from stretto.core.turnaround import combining, samples
from stretto.core.turnaround.phases import SAMPLED, Phases

SIZES = (1, 1), (16, 16), (128, 16), (5000, 200)


def members(random: np.random.Generator, count: int) -> Floats:
    today = random.lognormal(0, 0.05)
    return today * random.lognormal(np.log([30, 300, 40]), [0.8, 0.3, 0.8], (count, 3))


def trial(random: np.random.Generator, count: int, slots: int) -> tuple[float, float, float]:
    """The true time, Stretto's bound, and the peer's."""
    *past, wait = random.lognormal(math.log(60), 1.0, 61)
    waits, phases = np.sort(past), Phases()
    for _ in range(max(8, 60 // count)):
        phases.add(members(random, min(count, SAMPLED)))
    finishes = combining.finishes([combining.Part(slots, waits, phases)], np.ones(count))
    summed = (samples.bound(waits) or 0) + math.ceil(count / slots) * sum(phases.bounds() or [])
    free_at = [float(wait)] * slots
    for seconds in members(random, count).sum(axis=1).tolist():
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return max(free_at), float(np.sort(finishes)[len(finishes) * 95 // 100]), summed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=200)
    trials, random = parser.parse_args().trials, np.random.default_rng(0)
    print("members, slots: how often the bound held, and its median over the true time")
    for count, slots in SIZES:
        true, *bounds = np.array([trial(random, count, slots) for _ in range(trials)]).T
        ours, peers = (f"{np.mean(true <= b):.1%}, {np.median(b / true):.2f}" for b in bounds)
        print(f"{count:>5}, {slots:>3}: Stretto {ours}; the sum of four {peers}", flush=True)


if __name__ == "__main__":
    main()
