"""Five hundred stages at once, beside fifty; and an operator with nothing to do.

The stages are created together. Each has a deadline, and 8 members of 0.25 s for one worker of 4
slots, whose agents share a process. The cost is the operator's CPU time until all have finished:
with room in the pool for all, and queueing for 25 workers. Only the fifty are run in rounds.
An idle operator is watched for 30 s.
"""

import asyncio
import statistics
import time
from collections.abc import Awaitable
from typing import Any, NamedTuple

from benchmarks.speed.crowd import Crowd, crowd
from benchmarks.speed.results import Panel, Result, Row
from stretto.controller.ration import BURST, RATE

FEW, MANY = 50, 500
SHARED_WORKERS = 25
GROWTH, IDLE_CORES = 0.2, 0.02
IDLE_SECONDS, SETTLING_SECONDS = 30, 10


class Batch(NamedTuple):
    cpu_ms: float
    """For each stage."""
    requests: float
    seconds: float


def run(rounds: int) -> Result:
    return asyncio.run(_run(rounds))


async def _run(rounds: int) -> Result:
    rows, large = [], []
    costs: dict[str, list[float]] = {}
    async with crowd() as cluster:
        await cluster.add_pool("pool", MANY, slots=4)
        idle = [await _idle(cluster, "no stages")]
        # Plans cost less until the pool knows the program's runtime.
        await _batch(cluster, FEW)
        for workers, how in ((MANY, "with room for all"), (SHARED_WORKERS, "in a queue")):
            await cluster.resize_pool("pool", workers)
            few = [(await _batch(cluster, FEW)).cpu_ms for _ in range(rounds)]
            large.append(many := await _batch(cluster, MANY))
            rows.append(_growth(how, statistics.median(few), many.cpu_ms))
            costs |= {f"{FEW} {how}": few, f"{MANY} {how}": [many.cpu_ms]}
        idle.append(await _idle(cluster, f"{MANY} finished stages"))

        await cluster.clear()
        await asyncio.gather(*_stages(cluster, MANY, seconds=3600))
        await cluster.until(lambda: sum("status" in s for s in cluster.stages.values()) == MANY)
        await cluster.until(lambda: cluster.nodes.connected == SHARED_WORKERS)
        idle.append(await _idle(cluster, f"{MANY} live stages that share {SHARED_WORKERS} workers"))
        await cluster.resize_pool("pool", MANY)
        await cluster.until(lambda: cluster.nodes.connected == MANY)
        idle.append(await _idle(cluster, f"{MANY} live stages with a worker each"))
    return Result([*rows, *idle, _rate(large)], [Panel("CPU for each stage", "ms", costs)])


def _stages(cluster: Crowd, count: int, seconds: float) -> list[Awaitable[str]]:
    terms: dict[str, Any] = {"maxRunning": 4, "deadline": "24h"}
    return [cluster.add_stage(f"stage-{n}", 8, seconds, **terms) for n in range(count)]


async def _batch(cluster: Crowd, count: int) -> Batch:
    await cluster.clear()
    requests = await cluster.operator.requests()
    began, cpu = time.monotonic(), cluster.operator.cpu_seconds
    for uid in await asyncio.gather(*_stages(cluster, count, seconds=0.25)):
        await cluster.finished(uid)
    await cluster.operator.rested()
    cpu = cluster.operator.cpu_seconds - cpu
    requests = await cluster.operator.requests() - requests
    return Batch(1000 * cpu / count, requests, time.monotonic() - began)


async def _idle(cluster: Crowd, holding: str) -> Row:
    await asyncio.sleep(SETTLING_SECONDS)
    cores, requests = await cluster.operator.usage(IDLE_SECONDS)
    return Row(
        f"An idle operator with {holding}",
        f"{cores:.1%} of a core, {requests:.1f} API requests a second",
        "",
        f"under {IDLE_CORES:.0%}",
        cores < IDLE_CORES,
    )


def _growth(how: str, few: float, many: float) -> Row:
    return Row(
        f"{MANY} stages at once, {how}: CPU for each",
        f"{many:.0f} ms ({many / few - 1:+.0%})",
        f"{FEW} stages: {few:.0f} ms",
        f"under {GROWTH:+.0%}",
        many / few - 1 < GROWTH,
    )


def _rate(batches: list[Batch]) -> Row:
    _, requests, seconds = max(batches, key=lambda batch: batch.requests / batch.seconds)
    return Row(
        f"{MANY} stages at once: API requests",
        f"{requests / seconds:.0f} a second for {seconds:.0f} s; {requests / MANY:.0f} a stage",
        "",
        f"{RATE} a second, after the first {BURST}",
        requests <= BURST + RATE * seconds,
    )
