"""run_hyperqueue.py TASKS WORKERS: one job of `true`, with no file for each task's output."""

import sys
import time
from pathlib import Path

from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig


def job_of(tasks: int) -> Job:
    job = Job()
    for _ in range(tasks):
        job.program(["true"], stdout=None, stderr=None)
    return job


def main(tasks: int, workers: int) -> None:
    with LocalCluster(str(Path("server").resolve())) as cluster:
        for _ in range(workers):
            cluster.start_worker(WorkerConfig(cores=1))
        client, job = cluster.client(), job_of(tasks)
        client.wait_for_jobs([client.submit(job_of(10 * workers))])
        began = time.perf_counter()
        client.wait_for_jobs([client.submit(job)])
        print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
