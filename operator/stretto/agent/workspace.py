"""An attempt's working directory, and the files beside it through which a member reports."""

import contextlib
import json
import os
import shutil
import stat
from pathlib import Path
from typing import Final

from stretto.dispatch.protocol import AttemptId

MAX_SUMMARY: Final = 16 * 2**10
_PROGRESS_TAIL: Final = 256


class SummaryError(Exception):
    pass


class Workspace:
    def __init__(self, parent: Path, attempt: AttemptId) -> None:
        self.root = parent / f"{attempt.member}-{attempt.attempt}-{os.urandom(4).hex()}"
        self.directory = self.root / "work"
        self.checkpoint = self.root / "checkpoint"
        self.progress_file = self.root / "progress"
        self.summary_file = self.root / "summary.json"

    def create(self) -> None:
        self.root.mkdir(parents=True)
        self.directory.mkdir()
        self.checkpoint.mkdir()

    def remove(self) -> None:
        # Most members leave little, and this is much cheaper than a walk.
        with contextlib.suppress(OSError):
            for directory in (self.checkpoint, self.directory, self.root):
                directory.rmdir()
            return
        shutil.rmtree(self.root, ignore_errors=True)
        if self.root.exists():
            _unlock(self.root)
            shutil.rmtree(self.root, ignore_errors=True)

    def progress(self) -> float | None:
        """The last number in the file, so that a member may append. Nonsense is ignored."""
        try:
            value = float(_read_end(self.progress_file, _PROGRESS_TAIL).split()[-1])
        except (OSError, ValueError, IndexError):
            return None
        return value if 0 <= value <= 1 else None

    def summary(self) -> str | None:
        try:
            data = _read_end(self.summary_file, MAX_SUMMARY + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SummaryError(f"the summary cannot be read: {error.strerror}") from None
        if len(data) > MAX_SUMMARY:
            raise SummaryError("the summary is over the limit of 16 KiB. Make it an output.")
        try:
            value = json.loads(data)
            text = json.dumps(value, separators=(",", ":"), allow_nan=False, ensure_ascii=False)
            text.encode()
        except (ValueError, RecursionError) as error:
            raise SummaryError(f"the summary is not valid JSON: {error}") from None
        if not isinstance(value, dict):
            raise SummaryError('the summary must be a JSON object, such as {"misfit": 1.5}')
        return text


def _read_end(path: Path, limit: int) -> bytes:
    # Without O_NONBLOCK, a pipe put in the file's place would never open.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is not a regular file")
        return os.pread(descriptor, limit, max(0, status.st_size - limit))
    finally:
        os.close(descriptor)


def _unlock(directory: Path) -> None:
    with contextlib.suppress(OSError):
        directory.chmod(0o700)
        for child in directory.iterdir():
            if child.is_dir() and not child.is_symlink():
                _unlock(child)
