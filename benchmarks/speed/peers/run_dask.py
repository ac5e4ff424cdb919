"""run_dask.py RUNS WORKERS BATCH: `true`, so many runs to a task, on workers of one thread."""

import subprocess
import sys
import time

from distributed import Client, LocalCluster


def task(runs: int) -> None:
    for _ in range(runs):
        subprocess.run(["true"], check=True)


def main(runs: int, workers: int, batch: int) -> None:
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
        client.gather(client.map(task, [1] * 10 * workers, pure=False))
        began = time.perf_counter()
        client.gather(client.map(task, [batch] * (runs // batch), pure=False))
        print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
