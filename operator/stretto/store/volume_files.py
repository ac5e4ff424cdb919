"""A mounted volume as plain files."""

import contextlib
import errno
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from stretto.store.files import PIECE, Entry, MissingError, join
from stretto.store.interface import BadNameError, StoreError

_PARTIAL: Final = re.compile(r"\.partial-[0-9a-f]{16}")
_ABSENT: Final = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_SHARING: Final = stat.S_IWGRP | stat.S_IWOTH | stat.S_ISVTX


class VolumeFiles:
    def __init__(self, mount: Path) -> None:
        self._mount = mount

    def list(self, path: str) -> Iterator[Entry]:
        with as_store_error():
            path = join(path)
            yield from self._below(path, str(self._real(path)), ())

    def read(self, path: str) -> Iterator[bytes]:
        with as_store_error():
            real = self._real(path)
            # Opening a pipe would wait for ever.
            if not real.is_file():
                raise MissingError(f"there is no file {path} on the store's volume")
            with real.open("rb") as file:
                while piece := file.read(PIECE):
                    yield piece

    def read_each(self, paths: Iterable[str]) -> Iterator[Iterator[bytes]]:
        return map(self.read, paths)

    def write(self, path: str, pieces: Iterable[bytes]) -> None:
        if not join(path):
            raise BadNameError("a file needs a name")
        with as_store_error():
            target = self._real(path)
            _make_shared(target.parent)
            partial = target.with_name(f".partial-{os.urandom(8).hex()}")
            try:
                with partial.open("wb") as file:
                    file.writelines(pieces)
                sync(partial)
                partial.rename(target)
            finally:
                partial.unlink(missing_ok=True)

    def remove(self, path: str) -> None:
        with as_store_error(), contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self._real(path))

    def _real(self, path: str) -> Path:
        require_mount(self._mount)
        real = Path(os.path.realpath(self._mount / join(path)))
        if not real.is_relative_to(os.path.realpath(self._mount)):
            raise BadNameError(
                f"{path} is a link that leads out of the store. Put a copy in its place."
            )
        return real

    def _below(self, path: str, real: str, above: tuple[str, ...]) -> Iterator[Entry]:
        # Strings, as a stage can have a million files and a Path costs more than its stat.
        try:
            status = os.stat(real)  # noqa: PTH116
            if stat.S_ISREG(status.st_mode):
                yield Entry(path, status.st_size)
            elif stat.S_ISDIR(status.st_mode) and real not in above:
                with os.scandir(real) as children:
                    for child in children:
                        if not _PARTIAL.fullmatch(child.name):
                            name = f"{path}/{child.name}" if path else child.name
                            target = str(self._real(name)) if child.is_symlink() else child.path
                            yield from self._below(name, target, (*above, real))
        except OSError as error:
            if error.errno not in _ABSENT:
                raise


def _make_shared(directory: Path) -> None:
    """Whoever may write to its parent may write to it: a volume's stages can run as many users."""
    if directory.is_dir():
        return
    _make_shared(directory.parent)
    directory.mkdir(exist_ok=True)
    if sharing := directory.parent.stat().st_mode & _SHARING:
        # Some network volumes have no modes, and another user's worker may have come first.
        with contextlib.suppress(OSError):
            directory.chmod(stat.S_IMODE(directory.stat().st_mode) | sharing)


def require_mount(mount: Path) -> None:
    # Making the mount point would put results on a disk that goes with the pod.
    if not mount.is_dir():
        raise StoreError(f"the store's volume is not mounted at {mount}")


@contextlib.contextmanager
def as_store_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = BadNameError if error.errno in (errno.ENAMETOOLONG, errno.EILSEQ) else StoreError
        raise kind(str(error)) from error


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a directory, and have no need to.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
