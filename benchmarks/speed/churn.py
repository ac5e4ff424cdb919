"""Five thousand stages come and go.

They are created 100 at a time, for a pool of 5 workers whose agents share a process. Once all have
a status and five have finished, all are deleted: finished, running and waiting alike. Memory is the
operator's resident set, and the series are those of `/metrics`, both with no stage left: after 500
stages of warm-up, and after 5,000 more. It is run once, whatever the rounds.
"""

import asyncio

from benchmarks.speed.crowd import Crowd, crowd
from benchmarks.speed.results import Result, Row

WARM_UP, STAGES, AT_ONCE, WORKERS = 500, 5000, 100, 5
DRIFT = 0.1


def run(rounds: int) -> Result:
    return asyncio.run(_run())


async def _run() -> Result:
    async with crowd() as cluster:
        await cluster.add_pool("pool", WORKERS, slots=4)
        before = await _come_and_go(cluster, range(WARM_UP))
        after = await _come_and_go(cluster, range(WARM_UP, WARM_UP + STAGES))
    return Result(
        [
            Row(
                f"{STAGES:,} stages created and deleted: the operator's {what}",
                f"{end:.0f}{unit} ({end / start - 1:+.1%})",
                f"before them: {start:.0f}{unit}",
                f"within {DRIFT:.0%}",
                abs(end / start - 1) <= DRIFT,
            )
            for what, unit, start, end in zip(
                ("memory", "metric series"), (" MiB", ""), before, after, strict=True
            )
        ]
    )


async def _come_and_go(cluster: Crowd, numbers: range) -> tuple[float, int]:
    """Returns the memory and the series that are left."""
    for first in numbers[::AT_ONCE]:
        await _batch(cluster, range(first, first + AT_ONCE))
    await cluster.clear()
    return cluster.operator.mebibytes, len(await cluster.operator.samples())


async def _batch(cluster: Crowd, numbers: range) -> None:
    stages = (cluster.add_stage(f"stage-{n}", 4, deadline="1h") for n in numbers)
    uids = await asyncio.gather(*stages)

    def far_enough() -> bool:
        phases = [cluster.stages.get(uid, {}).get("status", {}).get("phase") for uid in uids]
        return all(phases) and phases.count("Succeeded") >= WORKERS

    await cluster.until(far_enough)
    await cluster.operator.samples()
    await asyncio.gather(*map(cluster.delete, uids))
