"""Reads a member's summary: a JSON object, lines of names and values, or a table's last row."""

import csv
import json
import math
import re
from typing import Any, Final

LARGEST: Final = 16 * 2**10
WINDOW: Final = 128 * 2**10
"""How much of each end of a long file is read."""
# Far below what Python can recurse through, as all that reads a summary after this must.
_DEEPEST: Final = 100

_NAME: Final = r"""[^\W\d][^"'{}=\x00-\x1f]{0,200}?"""
_PAIR: Final = re.compile(rf"({_NAME})[ \t]*(?:=|:(?=\s|[-+]?[.0-9]+(?:[eE][-+]?[0-9]+)?$))(.+)")
_COLUMN: Final = re.compile(r"""[^"{}=\x00-\x1f]*[^"{}=:\x00-\x1f]""")
_NUMBER: Final = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eEdD][-+]?[0-9]+)?")
_NOT_FINITE: Final = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)

_TOO_LARGE: Final = "the summary is over the limit of 16 KiB. Make it an output."
_FORMS: Final = (
    'Write a JSON object such as {"misfit": 1.5}, lines such as misfit = 1.5, '
    "or a table of numbers under a row of names."
)


class SummaryError(Exception):
    pass


def parse(head: bytes, tail: bytes | None = None) -> str:
    """The text of a JSON object. `tail` is the file's end, if `head` is not all of it."""
    text = head.decode(json.detect_encoding(head), errors="replace").strip()
    if text.startswith(("{", "[")):
        if len(head) > LARGEST:
            raise SummaryError(_TOO_LARGE)
        return _json(head)
    lines = _lines(text)
    if tail is None:
        found = _pairs(lines) or _last_row(lines)
    else:
        # The lines at the cuts are not whole.
        ending = _lines(tail.decode(errors="replace").partition("\n")[2])
        found = _last_row([lines[0], ending[-1]]) if len(lines) > 1 and ending else None
    if found is None and len(head) <= LARGEST:
        # A tool may have put its complaint there. A line is quoted whole, so that it can be masked.
        start = f' It starts "{lines[0].strip()}".' if lines and len(lines[0]) <= 200 else ""
        problem = f"in no known form.{start}" if text else "empty."
        raise SummaryError(f"the summary is {problem} {_FORMS}")
    if found is None or len((summary := _compact(found)).encode()) > LARGEST:
        raise SummaryError(_TOO_LARGE)
    return summary


def _json(data: bytes) -> str:
    try:
        value = json.loads(data)
        text = _compact(value)
        text.encode()
    except (ValueError, RecursionError) as error:
        raise SummaryError(f"the summary is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise SummaryError('the summary must be a JSON object, such as {"misfit": 1.5}')
    if _is_too_deep(value):
        raise SummaryError(f"the summary is nested over {_DEEPEST} levels deep. Make it an output.")
    return text


def _is_too_deep(summary: dict[str, Any]) -> bool:
    level: list[Any] = [summary]
    for _ in range(_DEEPEST):
        groups = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for group in groups for each in group if isinstance(each, dict | list)]
    return bool(level)


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False, ensure_ascii=False)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _pairs(lines: list[str]) -> dict[str, object] | None:
    found = {}
    for line in lines:
        if not line.startswith("#"):
            pair = _PAIR.fullmatch(line) if len(line) <= LARGEST else None
            # These are the marks of JSON that has lost its beginning.
            if pair is None or line.endswith(",") or "{" in line or "}" in line:
                return None
            found[pair[1]] = _value(pair[2].strip())
    return found or None


def _last_row(lines: list[str]) -> dict[str, object] | None:
    rows = [line for line in lines[1:] if not line.startswith("#")]
    if not rows:
        return None
    header, row = lines[0].removeprefix("#").strip(), rows[-1]
    # A name may hold commas, as OPM's BPR:1,1,1 does, so it is the row that tells.
    split = _cells if "," in row else str.split
    names, cells = split(header), split(row)
    named = all(_COLUMN.fullmatch(name) and not _is_number(name) for name in names)
    if not (named and any(map(_is_number, cells))):
        return None
    if len(names) != len(cells):
        raise SummaryError(
            f"the summary's first row has {len(names)} names, but its last row has {len(cells)} "
            f"values. {_FORMS}"
        )
    if len(set(names)) < len(names):
        raise SummaryError("two columns of the summary have the same name. Rename or drop one.")
    return {name: _value(cell) for name, cell in zip(names, cells, strict=True)}


def _cells(line: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], skipinitialspace=True), [])]
    except csv.Error:
        return []


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text) or _NOT_FINITE.fullmatch(text))


def _value(text: str) -> object:
    """What JSON has no number for stays text, and so does a label like 007."""
    if not _NUMBER.fullmatch(text):
        return text
    number = float(text.lower().replace("d", "e"))
    if not math.isfinite(number):
        return text
    return int(text) if text.lstrip("+-").isdecimal() else number
