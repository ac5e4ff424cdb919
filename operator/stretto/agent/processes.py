"""Starts members' processes, reaps every child, and kills what a member leaves behind.

A process group is not enough: mpiexec puts ranks in sessions of their own, and so does a daemon.
The agent therefore adopts all orphans among its descendants, and works out whose each one is.
"""

import asyncio
import contextlib
import ctypes
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Final

from stretto.agent import procfs
from stretto.agent.capture import Capture

_PR_SET_CHILD_SUBREAPER: Final = 36
_OWNER_VARIABLE: Final = "STRETTO_PROGRESS"
_SECONDS_TO_DIE: Final = 5.0
_GROUP_PAUSE: Final = 0.02
_RSS_UNIT: Final = 1 if sys.platform == "darwin" else 1024


class Process:
    """The first process of one of an attempt's commands, which leads a session."""

    def __init__(self, popen: subprocess.Popen[bytes], mark: bytes) -> None:
        self.popen = popen
        self.mark = mark
        """An entry of its environment that no other attempt has, and that descendants inherit."""
        self.status: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self.signalled = False
        """Whether the agent has tried to stop it."""
        self.killed = False
        """Whether that took SIGKILL."""
        self.answered = False
        """Whether it, or a process that outlived it, exited of its own accord after SIGTERM."""
        self.cut_short: set[str] = set()
        """The paths that its other processes were still writing to when it ended."""
        self.told: set[int] = set()
        """Its processes when it got SIGTERM."""
        self.warn: Callable[[], object] = lambda: self.signal(signal.SIGTERM)
        """How it is given notice."""
        self.cpu_seconds = 0.0
        self.largest = 0
        """The most memory that any one of its processes has had, in bytes."""

    def stop(self, notice: float) -> None:
        """Send SIGTERM, and SIGKILL `notice` seconds later."""
        if self.status.done():
            return
        self.signalled = True
        if notice:
            self.told |= procfs.with_descendants([self.popen.pid])
            asyncio.get_running_loop().call_later(notice, self.stop, 0)
            self.warn()
        else:
            self.killed = True
            self.signal(signal.SIGKILL)

    def charge(self, usage: resource.struct_rusage) -> None:
        self.cpu_seconds += usage.ru_utime + usage.ru_stime
        self.largest = max(self.largest, usage.ru_maxrss * _RSS_UNIT)

    def signal(self, number: int) -> bool:
        """Whether any process is left in its group."""
        try:
            os.killpg(self.popen.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True


class Processes:
    """There can be only one in a process, and nothing else there may wait for children."""

    def __init__(self) -> None:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        self._leaders: dict[int, Process] = {}
        self._unfinished: list[Process] = []
        """Those that run, or whose orphans are still being killed."""
        self._suspects: dict[int, list[Process]] = {}
        self.has_orphans = False
        """Whether any was alive when the last command had ended."""
        asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, self._reap)

    def start(
        self, command: Sequence[str], variables: Mapping[str, str], cwd: Path, capture: Capture
    ) -> Process:
        # On the event loop, so that the child cannot be reaped before it is known.
        with ExitStack() as pipes:
            stdout = capture.pipe(stderr=False)
            pipes.callback(os.close, stdout)
            stderr = capture.pipe(stderr=True)
            pipes.callback(os.close, stderr)
            popen = subprocess.Popen(
                command,
                cwd=cwd,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        process = Process(popen, os.fsencode(f"{_OWNER_VARIABLE}={variables[_OWNER_VARIABLE]}"))
        self._leaders[popen.pid] = process
        self._unfinished.append(process)
        return process

    async def wait(self, process: Process) -> int:
        """Its exit status, negative for a signal, once all that it started is gone too."""
        status = await process.status
        # A process stuck in the kernel must not hold the slot for ever.
        give_up = time.monotonic() + _SECONDS_TO_DIE
        while self._kill_strays(process) and time.monotonic() < give_up:
            await asyncio.sleep(0.002)
        self._unfinished.remove(process)
        return status

    def roots(self, process: Process) -> list[int]:
        """Its first process, and the orphans that can only be its own."""
        orphans = procfs.own_children() - self._leaders.keys()
        own = [pid for pid in orphans if self._suspects_of(pid, final=False) == [process]]
        return [process.popen.pid, *own] if process.popen.returncode is None else own

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = ended
                if len(suspects := self._suspects.pop(pid, [])) == 1:
                    suspects[0].charge(usage)
                for each in self._unfinished:
                    each.answered |= pid in each.told and os.WIFEXITED(status)
                if process := self._leaders.pop(pid, None):
                    process.charge(usage)
                    process.popen.returncode = os.waitstatus_to_exitcode(status)
                    self._conclude(process)

    def _conclude(self, process: Process) -> None:
        """A shell dies of SIGTERM at once. The program that it runs still has its notice."""
        if process.signal(0):
            if process.signalled and not process.killed:
                asyncio.get_running_loop().call_later(_GROUP_PAUSE, self._conclude, process)
                return
            process.cut_short |= procfs.being_written(self.roots(process))
            process.signal(signal.SIGKILL)
        assert process.popen.returncode is not None
        process.status.set_result(process.popen.returncode)

    def _kill_strays(self, ended: Process) -> bool:
        """Kill the orphans of finished attempts. Their own children are orphans next time round."""
        found, orphans = False, procfs.own_children() - self._leaders.keys()
        self.has_orphans = bool(orphans)
        for pid in orphans:
            suspects = self._suspects_of(pid, final=True)
            if all(suspect.status.done() for suspect in suspects):
                for suspect in suspects:
                    suspect.cut_short |= procfs.being_written([pid])
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)
                found |= ended in suspects
        return found

    def _suspects_of(self, orphan: int, *, final: bool) -> list[Process]:
        """A doubt is not remembered until it has to be: the orphan may be in mid-exec."""
        suspects = self._suspects.get(orphan) or _possible_owners(orphan, list(self._unfinished))
        if final or len(suspects) == 1:
            self._suspects[orphan] = suspects
        return suspects


def _possible_owners(pid: int, candidates: list[Process]) -> list[Process]:
    """One that has shed both session and environment could be anyone's, so it outlives them all."""
    with contextlib.suppress(OSError):
        session = os.getsid(pid)
        if owners := [each for each in candidates if each.popen.pid == session]:
            return owners
        entries = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        if owners := [each for each in candidates if each.mark in entries]:
            return owners
    return candidates
