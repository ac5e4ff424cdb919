"""A finished stage's outputs as plain files, for a later step to take as inputs."""

from collections.abc import Iterator

from stretto.store import layout
from stretto.store.files import Entry, Files


class Outputs:
    """Files that show neither manifests nor what a publication that failed has left."""

    def __init__(self, files: Files, store_path: str) -> None:
        self._files, self._store_path = files, store_path
        self.read, self.read_each, self.write = files.read, files.read_each, files.write

    def list(self, path: str) -> Iterator[Entry]:
        top = layout.members_directory(self._store_path)
        if path == top:
            for entries in layout.all_published(self._files, self._store_path).values():
                yield from entries
            return
        # One member is asked for only once it has succeeded.
        for entry in self._files.list(path):
            if entry.path.split("/")[top.count("/") + 2 :] != [layout.MANIFEST]:
                yield entry
