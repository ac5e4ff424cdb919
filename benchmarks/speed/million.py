"""One stage of a million members, beside one of a hundred thousand.

The members take no time, on 32 workers of 16 slots whose agents share a process, so all of the
time is Stretto's own. It runs from the stage's creation until its status says that it has
succeeded. Each size has a new cluster, and is run once, whatever the rounds. Memory is the most
that the operator ever had resident, and the status is the longest that a watch saw.
"""

import asyncio
import json
import time
from typing import NamedTuple

from benchmarks.speed.crowd import crowd
from benchmarks.speed.results import Result, Row

FEW, MANY = 100_000, 1_000_000
TIMES, MEBIBYTES, STATUS_KIBIBYTES = 11, 300, 256


class Measured(NamedTuple):
    seconds: float
    mebibytes: float
    status_kibibytes: float


def run(rounds: int) -> Result:
    few, many = asyncio.run(_stage(FEW)), asyncio.run(_stage(MANY))
    case = f"{MANY:,} members that take no time, on agents that share a process"
    return Result(
        [
            Row(
                f"{case}: the time",
                f"{many.seconds:.0f} s, {many.seconds / few.seconds:.1f} ×",
                f"{FEW:,} members: {few.seconds:.1f} s",
                f"at most {TIMES} ×",
                many.seconds <= TIMES * few.seconds,
            ),
            Row(
                "The same: the operator's most memory",
                f"{many.mebibytes:.0f} MiB",
                f"{FEW:,} members: {few.mebibytes:.0f} MiB",
                f"under {MEBIBYTES} MiB",
                many.mebibytes < MEBIBYTES,
            ),
            Row(
                "The same: the longest status",
                f"{many.status_kibibytes:.1f} KiB",
                f"{FEW:,} members: {few.status_kibibytes:.1f} KiB",
                f"under {STATUS_KIBIBYTES} KiB",
                many.status_kibibytes < STATUS_KIBIBYTES,
            ),
        ]
    )


async def _stage(members: int) -> Measured:
    async with crowd() as cluster:
        await cluster.add_pool("pool", 32, slots=16)
        began, longest = time.monotonic(), 0
        uid = await cluster.add_stage("stage", members, deadline="1h")
        finished = asyncio.create_task(cluster.finished(uid))
        while not finished.done():
            await asyncio.wait([finished], timeout=0.25)
            longest = max(longest, len(json.dumps(cluster.stages.get(uid, {}).get("status"))))
        seconds = time.monotonic() - began
        await finished
        return Measured(seconds, cluster.operator.peak_mebibytes, longest / 2**10)
