"""A thousand workers at once, and where one operator runs out.

One stage runs members of 4 to 6 s on one-slot workers, whose agents share a process. The wait
is timed by its agent, from the end of the member before it, for 10 s a round. The stage has a
`maxRunning` that it never reaches, so no member is sent ahead and each wait is a round trip through
the operator. The operator is then killed once, and the pool doubled until the operator or the 50 ms
give out. Last, all members stall, which leaves the cost of a worker that only keeps in touch. The
most members a second are those of a stage whose members take no time.
"""

import asyncio
import time
from typing import NamedTuple

import numpy as np

from benchmarks.speed.crowd import LEDGERS, Crowd, crowd
from benchmarks.speed.results import Panel, Result, Row
from stretto.api.ledger import head_name

WORKERS, MOST_WORKERS, WANTED_WORKERS = 1000, 4000, 10_000
MEMBER_SECONDS, ROUND_SECONDS = 5, 10
# Members of one length that a pause has held up together would end together ever after.
SPREAD_SECONDS = 1
WAIT_MS = 50
INSTANT_MEMBERS = 40_000
BUSY = 0.9
"""Of a core. The operator's loop can use only one."""


class Load(NamedTuple):
    workers: int
    waits_ms: list[float]
    """The 99th percentile of each round."""
    cores: float
    requests: float
    mebibytes: float
    head_bytes: int

    @property
    def holds(self) -> bool:
        return max(self.waits_ms) <= WAIT_MS and self.cores < BUSY


def run(rounds: int) -> Result:
    return asyncio.run(_run(rounds))


async def _run(rounds: int) -> Result:
    async with crowd() as cluster:
        fastest, member_cpu = await _most_members(cluster)
        await cluster.add_pool("wide", WORKERS)
        terms = {"pools": ["wide"], "maxRunning": WANTED_WORKERS}
        uid = await cluster.add_stage("wide", 200_000, MEMBER_SECONDS, SPREAD_SECONDS, **terms)
        loads = [await _load(cluster, uid, WORKERS, rounds)]
        restart = await _restart(cluster)
        while len(loads) < 2 or (loads[-1].holds and loads[-1].workers < MOST_WORKERS):
            await cluster.resize_pool("wide", 2 * loads[-1].workers)
            loads.append(await _load(cluster, uid, 2 * loads[-1].workers, 1))
        for agent in cluster.nodes.agents.values():
            agent.stall()
        await asyncio.sleep(2)
        worker_cpu = (await cluster.operator.usage(ROUND_SECONDS)).cores / loads[-1].workers
    first = loads[0]
    rows = [
        Row(
            f"{WORKERS:,} workers, members of about {MEMBER_SECONDS} s: 99% are handed out within",
            f"{max(first.waits_ms):.1f} ms",
            "",
            f"{WAIT_MS} ms",
            max(first.waits_ms) <= WAIT_MS,
        ),
        restart,
        Row(
            "One operator's most members a second, if they take no time",
            f"{fastest:,.0f}, at {1000 * member_cpu:.2f} ms of CPU each",
            "",
            "",
            None,
        ),
        *map(_row_of, loads),
        _projection(loads, member_cpu, worker_cpu),
    ]
    waits = {f"{load.workers:,} workers": load.waits_ms for load in loads}
    return Result(rows, [Panel("99% of members are handed out within", "ms", waits)])


async def _most_members(cluster: Crowd) -> tuple[float, float]:
    """How many a second, and the operator's CPU seconds for each."""
    await cluster.add_pool("deep", 32, slots=16)
    uid = await cluster.add_stage("instant", INSTANT_MEMBERS, pools=["deep"])
    await cluster.until(lambda: cluster.nodes.connected == 32)
    left = INSTANT_MEMBERS - cluster.seen.succeeded
    began, cpu = time.monotonic(), cluster.operator.cpu_seconds
    await cluster.finished(uid)
    found = left / (time.monotonic() - began), (cluster.operator.cpu_seconds - cpu) / left
    await cluster.clear()
    return found


async def _load(cluster: Crowd, uid: str, workers: int, rounds: int) -> Load:
    await cluster.until(lambda: cluster.nodes.connected >= workers)
    await asyncio.sleep(MEMBER_SECONDS)
    waits, usages = [], []
    for _ in range(rounds):
        del cluster.seen.waits[:]
        usages.append(await cluster.operator.usage(ROUND_SECONDS))
        waits.append(1000 * float(np.quantile(cluster.seen.waits, 0.99)))
    head = await cluster.client.get(f"{LEDGERS}/{head_name(uid)}")
    cores, requests = np.mean(usages, axis=0).tolist()
    size = len(head["spec"]["data"])
    return Load(workers, waits, cores, requests, cluster.operator.mebibytes, size)


async def _restart(cluster: Crowd) -> Row:
    before, began = set(cluster.nodes.agents), time.monotonic()
    cluster.operator.process.kill()
    await cluster.until(lambda: not cluster.nodes.connected)
    agents = cluster.nodes.agents
    await cluster.until(lambda: all(agents[uid].connected for uid in before & agents.keys()))
    back = time.monotonic() - began
    await asyncio.sleep(MEMBER_SECONDS)
    lost = len(before - agents.keys())
    return Row(
        f"{len(before):,} workers: lost when the operator is killed",
        f"{lost}; all others are back {back:.1f} s after the kill",
        "",
        "0",
        not lost,
    )


def _row_of(load: Load) -> Row:
    return Row(
        f"{load.workers:,} workers, {load.workers // MEMBER_SECONDS} members a second",
        f"99% within {max(load.waits_ms):.0f} ms; {load.cores:.0%} of a core, "
        f"{load.mebibytes:.0f} MiB, {load.requests:.0f} API requests a second",
        "",
        "",
        None,
    )


def _projection(loads: list[Load], member_cpu: float, worker_cpu: float) -> Row:
    """Along the line through the smallest and the largest load."""
    first, last = loads[0], loads[-1]
    each = (last.mebibytes - first.mebibytes) / (last.workers - first.workers)
    memory = last.mebibytes + each * (WANTED_WORKERS - last.workers)
    head = last.head_bytes / last.workers
    # Members that end one by one cost more than those of a stage that takes no time, which come
    # in batches.
    member_cpu = max(member_cpu, (first.cores / first.workers - worker_cpu) * MEMBER_SECONDS)
    return Row(
        f"{WANTED_WORKERS:,} workers, projected",
        f"{WANTED_WORKERS * worker_cpu:.1f} cores to keep in touch, and "
        f"{1000 * member_cpu:.1f} more for each 1,000 members a second; {memory:,.0f} MiB; "
        f"{WANTED_WORKERS * head / 2**10:,.0f} KiB of ledger heads",
        f"measured for each worker: {1e6 * worker_cpu:.0f} µs of CPU a second, "
        f"{2**10 * each:.0f} KiB, and {head:.0f} bytes of the head",
        "",
        None,
    )
