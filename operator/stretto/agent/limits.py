"""Measures an attempt's commands, and holds them to its time, memory and disk."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable
from typing import Final, TypeVar

from stretto.agent import procfs
from stretto.agent.context import Context
from stretto.agent.failure import AttemptError, size
from stretto.agent.memory import Gauge
from stretto.agent.oom import Suspect
from stretto.agent.processes import Process
from stretto.agent.shm import Tenancy
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import Terms

TIMEOUT_NOTICE: Final = 2.0
# A member that ends sooner costs no measuring.
_FIRST_PAUSE: Final = 0.05
_MEMORY_PAUSE: Final = 0.2
_DISK_PAUSE: Final = 0.5
# Measuring takes at most one part in this many of a core, however large the member.
REST: Final = 50
_KILLED: Final = (-signal.SIGKILL, 128 + signal.SIGKILL)

T = TypeVar("T")


class Limits:
    def __init__(
        self, context: Context, terms: Terms, workspace: Workspace, stop: Callable[[float], None]
    ) -> None:
        """`stop` ends the command that runs, with so much notice."""
        self.breach: AttemptError | None = None
        """The first limit that was passed."""
        self.cpu_seconds: float | None = None
        self.peak_memory: int | None = None
        self._context = context
        self._terms = terms
        self._workspace = workspace
        self._stop = stop
        self._time_left = terms.timeout

    async def watch(self, process: Process, name: str, tenancy: Tenancy) -> int:
        """Wait for one of the attempt's commands, and give its exit status."""
        loop, gauge, kills = asyncio.get_running_loop(), Gauge(), self._context.oom_kills
        suspect = Suspect(gauge, lambda: self._end(process, _killed_by_kernel(name)))
        began, tasks = loop.time(), list[asyncio.Task[None]]()

        def measure() -> None:
            checks = [(lambda: self._sample(process, name, gauge, tenancy), _MEMORY_PAUSE)]
            if self._terms.disk:
                checks.append((lambda: self._check_disk(process, name), _DISK_PAUSE))
            tasks.extend(asyncio.create_task(_repeat(*check)) for check in checks)

        timers = [loop.call_later(_FIRST_PAUSE, measure)]
        if self._time_left is not None:
            timers.append(loop.call_later(self._time_left, self._time_out, process, name))
        kills.begin(suspect)
        try:
            status = await self._context.processes.wait(process)
        finally:
            for timer in timers:
                timer.cancel()
            for task in tasks:
                task.cancel()
        if self._time_left is not None:
            self._time_left -= loop.time() - began
        gauge.finish(process.largest)
        kills.end(suspect, killed=status in _KILLED and not process.signalled)
        self.cpu_seconds = (self.cpu_seconds or 0.0) + process.cpu_seconds
        # Of a command too brief to be sampled, only an upper bound is known.
        self.peak_memory = max(self.peak_memory or 0, gauge.peak or process.largest)
        self._check_memory(process, name, gauge)
        if self._terms.disk:
            await self._check_disk(process, name)
        return status

    async def _sample(self, process: Process, name: str, gauge: Gauge, tenancy: Tenancy) -> float:
        context = self._context
        roots = context.processes.roots(process)

        def sample() -> None:
            pids = procfs.with_descendants(roots)
            gauge.sample(pids)
            context.shared_memory.observe(tenancy, pids)

        _, cost = await context.off_loop(lambda: timed(sample))
        context.oom_kills.look()
        self._check_memory(process, name, gauge)
        return cost

    def _check_memory(self, process: Process, name: str, gauge: Gauge) -> None:
        if (limit := self._terms.memory) and gauge.peak > limit:
            message = (
                f"{name} took {size(gauge.peak)} of memory, and the member may take "
                f"{size(limit)}. Raise template.memory."
            )
            self._end(process, AttemptError("OutOfMemory", message))

    async def _check_disk(self, process: Process, name: str) -> float:
        used, cost = await self._context.off_loop(lambda: timed(self._workspace.size))
        if (limit := self._terms.disk) and used > limit:
            message = (
                f"the working directory took {size(used)} under {name}, and the member may take "
                f"{size(limit)}. Raise template.disk."
            )
            self._end(process, AttemptError("OutOfDisk", message))
        return cost

    def _time_out(self, process: Process, name: str) -> None:
        if not process.status.done():
            message = (
                f"{name} was still running at the timeout of {self._terms.timeout:g} s. "
                "Raise timeout, unless its log shows that it hung."
            )
            self.breach = self.breach or AttemptError("Timeout", message)
            self._stop(TIMEOUT_NOTICE)

    def _end(self, process: Process, breach: AttemptError) -> None:
        self.breach = self.breach or breach
        process.stop(0)


async def _repeat(check: Callable[[], Awaitable[float]], usual_pause: float) -> None:
    """`check` gives the CPU time that it took."""
    pause = _FIRST_PAUSE
    while True:
        await asyncio.sleep(max(pause, REST * await check()))
        pause = min(2 * pause, usual_pause)


def timed(action: Callable[[], T]) -> tuple[T, float]:
    began = time.thread_time()
    return action(), time.thread_time() - began


def _killed_by_kernel(name: str) -> AttemptError:
    message = (
        f"the worker ran out of memory, and the kernel killed a process of {name}. "
        "Raise template.memory, so that fewer members share a worker, or use larger workers."
    )
    return AttemptError("OutOfMemory", message)
