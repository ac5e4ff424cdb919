"""The output of one run of a container, with the time of each line."""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from pathlib import Path

# As on a kubelet, a log of this size is put aside, and only the new one is served.
_ROTATE_AT = 10 * 2**20
_LONGEST_LINE = 16 * 2**10


def stamp(time: datetime) -> bytes:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z").encode()


class Log:
    """Kept in a container runtime's format: the time, F for a full line or P for a part, text."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rotations = 0
        self._finished = False
        self._grown = asyncio.Event()
        path.touch()

    async def record(self, output: asyncio.StreamReader) -> None:
        pending = b""
        try:
            while chunk := await output.read(2**16):
                *lines, pending = (pending + chunk).split(b"\n")
                self._append(b"F", lines)
                if len(pending) > _LONGEST_LINE:
                    self._append(b"P", [pending])
                    pending = b""
            self._append(b"P", [pending] if pending else [])
        finally:
            self._finished = True
            self._grown.set()

    def _append(self, tag: bytes, lines: list[bytes]) -> None:
        prefix = b"%s %s " % (stamp(datetime.now(UTC)), tag)
        if self._path.stat().st_size > _ROTATE_AT and lines:
            self._path.replace(self._path.with_suffix(".old"))
            self._rotations += 1
        with self._path.open("ab") as file:
            file.writelines(prefix + line + b"\n" for line in lines)
        self._grown.set()
        self._grown = asyncio.Event()

    async def read(
        self,
        *,
        tail: int | None = None,
        since: bytes = b"",
        timestamps: bool = False,
        follow: bool = False,
    ) -> AsyncIterator[bytes]:
        while True:
            rotations = self._rotations
            with self._path.open("rb") as file:
                while True:
                    grown, finished = self._grown, self._finished
                    rotated = rotations != self._rotations
                    records = file.readlines()
                    if tail is not None:
                        records, tail = records[max(len(records) - tail, 0) :], None
                    yield b"".join(_text(r, timestamps) for r in records if r >= since)
                    if rotated:
                        break
                    if finished or not follow:
                        return
                    await grown.wait()


def _text(record: bytes, timestamps: bool) -> bytes:
    time, tag, line = record.split(b" ", 2)
    return (time + b" " if timestamps else b"") + (line if tag == b"F" else line[:-1])
