"""A bucket as plain files."""

import contextlib
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TYPE_CHECKING, Final, Self

from stretto.store.files import PIECE, Entry, MissingError, join
from stretto.store.interface import BadNameError, StoreError
from stretto.store.s3_client import Client
from stretto.store.threads import ahead

if TYPE_CHECKING:
    from obstore import GetResult, ObjectMeta

LARGEST_COPY: Final = 5 * 2**30
_MOST_PARTS: Final = 10_000
_PART: Final = 8 * 2**20
_PARTS_AT_ONCE: Final = 2
_SIZE_IF_UNKNOWN: Final = 2 * _PART * _MOST_PARTS
_READS_AT_ONCE: Final = 16

# For the whole process, so that its memory does not grow with a worker's slots.
_SMALL_WRITES: Final = threading.BoundedSemaphore(16)
# Threads, where a semaphore would not do: malloc keeps what it frees apart for each thread.
_LARGE_WRITES: Final = ThreadPoolExecutor(3)


class S3Files:
    def __init__(self, client: Client) -> None:
        self._client = client

    def check(self, path: str) -> None:
        """Raise BadNameError if S3 cannot hold this path."""
        self._client.key(path)

    def list(self, path: str) -> Iterator[Entry]:
        entries = self.below(path)
        try:
            first = next(entries, None)
        except StoreError as error:
            # The keys may allow reading a file and no more.
            if "access denied" in str(error):
                with contextlib.suppress(StoreError):
                    yield self._head(path)
                    return
            raise
        if first:
            yield from chain([first], entries)
        elif self._client.key(path):
            with contextlib.suppress(MissingError):
                yield self._head(path)

    def below(self, path: str) -> Iterator[Entry]:
        """Like `list`, for what is known to be no file."""
        key, root = self._client.key(path), self._client.key("")
        start = len(root) + 1 if root else 0
        held: Entry | None = None
        with self._client.use(path) as bucket:
            for item in chain.from_iterable(bucket.list(key or None, chunk_size=1000)):
                entry = Entry(item["path"][start:], item["size"])
                # A console's folder is an empty object "a/", which obstore lists as "a".
                if held and (held.size or not entry.path.startswith(f"{held.path}/")):
                    yield held
                held = None if item["path"] == key else entry
        if held:
            yield held

    def _head(self, path: str) -> Entry:
        with self._client.use(path) as bucket:
            found = bucket.head(self._client.key(path))
        _require_file(found)
        return Entry(join(path), found["size"])

    def read(self, path: str) -> Iterator[bytes]:
        with self._get(path) as answer:
            yield from map(bytes, answer.stream(PIECE))

    def read_each(self, paths: Iterable[str]) -> Iterator[Iterator[bytes]]:
        return ahead(self._read_if_small, paths, _READS_AT_ONCE)

    def _read_if_small(self, path: str) -> Iterator[bytes]:
        with contextlib.suppress(MissingError), self._get(path) as answer:
            if answer.meta["size"] <= PIECE:
                return iter([bytes(answer.bytes())])
        # Asked for again in its turn: a server hangs up on an answer that is left waiting.
        return self.read(path)

    @contextlib.contextmanager
    def _get(self, path: str) -> Iterator["GetResult"]:
        if not (key := self._client.key(path)):
            raise MissingError("the top of a bucket is not a file")
        with self._client.use(path) as bucket:
            answer = bucket.get(key)
            _require_file(answer.meta)
            yield answer

    def write(self, path: str, pieces: Iterable[bytes], size: int | None = None) -> None:
        """Without its `size`, a file can be as large as 156 GiB."""
        if not (key := self._client.key(path)):
            raise BadNameError("a file needs a name")
        source = _Source(pieces, path, part_size(size or _SIZE_IF_UNKNOWN))
        if (size or 0) <= PIECE:
            with _SMALL_WRITES:
                if (content := source.whole(PIECE)) is not None:
                    with self._client.use(path) as bucket:
                        bucket.put(key, content, use_multipart=False)
                    return
        try:
            _LARGE_WRITES.submit(self._write_large, path, source).result()
        finally:
            source.abandoned = True

    def _write_large(self, path: str, source: "_Source") -> None:
        content = source.whole(_PART)
        try:
            with source.reader, self._client.use(path, large=True) as bucket:
                bucket.put(
                    self._client.key(path),
                    source if content is None else content,
                    use_multipart=content is None,
                    chunk_size=source.part,
                    max_concurrency=max(1, _PARTS_AT_ONCE * _PART // source.part),
                )
        except StoreError as error:
            raise source.failure or error from None

    def copy(self, source: str, target: str, size: int) -> None:
        """Raises MissingError if there is no `source`."""
        if size > LARGEST_COPY:
            # S3 would copy it in parts, but obstore cannot ask for that.
            self.write(target, self.read(source), size)
            return
        try:
            with self._client.use(source, large=size > _PART) as bucket:
                bucket.copy(self._client.key(source), self._client.key(target))
        except StoreError:
            # Servers differ in how they say that the source has gone.
            self._head(source)
            raise

    def remove(self, path: str) -> None:
        """All that is below it, in any order."""
        self.delete([entry.path for entry in self.below(path)])

    def delete(self, paths: Sequence[str]) -> None:
        """Those that are absent are no error."""
        if paths:
            with contextlib.suppress(MissingError), self._client.use(paths[0]) as bucket:
                bucket.delete([self._client.key(path) for path in paths])


def part_size(size: int) -> int:
    return max(_PART, -(-size // _MOST_PARTS))


def _require_file(found: "ObjectMeta") -> None:
    # SeaweedFS gives a directory as an object of no parts.
    if not found["size"] and (found["e_tag"] or "").endswith('-0"'):
        raise MissingError(f"{found['path']} is a directory")


class _Source:
    """A file's pieces, for obstore to take."""

    def __init__(self, pieces: Iterable[bytes], path: str, part: int) -> None:
        self.part = part
        self.abandoned = False
        self.failure: Exception | None = None
        """What the pieces raised, which would otherwise be taken for the server's fault."""
        self.reader = ThreadPoolExecutor(1)
        """obstore panics if it is called on the thread that it calls us on, as a copy would."""
        self._pieces, self._path = iter(pieces), path
        self._waiting: deque[bytes] = deque()
        self._size = 0

    def whole(self, most: int) -> bytes | None:
        """The content, if it is no more than `most` bytes. If it is more, nothing is used up."""
        while self._size <= most:
            if not self._advance():
                return b"".join(self._waiting)
        return None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        try:
            if self._waiting or self.reader.submit(self._advance).result():
                return self._waiting.popleft()
        except Exception as error:
            self.failure = error
            raise
        raise StopIteration

    def _advance(self) -> bool:
        if self.abandoned:
            raise StoreError("the upload was interrupted")
        if (piece := next(self._pieces, None)) is None:
            return False
        self._waiting.append(piece)
        self._size += len(piece)
        if self._size > (most := self.part * _MOST_PARTS):
            raise BadNameError(f"{self._path} is larger than {most >> 30} GiB. Split it.")
        return True
