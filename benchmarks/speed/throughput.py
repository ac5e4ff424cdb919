"""Members of `true` on 2 workers, beside xargs, HyperQueue and Dask.

Each is timed with its workers up, until all is done; Stretto also from its submission. None keeps a
file of what is printed. The cluster is up throughout, and idle while the others run.
"""

import subprocess
import time
from collections.abc import Callable
from statistics import median

from benchmarks import lab
from benchmarks.speed import peers
from benchmarks.speed.results import Panel, Result, Row
from benchmarks.speed.stage_runs import add_pool, run_stage
from stretto.local.layout import Cluster

MEMBERS, WORKERS, BATCH = 20_000, 2, 100

install = peers.install


def _xargs() -> float:
    began = time.perf_counter()
    subprocess.run(["xargs", f"-P{WORKERS}", "-n1", "true"], input=b"x\n" * MEMBERS, check=True)
    return time.perf_counter() - began


def run(rounds: int) -> Result:
    hq, dask = f"HyperQueue {peers.version('hyperqueue')}", f"Dask {peers.version('distributed')}"
    batched = f"Dask, {BATCH} runs to a task"
    wholes: list[float] = []

    def stretto(cluster: Cluster) -> float:
        times = run_stage(cluster, {"count": MEMBERS}, ["true"])
        wholes.append(MEMBERS / times.whole)
        return times.working

    with lab.fresh_cluster() as cluster:
        add_pool(cluster, "onprem", WORKERS, cpu=1)
        timers: dict[str, Callable[[], float]] = {
            "Stretto": lambda: stretto(cluster),
            "xargs": _xargs,
            hq: lambda: peers.seconds("hyperqueue", MEMBERS, WORKERS),
            dask: lambda: peers.seconds("dask", MEMBERS, WORKERS, 1),
            batched: lambda: peers.seconds("dask", MEMBERS, WORKERS, BATCH),
        }
        times = lab.in_turn(timers, rounds)
    rates = {name: [MEMBERS / each for each in seconds] for name, seconds in times.items()}

    def ratio(name: str) -> float:
        return median(ours / its for ours, its in zip(rates["Stretto"], rates[name], strict=True))

    def row(name: str, target: str = "", least: float | None = None) -> Row:
        ours, its = f"{median(rates['Stretto']):,.0f} a second", f"{median(rates[name]):,.0f}"
        case = f"{MEMBERS:,} members of `true`, {WORKERS} workers" if name == "xargs" else ""
        met = None if least is None else ratio(name) >= least
        return Row(case, f"{ours}: {ratio(name):.2f} ×", f"{name}: {its}", target, met)

    rows = [row("xargs", "half", 0.5), row(hq, "ahead", 1), row(dask, "ahead", 1), row(batched)]
    whole = f"{median(wholes):,.0f} a second"
    rows.append(Row("The same from `kubectl create`, with the pods' start", whole, "", "", None))
    return Result(rows, [Panel(f"{MEMBERS:,} members of true", "a second; more is better", rates)])
