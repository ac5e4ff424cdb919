"""Starts members' processes, reaps every child, and kills what a member leaves behind.

A process group is not enough: mpiexec puts ranks in sessions of their own, and so does a daemon.
The agent therefore adopts all orphans among its descendants, and works out whose each one is.
"""

import asyncio
import contextlib
import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Final

from stretto.agent.capture import Capture

_PR_SET_CHILD_SUBREAPER: Final = 36
_OWNER_VARIABLE: Final = "STRETTO_PROGRESS"
_SECONDS_TO_DIE: Final = 5.0


class Process:
    """The first process of an attempt, which leads a session."""

    def __init__(self, popen: subprocess.Popen[bytes], mark: bytes) -> None:
        self.popen = popen
        self.mark = mark
        """An entry of its environment that no other attempt has, and that descendants inherit."""
        self.status: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    def signal(self, number: int) -> None:
        if not self.status.done():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.popen.pid, number)


class Processes:
    """There can be only one in a process, and nothing else there may wait for children."""

    def __init__(self) -> None:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        self._leaders: dict[int, Process] = {}
        self._suspects: dict[int, list[Process]] = {}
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
        return process

    async def wait(self, process: Process) -> int:
        """Its exit status, negative for a signal, once all that it started is gone too."""
        status = await process.status
        # A process stuck in the kernel must not hold the slot for ever.
        give_up = time.monotonic() + _SECONDS_TO_DIE
        while self._kill_strays(process) and time.monotonic() < give_up:
            await asyncio.sleep(0.002)
        return status

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended
                self._suspects.pop(pid, None)
                if process := self._leaders.pop(pid, None):
                    process.popen.returncode = os.waitstatus_to_exitcode(status)
                    process.signal(signal.SIGKILL)
                    process.status.set_result(process.popen.returncode)

    def _kill_strays(self, ended: Process) -> bool:
        """Kill the orphans of finished attempts. Their own children are orphans next time round."""
        found = False
        for pid in _children() - self._leaders.keys():
            if pid not in self._suspects:
                self._suspects[pid] = _possible_owners(pid, [ended, *self._leaders.values()])
            suspects = self._suspects[pid]
            if all(suspect.status.done() for suspect in suspects):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)
                found |= ended in suspects
        return found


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


def _children() -> set[int]:
    me = os.getpid()
    try:
        return set(map(int, Path(f"/proc/{me}/task/{me}/children").read_bytes().split()))
    except FileNotFoundError:
        # The kernel was built without that file.
        children = set()
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError, IndexError):
                if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == me:
                    children.add(int(stat.parent.name))
        return children
