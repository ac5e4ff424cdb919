"""Fits the demo's pools and deadline to the machine."""

import contextlib
import math
import os
from pathlib import Path
from typing import NamedTuple

from stretto.core.journal import Trace

CLOUD_STARTUP = 3
USUAL_SHARE = 0.75
# With fewer members to a worker, the run would be over before a cloud worker had started.
_MEMBERS_PER_WORKER = 64
# A deadline is left this far beyond the best that the machine can do, for runtimes that vary.
_MARGIN = 1.2


class Pools(NamedTuple):
    """Workers of one core each."""

    onprem: int
    cloud: int


class Timing(NamedTuple):
    """The trial's result, in seconds."""

    startup: float
    # From one member's start to the next one's on the same worker, so overheads count.
    period: float

    @classmethod
    def of(cls, trial: Trace) -> "Timing":
        busy = 0.0
        for worker in trial.workers:
            if own := [attempt for attempt in trial.attempts if attempt.worker == worker.name]:
                busy += max(a.end for a in own) - min(a.start for a in own)
        first = min(attempt.start for attempt in trial.attempts)
        return cls(first - trial.created, busy / len(trial.attempts))

    def alone(self, members: int, pools: Pools) -> float:
        return self.startup + math.ceil(members / pools.onprem) * self.period

    def together(self, members: int, pools: Pools, slowdown: float) -> float:
        """The finish if the whole cloud pool is asked for as soon as one member has ended."""
        rounds_before_cloud = 1 + (CLOUD_STARTUP + self.startup) / self.period
        left = max(members - rounds_before_cloud * pools.onprem, 0)
        rounds = rounds_before_cloud + (left / sum(pools) + 1) * slowdown
        return min(self.startup + rounds * self.period, self.alone(members, pools))


def usable_cores(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may run on, or fewer if its container has a CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join((cgroups / f).read_text() for f in files).split())
            if quota > 0:
                cores = min(cores, max(quota // period, 1))
    return cores


def pools(cores: int, members: int) -> Pools:
    onprem = max(min(cores // 3, members // _MEMBERS_PER_WORKER), 1)
    # Where there is a core to spare, the control plane gets it.
    spare = cores - onprem - (cores > 3)
    return Pools(onprem, max(min(spare, 3 * onprem), 1))


def deadline(alone: float, together: float) -> int:
    """The usual share of the time on-prem alone, unless the machine cannot keep that."""
    return math.ceil(max(USUAL_SHARE * alone, _MARGIN * together, together + CLOUD_STARTUP))
