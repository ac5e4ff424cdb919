"""Looks at a checkpoint directory that a program may be writing to."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Final, NamedTuple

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
                    if not entry.name.endswith(_UNFINISHED) and (seen := _see(entry, directory)):
                        found[parent + entry.name] = seen
                        if stat.S_ISDIR(seen.item.mode):
                            unvisited.append(f"{parent}{entry.name}/")
    return found


def _see(entry: os.DirEntry[str], top: Path) -> Seen | None:
    status = entry.stat(follow_symlinks=False)
    if stat.S_ISREG(status.st_mode):
        return Seen(Item(status.st_mode, status.st_size, status.st_mtime_ns), status.st_ino)
    if stat.S_ISLNK(status.st_mode):
        target = str(Path(entry.path).readlink())
        # The next attempt has the directory in another place.
        if Path(target).is_relative_to(top):
            target = os.path.relpath(target, Path(entry.path).parent)
        return Seen(Item(status.st_mode, target=target))
    return Seen(Item(status.st_mode)) if stat.S_ISDIR(status.st_mode) else None


def files(seen: Look) -> list[str]:
    return [name for name, each in seen.items() if stat.S_ISREG(each.item.mode)]


def one_of(paths: Iterable[str], directory: Path, seen: Look) -> str | None:
    """The name of any file that was seen and is among these paths."""
    names = (path.removeprefix(f"{directory}/") for path in paths)
    return next((name for name in names if name in seen), None)


def shrunk(before: Look, after: Look) -> bool:
    """Whether a file has been written over, and has not reached its earlier length."""
    return any(
        each.inode == before[name].inode and each.item.size < before[name].item.size
        for name, each in after.items()
        if name in before
    )


def changed(before: Look, after: Look) -> set[str]:
    """The directory's own entries in which there is a new or changed file."""
    return {name.partition("/")[0] for name in files(after) if after[name] != before.get(name)}
