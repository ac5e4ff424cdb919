"""A store on a mounted file system, where a rename publishes a member."""

import contextlib
import errno
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from stretto.store import layout
from stretto.store.interface import Origin, StoreError
from stretto.store.volume_files import VolumeFiles, as_store_error, require_mount, sync


class VolumeStore:
    distant = False

    def __init__(self, mount: Path, store_path: str) -> None:
        self._mount = mount
        self._root = mount / store_path
        self._store_path = store_path
        self._members = mount / layout.members_directory(store_path)
        self._staged = mount / layout.staged_directory(store_path)
        self._attempts = mount / layout.attempts_directory(store_path)
        self._ready = False

    def open(self) -> None:
        if self._ready:
            return
        with as_store_error():
            require_mount(self._mount)
            layout.mark(VolumeFiles(self._mount), self._store_path, manifests=False)
            for directory in (self._members, self._staged, self._attempts):
                directory.mkdir(exist_ok=True)
            for directory in (self._root, *self._root.parents):
                if directory.is_relative_to(self._mount):
                    sync(directory)
        self._ready = True

    def stage(self, origin: Origin, outputs: Mapping[str, Path]) -> None:
        with self._in_use():
            staged = self._staging(origin)
            if not outputs:
                # Nothing is worth a sync: were this lost, the member would merely be run again.
                staged.mkdir(exist_ok=True)
                return
            self._place_copies(outputs, staged)
            sync(self._staged)

    def publish(self, origin: Origin) -> bool:
        with self._in_use():
            staged = self._staging(origin)
            published = self._mount / layout.member_directory(self._store_path, origin.member)
            # A rename refuses to replace a directory, unless that is empty.
            if not published.exists():
                try:
                    staged.rename(published)
                    return True
                except OSError as error:
                    # Another worker may have come first.
                    if not published.exists():
                        if error.errno != errno.ENOENT or not self._members.is_dir():
                            raise
                        return False
            self._remove(staged)
            return True

    def flush(self) -> None:
        with self._in_use():
            sync(self._members)

    def discard(self, origin: Origin) -> None:
        with self._in_use():
            if (staged := self._staging(origin)).exists():
                unused = self._mount / layout.unused_path(self._store_path, origin)
                unused.parent.mkdir(exist_ok=True)
                unused.touch()
                self._remove(staged)

    def record(
        self,
        origin: Origin,
        record: Mapping[str, object],
        log: bytes,
        kept: Mapping[str, Path] = {},
    ) -> None:
        with self._in_use():
            log_path = self._mount / layout.log_path(self._store_path, origin)
            log_path.parent.mkdir(exist_ok=True)
            self._place(log, log_path)
            try:
                if kept:
                    directory = self._mount / layout.kept_directory(self._store_path, origin)
                    self._place_copies(kept, directory)
            finally:
                record_path = self._mount / layout.record_path(self._store_path, origin)
                self._place(json.dumps(record).encode() + b"\n", record_path)

    def _place(self, content: bytes, target: Path) -> None:
        # Not synced: that would cost a short member more than running it.
        partial = self._scratch("partial")
        try:
            partial.write_bytes(content)
            partial.rename(target)
        except OSError:
            partial.unlink(missing_ok=True)
            raise

    def _place_copies(self, sources: Mapping[str, Path], target: Path) -> None:
        partial = self._scratch("partial")
        try:
            _copy_durably(sources, partial)
            self._remove(target)
            partial.rename(target)
        except OSError:
            # A full volume needs the room back before the next try.
            shutil.rmtree(partial, ignore_errors=True)
            raise

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        self.open()
        try:
            with as_store_error():
                yield
        except StoreError:
            # The volume may come back without our directories.
            self._ready = False
            raise

    def _staging(self, origin: Origin) -> Path:
        return self._mount / layout.staged_on_volume(self._store_path, origin)

    def _scratch(self, purpose: str) -> Path:
        return self._staged / f".{purpose}-{os.urandom(8).hex()}"

    def _remove(self, staged: Path) -> None:
        # Moved aside first, so that no other worker can publish what is half removed.
        discarded = self._scratch("discarded")
        try:
            staged.rename(discarded)
        except FileNotFoundError:
            return
        shutil.rmtree(discarded, ignore_errors=True)


def _copy_durably(outputs: Mapping[str, Path], root: Path) -> None:
    root.mkdir()
    directories, files = {root}, []
    for name, source in outputs.items():
        target = root / name
        is_directory = source.is_dir()
        directory = target if is_directory else target.parent
        if directory not in directories:
            directory.mkdir(parents=True, exist_ok=True)
            directories.update(
                each for each in (directory, *directory.parents) if each.is_relative_to(root)
            )
        if not is_directory:
            shutil.copyfile(source, target)
            if os.access(source, os.X_OK):
                # Some network volumes have no modes.
                with contextlib.suppress(PermissionError):
                    target.chmod(0o755)
            files.append(target)
    # Syncing last lets the first sync's journal commit carry most of the rest.
    for path in (*files, *directories):
        sync(path)
