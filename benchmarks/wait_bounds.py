"""Prints a 95% bound on each job's wait, from the predictor that pools use."""

import heapq

import job_logs  # type: ignore[import-not-found]

from stretto.core.turnaround.waits import Waits


def main() -> None:
    waits = Waits()
    starts: list[tuple[float, int]] = []
    for key, job in enumerate(job_logs.from_arguments()):
        while starts and starts[0][0] < job.submitted:
            time, started = heapq.heappop(starts)
            waits.leave(started, time)
        bound = waits.join(key, job.submitted, job.user, job.processors, job.requested)
        # The product would say that it has too little history.
        print(job.number, "inf" if bound is None else bound)
        heapq.heappush(starts, (job.submitted + job.wait, key))


if __name__ == "__main__":
    main()
