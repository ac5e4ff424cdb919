"""A store on a mounted file system, where a rename publishes a member."""

import contextlib
import errno
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from stretto.store.interface import FORMAT, FormatError, Origin, StoreError


class VolumeStore:
    def __init__(self, mount: Path, store_path: str) -> None:
        self._mount = mount
        self._root = mount / store_path
        self._members = self._root / "members"
        self._staged = self._root / "staged"
        self._attempts = self._root / "attempts"
        self._ready = False

    def open(self) -> None:
        if self._ready:
            return
        with _as_store_error():
            # Making the mount point would put results on a disk that goes with the pod.
            if not self._mount.is_dir():
                raise StoreError(f"the store's volume is not mounted at {self._mount}")
            self._root.mkdir(parents=True, exist_ok=True)
            self._check_format()
            for directory in (self._members, self._staged, self._attempts):
                directory.mkdir(exist_ok=True)
            for directory in (self._root, *self._root.parents):
                if directory.is_relative_to(self._mount):
                    _sync(directory)
        self._ready = True

    def stage(self, origin: Origin, outputs: Mapping[str, Path]) -> None:
        with self._in_use():
            staged = self._staging(origin)
            if not outputs:
                # Nothing is worth a sync: were this lost, the member would merely be run again.
                staged.mkdir(exist_ok=True)
                return
            partial = self._scratch("partial")
            try:
                _copy_durably(outputs, partial)
                self._remove(staged)
                partial.rename(staged)
            except OSError:
                # A full volume needs the room back before the next try.
                shutil.rmtree(partial, ignore_errors=True)
                raise
            _sync(self._staged)

    def publish(self, origin: Origin) -> bool:
        with self._in_use():
            staged, published = self._staging(origin), self._members / str(origin.member)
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
            _sync(self._members)

    def discard(self, origin: Origin) -> None:
        with self._in_use():
            self._remove(self._staging(origin))

    def record(self, origin: Origin, record: Mapping[str, object], log: bytes) -> None:
        with self._in_use():
            directory = self._attempts / str(origin.member)
            directory.mkdir(exist_ok=True)
            name = f"{'benchmark-' if origin.benchmark else ''}{origin.attempt}-{origin.worker}"
            (directory / f"{name}.log").write_bytes(log)
            (directory / f"{name}.json").write_bytes(json.dumps(record).encode() + b"\n")

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        self.open()
        try:
            with _as_store_error():
                yield
        except StoreError:
            # The volume may come back without our directories.
            self._ready = False
            raise

    def _staging(self, origin: Origin) -> Path:
        return self._staged / f"{origin.member}-{origin.attempt}-{origin.worker}"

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

    def _check_format(self) -> None:
        marker = self._root / "format.json"
        if not marker.exists():
            partial = self._root / f".format-{os.urandom(8).hex()}"
            try:
                partial.write_text(json.dumps({"format": FORMAT}) + "\n")
                _sync(partial)
                partial.rename(marker)
            finally:
                partial.unlink(missing_ok=True)
        try:
            found = int(json.loads(marker.read_bytes())["format"])
        except (ValueError, TypeError, KeyError):
            raise FormatError(f"{marker} is damaged. Restore it, or create a new stage.") from None
        if found > FORMAT:
            raise FormatError(
                f"{self._root} has format {found}, and this release of Stretto knows only "
                f"{FORMAT}. Upgrade Stretto, or create a new stage."
            )


@contextlib.contextmanager
def _as_store_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(str(error)) from error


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
        _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a directory, and have no need to.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
