"""Members' checkpoints in a store. Each is a directory of its own, and a manifest completes it."""

import contextlib
import json
import os
import re
import stat
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Final, NamedTuple, Protocol

from stretto.store import layout
from stretto.store.files import Entry, MissingError, join, pieces_of
from stretto.store.interface import BadNameError, Origin, StoreError
from stretto.store.threads import for_each

_KEPT: Final = 2
_NAME: Final = re.compile(r"([0-9]+)-.+-([0-9]+)")


class Shelf(Protocol):
    """`Files` that can also be removed."""

    def list(self, path: str) -> Iterator[Entry]: ...
    def read(self, path: str) -> Iterator[bytes]: ...
    def write(self, path: str, pieces: Iterable[bytes]) -> None: ...
    def remove(self, path: str) -> None:
        """The directory and all below it, if it is there."""


class Item(NamedTuple):
    """A file, a directory or a link. Programs find their newest file by its time, so that stays."""

    mode: int
    size: int = 0
    modified_ns: int = 0
    target: str = ""


class AbandonedError(Exception):
    """The checkpoint is not wanted after all."""


class _DamagedError(Exception):
    pass


class Checkpoints:
    """Calls block, and raise StoreError."""

    def __init__(self, shelf: Shelf, store_path: str) -> None:
        self._shelf, self._store_path = shelf, store_path

    def save(
        self,
        origin: Origin,
        number: int,
        source: Path,
        items: Mapping[str, Item],
        unchanged: Callable[[], bool],
        abandoned: threading.Event,
    ) -> None:
        """Raises AbandonedError, and keeps nothing, unless the files are `unchanged` at the end."""
        directory = layout.checkpoint_directory(self._store_path, origin, number)

        def pieces(name: str) -> Iterator[bytes]:
            for piece in pieces_of(source / name):
                if abandoned.is_set():
                    return
                yield piece

        def send(name: str) -> None:
            if not abandoned.is_set():
                self._shelf.write(f"{directory}/files/{name}", pieces(name))

        try:
            for_each(send, (name for name, item in items.items() if stat.S_ISREG(item.mode)))
            if abandoned.is_set() or not unchanged():
                raise AbandonedError
            manifest = json.dumps({"items": dict(items)}).encode() + b"\n"
            self._shelf.write(f"{directory}/{layout.MANIFEST}", [manifest])
        except (StoreError, AbandonedError):
            with contextlib.suppress(StoreError):
                self._shelf.remove(directory)
            raise
        with contextlib.suppress(StoreError):
            self._prune(origin.member, directory)

    def restore(self, member: int, target: Path, empty: Callable[[], None]) -> str | None:
        """Fill `target` with the newest that is whole, and give its name. None if there is none."""
        damaged = set[str]()
        # Listed anew each time, as an attempt that still runs replaces its own.
        while whole := [d for d, done in self._list(member).items() if done and d not in damaged]:
            try:
                self._fetch(whole[0], target)
                return whole[0].rpartition("/")[2]
            except (MissingError, _DamagedError):
                damaged.add(whole[0])
                empty()
        return None

    def clear(self, member: int) -> None:
        self._shelf.remove(layout.checkpoints_directory(self._store_path, member))

    def _list(self, member: int) -> dict[str, bool]:
        """Their directories, the newest first, and whether each has its manifest."""
        top, found = layout.checkpoints_directory(self._store_path, member), dict[str, bool]()
        for entry in self._shelf.list(top):
            name, _, rest = entry.path[len(top) + 1 :].partition("/")
            if _NAME.fullmatch(name):
                found[name] = found.get(name, False) or rest == layout.MANIFEST
        return {f"{top}/{name}": found[name] for name in sorted(found, key=_age, reverse=True)}

    def _prune(self, member: int, newest: str) -> None:
        """Never those of a later attempt: this one may have been cut off and replaced."""
        found = self._list(member)
        if newest in found:
            older = list(found)[list(found).index(newest) :]
            kept = [each for each in older if found[each]][:_KEPT]
            for directory in older:
                if directory not in kept:
                    self._shelf.remove(directory)

    def _fetch(self, directory: str, target: Path) -> None:
        items = _decode(b"".join(self._shelf.read(f"{directory}/{layout.MANIFEST}")))

        def fetch(name: str) -> None:
            path, item = target / name, items[name]
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.writelines(self._shelf.read(f"{directory}/files/{name}"))
                if file.tell() != item.size:
                    raise _DamagedError
            path.chmod(item.mode & 0o777 | 0o600)
            os.utime(path, ns=(item.modified_ns, item.modified_ns))

        for name in (name for name, item in items.items() if stat.S_ISDIR(item.mode)):
            (target / name).mkdir(parents=True, exist_ok=True)
        for_each(fetch, (name for name, item in items.items() if stat.S_ISREG(item.mode)))
        # Last, so that nothing is written through one.
        for name in (name for name, item in items.items() if stat.S_ISLNK(item.mode)):
            (target / name).symlink_to(items[name].target)


def _age(name: str) -> tuple[int, int, str]:
    attempt, *_, number = name.split("-")
    return int(attempt), int(number), name


def _decode(manifest: bytes) -> dict[str, Item]:
    try:
        items = {
            join(name): Item(int(mode), int(size), int(modified), str(target))
            for name, (mode, size, modified, target) in json.loads(manifest)["items"].items()
        }
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, BadNameError):
        raise _DamagedError from None
    for name in items:
        parent = name.rpartition("/")[0]
        if not name or (parent and not stat.S_ISDIR(items.get(parent, Item(0)).mode)):
            raise _DamagedError
    return items
