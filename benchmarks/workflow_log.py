"""Prints a job log of three users who repeat workflows, in the Standard Workload Format.

    python -m benchmarks.workflow_log [--seed 0] [--jobs 6000] [--stray 0.0]

Who runs which is from Withana and Plale (2010). All five begin with the same three programs, as a
weather model and its preparation, so the last job alone does not tell the next.
"""

import argparse
import heapq
import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

USERS = {1: (1, 2, 5), 2: (2, 4), 3: (2, 3, 4)}
UPSTREAM = (1, 2, 3)


class Job(NamedTuple):
    time: int
    runtime: int
    user: int
    program: int


def jobs(seed: int, count: int, stray: float = 0.0) -> Iterator[Job]:
    """`stray` is the chance that a user runs another of their workflows than the next in turn."""
    draw = random.Random(seed)
    own = {n: [10 * n + step for step in range(draw.randint(1, 4))] for n in range(1, 6)}

    def of(user: int) -> Iterator[Job]:
        time = draw.randrange(3600)
        for due in itertools.cycle(USERS[user]):
            workflow = draw.choice(USERS[user]) if draw.random() < stray else due
            for program in (*UPSTREAM, *own[workflow]):
                yield Job(time, runtime := round(draw.lognormvariate(6, 0.5)), user, program)
                time += runtime + draw.randint(1, 60)
            time += round(draw.expovariate(1 / 7200))

    return itertools.islice(heapq.merge(*map(of, USERS)), count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=6000)
    parser.add_argument("--stray", type=float, default=0.0)
    given = parser.parse_args()
    for number, job in enumerate(jobs(given.seed, given.jobs, given.stray), 1):
        known = {1: number, 2: job.time, 3: 0, 4: job.runtime, 12: job.user, 14: job.program}
        print(*(known.get(field, -1) for field in range(1, 19)))


if __name__ == "__main__":
    main()
