"""How many filled rows a file surely has. Reading a million takes seconds, and counting does not.

Where in doubt these count too few: the limit is also checked as the rows are read.
"""

import re
import string
from collections.abc import Iterable
from typing import Final

_FILLED: Final = (string.ascii_letters + string.digits).encode()
_MARKS: Final = bytes.maketrans(_FILLED + b"\r", b"x" * len(_FILLED) + b"\n")
_ENDINGS: Final = b"</v></c></row>", b"</t></is></c></row>"
_DOUBTFUL: Final = {end: re.compile(end + rb"(?<![0-9A-Za-z]" + end + rb")") for end in _ENDINGS}


def in_text(content: bytes, separator: str) -> int:
    # With an odd number of quotes before a separator or a line's end, a cell may span lines.
    if b'"' in content:
        frame = content.translate(None, _all_but(b'"\r\n' + separator.encode()))
        if not separator.isascii() or frame.count(b'"') != 2 * frame.count(b'""'):
            return 0
    marks = content.translate(_MARKS, _all_but(_FILLED + b"\r\n"))
    fences = content.count(b"```") if b"`" in content else 0
    return marks.count(b"x\n") + marks.endswith(b"x") - fences


def _all_but(kept: bytes) -> bytes:
    return bytes(set(range(256)).difference(kept))


def in_sheet(chunks: Iterable[bytes]) -> int:
    """Rows whose last cell has a value. The caller must know that no shared string is blank."""
    count, rest = 0, b""
    for chunk in chunks:
        rows, end, after = (rest + chunk).rpartition(b"</row>")
        rows, rest = rows + end, after[-64:]
        for ending, doubtful in _DOUBTFUL.items():
            if found := rows.count(ending):
                count += found - len(doubtful.findall(rows))
    return count
