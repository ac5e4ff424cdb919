"""The XML in an xlsx file, as a stream, so that a small file cannot unpack to fill memory."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from typing import Final, NamedTuple
from xml.parsers import expat

from stretto.parameters.table import TableError
from stretto.parameters.tables.source import SAVE_AS

MAX_UNPACKED: Final = 256 * 2**20
_CHUNK: Final = 2**16
_LONGEST: Final = 2**20
"""The most bytes between the ends of two elements."""
_MOST_ELEMENTS: Final = 20_000_000
"""What an honest file of that size has. Empty elements would take far longer."""
_DEEPEST: Final = 64
_MOST_PARTS: Final = 20_000
_DAMAGE: Final = (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, OSError, LookupError)


class Element(NamedTuple):
    tag: str
    """With no prefix, since the strict and the usual xlsx differ only in their namespaces."""
    attributes: dict[str, str]
    text: str
    parent: str
    parent_attributes: dict[str, str]


class Archive:
    def __init__(self, content: bytes, name: str) -> None:
        self.name = name
        self._left = MAX_UNPACKED
        self._elements = 0
        if content.count(b"PK\x01\x02") > _MOST_PARTS:
            raise self.damaged()
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        except (*_DAMAGE, ValueError, NotImplementedError):
            raise self.damaged() from None
        self._parts = {
            each.filename.replace("\\", "/").lower(): each for each in self._zip.filelist
        }

    def __contains__(self, path: str) -> bool:
        return path.lower() in self._parts

    def size(self, path: str) -> int:
        return self._parts[path.lower()].file_size if path in self else 0

    def damaged(self) -> TableError:
        return TableError(f"{self.name} is damaged, or is not an xlsx file. {SAVE_AS}")

    def elements(self, path: str) -> Iterator[Element]:
        """Each element as it ends, so children come before their parent."""
        part = self._part(path)
        self._left -= part.file_size
        with self._opened(part) as chunks:
            yield from self._parse(chunks)

    def chunks(self, path: str) -> Iterator[bytes]:
        with self._opened(self._part(path)) as chunks:
            yield from chunks

    def _part(self, path: str) -> zipfile.ZipInfo:
        part = self._parts.get(path.lower())
        if part is None or part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.damaged()
        # zipfile stops at the size that is declared, so a false one gains nothing.
        if part.file_size > self._left:
            raise self._too_large()
        return part

    @contextlib.contextmanager
    def _opened(self, part: zipfile.ZipInfo) -> Iterator[Iterator[bytes]]:
        try:
            with self._zip.open(part) as stream:
                yield iter(lambda: stream.read(_CHUNK), b"")
        except TableError:
            raise
        except (*_DAMAGE, ValueError, RuntimeError):
            raise self.damaged() from None

    def _too_large(self) -> TableError:
        return TableError(
            f"{self.name} unpacks to more than {MAX_UNPACKED >> 20} MiB, or has too many cells. "
            "Save the sheet as CSV."
        )

    def _parse(self, chunks: Iterator[bytes]) -> Iterator[Element]:
        ended: list[Element] = []
        opened: list[tuple[str, dict[str, str]]] = [("", {})]
        text: list[str] = []

        def start(tag: str, attributes: dict[str, str]) -> None:
            opened.append((tag.rpartition(":")[2], attributes))
            text.clear()
            if len(opened) > _DEEPEST:
                raise self.damaged()

        def end(_: str) -> None:
            tag, attributes = opened.pop()
            ended.append(Element(tag, attributes, "".join(text), *opened[-1]))
            text.clear()

        def doctype(*_: object) -> None:
            # Only this can declare entities, and no spreadsheet writes one.
            raise self.damaged()

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = start
        parser.EndElementHandler = end
        parser.CharacterDataHandler = text.append
        parser.StartDoctypeDeclHandler = doctype
        pending = 0
        for chunk in chunks:
            parser.Parse(chunk)
            pending = 0 if ended else pending + len(chunk)
            if pending > _LONGEST:
                raise self.damaged()
            self._elements += len(ended)
            if self._elements > _MOST_ELEMENTS:
                raise self._too_large()
            yield from ended
            ended.clear()
        parser.Parse(b"", True)
        yield from ended
