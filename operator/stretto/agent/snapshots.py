"""Looks at a checkpoint directory that a program may be writing to."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Final, NamedTuple

from stretto.agent import procfs
from stretto.store.checkpoints import Item

# What a program writes under such a name, it means to rename when it is whole.
_UNFINISHED: Final = (".tmp", ".part", ".partial")


class Seen(NamedTuple):
    item: Item
    inode: int = 0


Look = dict[str, Seen]
"""By the name in the directory. Each directory comes before what is in it."""


def look(directory: Path) -> Look:
    found, unvisited = Look(), [""]
    while unvisited:
        parent = unvisited.pop()
        with contextlib.suppress(OSError), os.scandir(directory / parent) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    if not entry.name.endswith(_UNFINISHED) and (seen := _see(entry)):
                        found[parent + entry.name] = seen
                        if stat.S_ISDIR(seen.item.mode):
                            unvisited.append(f"{parent}{entry.name}/")
    return found


def _see(entry: os.DirEntry[str]) -> Seen | None:
    status = entry.stat(follow_symlinks=False)
    if stat.S_ISREG(status.st_mode):
        return Seen(Item(status.st_mode, status.st_size, status.st_mtime_ns), status.st_ino)
    if stat.S_ISLNK(status.st_mode):
        return Seen(Item(status.st_mode, target=str(Path(entry.path).readlink())))
    return Seen(Item(status.st_mode)) if stat.S_ISDIR(status.st_mode) else None


def files(seen: Look) -> list[str]:
    return [name for name, each in seen.items() if stat.S_ISREG(each.item.mode)]


def being_written(directory: Path, seen: Look, roots: Iterable[int]) -> str | None:
    """One of the files that these processes or their descendants have open for writing."""
    for pid in procfs.with_descendants(roots):
        with contextlib.suppress(OSError):
            for link in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(OSError):
                    name = str(link.readlink()).removeprefix(f"{directory}/")
                    # The link's own mode tells how the file was opened.
                    if name in seen and link.lstat().st_mode & stat.S_IWUSR:
                        return name
    return None
