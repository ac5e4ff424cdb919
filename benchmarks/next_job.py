"""Prints each job's program as prewarming would predict it, knowing only its user and time."""

import heapq
from collections import defaultdict

import job_logs  # type: ignore[import-not-found]

from stretto.core.prewarm.habits import Habits, Submission


def main() -> None:
    users: dict[str, Habits] = defaultdict(Habits)
    ends: list[tuple[float, int, Submission]] = []
    for key, job in enumerate(job_logs.from_arguments()):
        while ends and ends[0][0] < job.submitted:
            time, _, ended = heapq.heappop(ends)
            ended.ended = time
        program, _ = users[job.user].likely(job.submitted) or ("-1", 0.0)
        print(job.number, program)
        users[job.user].add(submission := Submission(job.submitted, job.program))
        heapq.heappush(ends, (job.submitted + job.wait + job.runtime, key, submission))


if __name__ == "__main__":
    main()
