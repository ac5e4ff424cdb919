"""Members' checkpoints in a store. Each is a directory of its own, and a manifest completes it."""

import contextlib
import json
import os
import re
import stat
import threading
import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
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


class Reach(NamedTuple):
    """How far a checkpoint's member had come, over all the attempts that led to it."""

    progress: float = 0.0
    """By its own word, or 0."""
    seconds: float = 0.0


class Snapshot(NamedTuple):
    directory: Path
    items: Mapping[str, Item]
    reach: Reach


class Restored(NamedTuple):
    name: str
    reach: Reach
    replaced: frozenset[str]
    """All that were there. This attempt's own will make them needless."""


class AbandonedError(Exception):
    """The checkpoint is not wanted after all."""


class _DamagedError(Exception):
    pass


class _Manifest(NamedTuple):
    items: dict[str, Item]
    checksums: dict[str, int]
    reach: Reach


class Checkpoints:
    """Calls block, and raise StoreError."""

    def __init__(self, shelf: Shelf, store_path: str) -> None:
        self._shelf, self._store_path = shelf, store_path

    def save(
        self,
        origin: Origin,
        number: int,
        snapshot: Snapshot,
        unchanged: Callable[[], bool],
        abandoned: threading.Event,
    ) -> None:
        """Raises AbandonedError, and keeps nothing, unless the files are `unchanged` at the end."""
        directory = layout.checkpoint_directory(self._store_path, origin, number)
        checksums = {name: 0 for name, item in snapshot.items.items() if stat.S_ISREG(item.mode)}

        def pieces(name: str) -> Iterator[bytes]:
            for piece in pieces_of(snapshot.directory / name):
                if abandoned.is_set():
                    return
                checksums[name] = zlib.crc32(piece, checksums[name])
                yield piece

        def send(name: str) -> None:
            if not abandoned.is_set():
                self._shelf.write(f"{directory}/files/{name}", pieces(name))

        try:
            for_each(send, list(checksums))
            if abandoned.is_set() or not unchanged():
                raise AbandonedError
            manifest = {"items": snapshot.items, "crc32": checksums, **snapshot.reach._asdict()}
            self._shelf.write(f"{directory}/{layout.MANIFEST}", [json.dumps(manifest).encode()])
        except (StoreError, AbandonedError):
            with contextlib.suppress(StoreError):
                self._shelf.remove(directory)
            raise

    def prune(self, origin: Origin, replaced: Container[str]) -> None:
        """Never what another attempt has saved since this one began, which may be further."""
        own = layout.checkpoint_directory(self._store_path, origin, 0).removesuffix("0")
        with contextlib.suppress(StoreError):
            found = self._list(origin.member)
            mine = [each for each in found if each.removeprefix(own).isdecimal()]
            if len(kept := [each for each in mine if found[each]][:_KEPT]) == _KEPT:
                for each in found:
                    if each not in kept and (each in mine or each in replaced):
                        self._shelf.remove(each)

    def restore(
        self, origin: Origin, target: Path, empty: Callable[[], None], stopped: threading.Event
    ) -> Restored | None:
        """Fill `target` with the one that has come furthest, of those that are whole."""
        damaged = set[str]()
        while True:
            # Listed anew each time, as an attempt that still runs replaces its own.
            found, manifests = self._list(origin.member), dict[str, _Manifest]()
            if not (whole := [each for each in found if found[each] and each not in damaged]):
                return None
            for directory in whole:
                try:
                    manifests[directory] = self._manifest(directory)
                except (MissingError, _DamagedError):
                    damaged.add(directory)
            if damaged.isdisjoint(whole):
                best = _furthest(manifests)
                try:
                    self._fetch(best, manifests[best], target, stopped)
                except (MissingError, _DamagedError):
                    damaged.add(best)
                    empty()
                else:
                    name = best.rpartition("/")[2]
                    return Restored(name, manifests[best].reach, frozenset(found))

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

    def _manifest(self, directory: str) -> _Manifest:
        return _decode(b"".join(self._shelf.read(f"{directory}/{layout.MANIFEST}")))

    def _fetch(
        self, directory: str, manifest: _Manifest, target: Path, stopped: threading.Event
    ) -> None:
        items = manifest.items

        def fetch(name: str) -> None:
            path, item, checksum = target / name, items[name], 0
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                for piece in self._shelf.read(f"{directory}/files/{name}"):
                    if stopped.is_set():
                        raise AbandonedError
                    checksum = zlib.crc32(piece, checksum)
                    file.write(piece)
                if (file.tell(), checksum) != (item.size, manifest.checksums.get(name)):
                    raise _DamagedError
            path.chmod(item.mode & 0o777 | 0o600)
            os.utime(path, ns=(item.modified_ns, item.modified_ns))

        for name in (name for name, item in items.items() if stat.S_ISDIR(item.mode)):
            (target / name).mkdir(parents=True, exist_ok=True)
        for_each(fetch, (name for name, item in items.items() if stat.S_ISREG(item.mode)))
        # Last, so that nothing is written through one.
        for name in (name for name, item in items.items() if stat.S_ISLNK(item.mode)):
            (target / name).symlink_to(items[name].target)


def _furthest(manifests: Mapping[str, _Manifest]) -> str:
    """A straggler has run for longer than its rival, so time counts only if progress cannot."""
    if all(manifest.reach.progress for manifest in manifests.values()):
        return max(manifests, key=lambda each: manifests[each].reach)
    return max(manifests, key=lambda each: manifests[each].reach.seconds)


def _age(name: str) -> tuple[int, int, str]:
    attempt, *_, number = name.split("-")
    return int(attempt), int(number), name


def _decode(text: bytes) -> _Manifest:
    try:
        manifest = json.loads(text)
        items = {
            join(name): Item(int(mode), int(size), int(modified), str(target))
            for name, (mode, size, modified, target) in manifest["items"].items()
        }
        reach = Reach(float(manifest["progress"]), float(manifest["seconds"]))
        checksums = dict(manifest["crc32"])
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, BadNameError):
        raise _DamagedError from None
    for name in items:
        parent = name.rpartition("/")[0]
        if not name or (parent and not stat.S_ISDIR(items.get(parent, Item(0)).mode)):
            raise _DamagedError
    return _Manifest(items, checksums, reach)
