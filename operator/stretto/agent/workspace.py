"""An attempt's working directory, and the files beside it through which a member reports."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from stretto.agent import summaries
from stretto.dispatch.protocol import AttemptId

_PROGRESS_TAIL: Final = 256
_FULL_BELOW: Final = 2**20


class Workspace:
    def __init__(self, parent: Path, attempt: AttemptId, name: str = "") -> None:
        self.root = parent / (name or f"{attempt.member}-{attempt.attempt}-{os.urandom(4).hex()}")
        self.directory = self.root / "work"
        self.checkpoint = self.root / "checkpoint"
        self.snapshot = self.root / "snapshot"
        self.progress_file = self.root / "progress"
        self.summary_file = self.root / "summary.json"
        self._modes: list[int] = []

    def create(self, spare: "Workspace | None" = None) -> None:
        """Renaming a spare takes a fraction of the time of making and removing directories."""
        if spare:
            spare.root.rename(self.root)
            self._modes = spare._modes
            return
        self.root.mkdir(parents=True)
        self.directory.mkdir(exist_ok=True)
        self.checkpoint.mkdir()
        self._modes = self._modes_now()

    def is_as_new(self) -> bool:
        try:
            if self._modes_now() != self._modes:
                return False
            # Path.iterdir would take several times as long.
            return sum(len(os.listdir(each)) for each in self._directories) == 2  # noqa: PTH208
        except OSError:
            return False

    @property
    def _directories(self) -> tuple[Path, ...]:
        return self.checkpoint, self.directory, self.root

    def _modes_now(self) -> list[int]:
        return [os.lstat(each).st_mode for each in self._directories]

    def empty_checkpoint(self) -> None:
        shutil.rmtree(self.checkpoint)
        self.checkpoint.mkdir()

    def remove(self) -> None:
        # Most members leave little, and this is much cheaper than a walk.
        with contextlib.suppress(OSError):
            for directory in self._directories:
                directory.rmdir()
            return
        with contextlib.suppress(RecursionError):
            shutil.rmtree(self.root, ignore_errors=True)
        if self.root.exists():
            _flatten(self.root)
            shutil.rmtree(self.root, ignore_errors=True)

    def size(self) -> int:
        """The bytes that it takes on the disk."""
        total, linked = 0, set()
        unvisited = [str(self.directory), str(self.checkpoint)]
        while unvisited:
            with contextlib.suppress(OSError), os.scandir(unvisited.pop()) as entries:
                for entry in entries:
                    with contextlib.suppress(OSError):
                        status = entry.stat(follow_symlinks=False)
                        if status.st_ino not in linked:
                            total += status.st_blocks * 512
                        if stat.S_ISDIR(status.st_mode):
                            unvisited.append(entry.path)
                        elif status.st_nlink > 1:
                            linked.add(status.st_ino)
        return total

    def disk_is_full(self) -> bool:
        try:
            disk = os.statvfs(self.directory)
        except OSError:
            return False
        out_of_inodes = disk.f_files > 0 and disk.f_favail == 0
        return out_of_inodes or (disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _FULL_BELOW)

    def progress(self) -> float | None:
        """The last number in the file, so that a member may append. Nonsense is ignored."""
        try:
            with _opened(self.progress_file) as (file, size):
                end = os.pread(file, _PROGRESS_TAIL, max(0, size - _PROGRESS_TAIL))
            value = float(end.split()[-1])
        except (OSError, ValueError, IndexError):
            return None
        return value if 0 <= value <= 1 else None

    def summary(self) -> str | None:
        """Raises SummaryError."""
        try:
            with _opened(self.summary_file) as (file, size):
                head = os.pread(file, summaries.WINDOW, 0)
                start = size - summaries.WINDOW
                tail = os.pread(file, summaries.WINDOW, start) if start > 0 else None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise summaries.SummaryError(f"the summary cannot be read: {error.strerror}") from None
        return summaries.parse(head, tail)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[int, int]]:
    """A descriptor and the file's size."""
    # Without O_NONBLOCK, a pipe put in the file's place would never open.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is not a regular file")
        yield descriptor, status.st_size
    finally:
        os.close(descriptor)


def _flatten(root: Path) -> None:
    """Unlock every directory and move it to the top, so that no path is too long to remove."""
    unvisited = [root]
    with contextlib.suppress(OSError):
        root.chmod(0o700)
    while unvisited:
        children = []
        with contextlib.suppress(OSError), os.scandir(unvisited.pop()) as entries:
            children = [Path(each) for each in entries if each.is_dir(follow_symlinks=False)]
        for child in children:
            with contextlib.suppress(OSError):
                child.chmod(0o700)
                unvisited.append(child.rename(root / os.urandom(8).hex()))
