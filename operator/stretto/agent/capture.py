"""Keeps the head and the tail of what a member prints, in bounded memory."""

import asyncio
import os
from typing import Final

HEAD: Final = 256 * 2**10
TAIL: Final = 768 * 2**10
STDERR_TAIL: Final = 1500
_CHUNK: Final = 2**16
_LARGEST_PIPE: Final = 2**20


class Capture:
    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._stderr = b""
        self._size = 0
        self._pipes: dict[int, bool] = {}

    def pipe(self, *, stderr: bool) -> int:
        """A descriptor for the member to write to. The caller closes it."""
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        self._pipes[reading] = stderr
        asyncio.get_running_loop().add_reader(reading, self._read, reading)
        return writing

    def close(self) -> None:
        """Take what is in the pipes, without waiting for a process that may still hold one."""
        for pipe in list(self._pipes):
            for _ in range(_LARGEST_PIPE // _CHUNK):
                if not self._read(pipe):
                    break
            self._close(pipe)

    def log(self) -> bytes:
        missing = self._size - len(self._head) - len(self._tail)
        gap = f"\n[stretto: {missing} bytes left out]\n".encode() if missing else b""
        return bytes(self._head + gap + self._tail)

    def stderr_tail(self) -> str:
        return self._stderr.decode(errors="replace").strip()

    def _read(self, pipe: int) -> bool:
        try:
            data = os.read(pipe, _CHUNK)
        except BlockingIOError:
            return False
        if not data:
            self._close(pipe)
            return False
        if self._pipes[pipe]:
            self._stderr = (self._stderr + data)[-STDERR_TAIL:]
        self._size += len(data)
        room = HEAD - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-TAIL]
        return True

    def _close(self, pipe: int) -> None:
        if pipe in self._pipes:
            del self._pipes[pipe]
            asyncio.get_running_loop().remove_reader(pipe)
            os.close(pipe)
