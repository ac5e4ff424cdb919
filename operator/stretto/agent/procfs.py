"""What /proc says of processes, any of which may end while it is being read."""

import contextlib
import os
import re
import signal
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Final, NamedTuple

_PROC: Final = Path("/proc")
_SIZE: Final = re.compile(rb"^(\w+):\s+(\d+) kB$", re.MULTILINE)
_PENDING: Final = re.compile(rb"^ShdPnd:\s+(\w+)$", re.MULTILINE)
# Some kernels are built without these files.
_LISTS_CHILDREN: Final = Path(f"/proc/self/task/{os.getpid()}/children").exists()


class Memory(NamedTuple):
    """In bytes."""

    held: int
    """What the kernel cannot take back. Pages that it shares with others count in full."""
    files: int
    """Mapped from files, such as libraries."""
    highest: int
    """The most that both have been together."""


def memory(pid: int) -> Memory | None:
    """None for a process that has ended, or is being killed."""
    status = read(pid, "status")
    sizes, pending = _sizes(status), _PENDING.search(status)
    if b"VmRSS" not in sizes or (pending and int(pending[1], 16) >> (signal.SIGKILL - 1) & 1):
        return None
    files = sizes.get(b"RssFile", 0)
    return Memory(sizes[b"VmRSS"] - files, files, sizes.get(b"VmHWM", 0))


def share_of_memory(pid: int) -> int:
    """Like `held`, but a shared page is divided between its users. This walks the page tables."""
    sizes = _sizes(read(pid, "smaps_rollup"))
    if b"Pss" in sizes:
        return sizes[b"Pss"] - sizes.get(b"Pss_File", 0)
    return found.held if (found := memory(pid)) else 0


def own_children() -> set[int]:
    me = os.getpid()
    if _LISTS_CHILDREN:
        return set(map(int, read(me, f"task/{me}/children").split()))
    return set(_families().get(me, ()))


def with_descendants(roots: Iterable[int]) -> set[int]:
    families = None if _LISTS_CHILDREN else _families()
    found, unvisited = set(), list(roots)
    while unvisited:
        if (pid := unvisited.pop()) not in found:
            found.add(pid)
            unvisited += _children(pid) if families is None else families.get(pid, ())
    return found


def being_written(roots: Iterable[int]) -> set[str]:
    """The paths that these processes or their descendants have open for writing."""
    found = set()
    for pid in with_descendants(roots):
        with contextlib.suppress(OSError):
            for link in (_PROC / f"{pid}/fd").iterdir():
                with contextlib.suppress(OSError):
                    # The link's own mode tells how the file was opened.
                    if link.lstat().st_mode & stat.S_IWUSR:
                        found.add(str(link.readlink()))
    return found


def everyone() -> list[int]:
    return [int(entry.name) for entry in _PROC.glob("[0-9]*")]


def read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return b""


def _sizes(text: bytes) -> dict[bytes, int]:
    return {name: int(size) * 1024 for name, size in _SIZE.findall(text)}


def _children(pid: int) -> list[int]:
    try:
        threads = [thread.name for thread in (_PROC / f"{pid}/task").iterdir()]
    except OSError:
        return []
    return [int(child) for name in threads for child in read(pid, f"task/{name}/children").split()]


def _families() -> dict[int, list[int]]:
    families: dict[int, list[int]] = {}
    for pid in everyone():
        with contextlib.suppress(IndexError):
            parent = int(read(pid, "stat").rpartition(b")")[2].split()[1])
            families.setdefault(parent, []).append(pid)
    return families
