"""The demo's directory, in which it replaces only what it wrote itself."""

import hashlib
import io
import itertools
import json
import os
from pathlib import Path

from matplotlib.figure import Figure

from stretto.errors import StrettoError


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._record = path / ".written.json"
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise StrettoError(f"Cannot use {path}: {cause}. Choose another --dir.") from error

    def write(self, name: str, content: bytes) -> Path:
        """A file that is in the way, and is not as the demo left it, is kept under a new name."""
        file, digests = self.path / name, self._digests()
        ours = file.is_file() and _digest(file.read_bytes()) == digests.get(name)
        if os.path.lexists(file) and (file.is_symlink() or not ours):
            others = (file.with_stem(f"{file.stem}.{number}") for number in itertools.count(1))
            kept = file.rename(next(other for other in others if not os.path.lexists(other)))
            print(f"{file} is not as the demo left it, so it is kept as {kept.name}.")
        file.write_bytes(content)
        self._record.write_text(json.dumps(digests | {name: _digest(content)}))
        return file

    def draw(self, name: str, picture: Figure) -> Path:
        buffer = io.BytesIO()
        picture.savefig(buffer, format="png")
        return self.write(name, buffer.getvalue())

    def _digests(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._record.read_text()))
        except (OSError, ValueError, TypeError):
            return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
