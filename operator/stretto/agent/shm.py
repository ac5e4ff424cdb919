"""Removes what members leave in /dev/shm, where it would go on taking the worker's memory."""

import contextlib
import os
import shutil
import stat
import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from stretto.agent import procfs

DIRECTORY: Final = Path("/dev/shm")
# LLVM's and Intel's OpenMP close their file at once, but name it after the process.
_OPENMP: Final = "__KMP_REGISTERED_LIB_"


@dataclass(eq=False)
class Tenancy:
    """One attempt's use of the directory."""

    before: dict[str, int]
    """What was there when it began."""
    written: set[str] = field(default_factory=set)
    """The new files that its processes were seen to have open for writing."""


def is_private(work_dir: Path) -> bool:
    """Whether this is a container with a /dev/shm of its own, and not a machine that others use."""
    contained = os.getpid() == 1 and work_dir.is_mount() and DIRECTORY.is_mount()
    return contained and not any(DIRECTORY.iterdir())


class SharedMemory:
    def __init__(self, directory: Path, *, private: bool) -> None:
        self._directory = directory
        self._private = private
        self._lock = threading.Lock()
        self._tenancies: set[Tenancy] = set()

    def begin(self) -> Tenancy:
        with self._lock:
            tenancy = Tenancy(self._entries())
            self._tenancies.add(tenancy)
        return tenancy

    def observe(self, tenancy: Tenancy, pids: Collection[int]) -> None:
        if new := self._entries().keys() - tenancy.before.keys() - tenancy.written:
            tenancy.written |= new & {f"{_OPENMP}{pid}_{os.getuid()}" for pid in pids}
            if not all(name.startswith(_OPENMP) for name in new):
                tenancy.written |= new.intersection(self._held(pids, writing=True))

    def end(self, tenancy: Tenancy) -> None:
        """Call it once the attempt's processes are gone."""
        with self._lock:
            self._tenancies.discard(tenancy)
            # Most programs clean up, and then no process has to be looked into.
            left = tenancy.written & self._entries().keys() if tenancy.written else set()
            if self._private:
                # What has not changed since before each running attempt began is none of theirs.
                left.update(
                    name
                    for name, changed in self._entries().items()
                    if all(each.before.get(name) == changed for each in self._tenancies)
                )
            if left:
                for name in left.difference(self._held(procfs.everyone(), writing=False)):
                    self._remove(self._directory / name)

    def _entries(self) -> dict[str, int]:
        """Names, and in a private directory the time of each one's last change."""
        found = {}
        with contextlib.suppress(OSError), os.scandir(self._directory) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    status = entry.stat(follow_symlinks=False) if self._private else None
                    found[entry.name] = status.st_ctime_ns if status else 0
        return found

    def _held(self, pids: Iterable[int], *, writing: bool) -> Iterator[str]:
        prefix = f"{self._directory}/"
        for pid in pids:
            for path, writable in _open_files(pid, prefix):
                name, nested, _ = path.removeprefix(prefix).partition("/")
                # To write a file in a directory is no proof of having made the directory.
                if not writing or (writable and not nested):
                    yield name

    def _remove(self, path: Path) -> None:
        with contextlib.suppress(OSError):
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                if self._private:
                    shutil.rmtree(path, ignore_errors=True)
            elif status.st_uid == os.getuid():
                path.unlink()


def _open_files(pid: int, prefix: str) -> Iterator[tuple[str, bool]]:
    """What a process has mapped or open under `prefix`, and whether it can write there."""
    for line in os.fsdecode(procfs.read(pid, "maps")).splitlines():
        if (start := line.find(f" {prefix}")) >= 0:
            yield line[start + 1 :], " rw-s " in line
    with contextlib.suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                if (path := str(link.readlink())).startswith(prefix):
                    yield path, bool(link.lstat().st_mode & stat.S_IWUSR)
