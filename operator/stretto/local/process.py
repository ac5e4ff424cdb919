"""Starting and ending whole process trees, each under a shim."""

import asyncio
import contextlib
import json
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from stretto.local import shim


class StartError(Exception):
    """The command could not be run at all."""


class Process:
    def __init__(self, channel: asyncio.StreamWriter, pid: int, exit: asyncio.Task[int]) -> None:
        self.pid = pid
        self._channel = channel
        self._exit = exit
        self._killed = False

    async def wait(self) -> int:
        """The exit code, 128 + n for signal n, once every descendant is gone too."""
        return await asyncio.shield(self._exit)

    def terminate(self) -> None:
        if not (self._exit.done() or self._killed):
            self._channel.write(b"T")

    def kill(self) -> None:
        if not (self._exit.done() or self._killed):
            self._killed = True
            with contextlib.suppress(OSError):
                self._channel.write_eof()

    async def stop(self, grace: float) -> None:
        self.terminate()
        await asyncio.wait([self._exit], timeout=grace)
        self.kill()
        await self.wait()


class Launcher:
    """Starts processes. Each shim keeps the descriptor `lock` open until its tree is gone."""

    def __init__(self, lock: int) -> None:
        self._lock = lock
        self._shims: set[int] = set()

    async def start(
        self,
        command: Sequence[str],
        *,
        env: Mapping[str, str],
        cwd: Path,
        stdout: int,
        stderr: int,
        stdin: int = subprocess.DEVNULL,
    ) -> Process:
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours)
        with theirs:
            try:
                child = subprocess.Popen(
                    [sys.executable, "-I", "-S", shim.__file__, str(theirs.fileno())],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    pass_fds=[theirs.fileno(), self._lock],
                )
            except OSError as error:
                writer.close()
                raise StartError(str(error)) from error
        self._shims.add(child.pid)
        request = {"command": list(command), "env": dict(env), "cwd": str(cwd)}
        writer.write(json.dumps(request).encode() + b"\n")
        answer = {"error": "its shim ended early"}
        try:
            with contextlib.suppress(ConnectionError):
                answer = json.loads(await reader.readline() or json.dumps(answer))
        except asyncio.CancelledError:
            writer.write_eof()
            raise
        finally:
            exit = asyncio.create_task(self._reap(child, reader, writer))
        if "error" in answer:
            await exit
            raise StartError(answer["error"])
        return Process(writer, int(answer["pid"]), exit)

    async def _reap(
        self,
        child: subprocess.Popen[bytes],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> int:
        with contextlib.suppress(ConnectionError):
            await reader.read()
        writer.close()
        code = child.wait()
        self._shims.remove(child.pid)
        if code >= 0:
            return code
        # Somebody killed the shim itself. If we adopt orphans, its tree has fallen to us.
        shim.kill_descendants(spare=self._shims)
        return 128 - code
