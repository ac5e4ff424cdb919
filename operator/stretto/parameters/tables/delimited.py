"""The rows of a CSV or TSV file, and what separates their cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Final

from stretto.parameters.table import SEPARATOR, TableError
from stretto.parameters.tables import counting, encoding, heading
from stretto.parameters.tables.cells import is_number
from stretto.parameters.tables.source import MAX_CELL, MAX_COLUMNS, SAVE_AS, Row, Source

_SEPARATORS: Final = "\t;,"
_ONE_COLUMN: Final = SEPARATOR
_SAMPLE_LINES: Final = 200
_SAMPLE_SIZE: Final = 2**20
_MOST_SEPARATORS: Final = 1_000_000
_DECLARATION: Final = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*+\s*', re.IGNORECASE)
_FENCE: Final = re.compile(r"```\w*\s*")
_OTHER_FORMAT: Final = re.compile(r'\s*+(?:<[?!]|<html|<table|\[?\s*\{\s*"|[\[{]\s*$)', re.I)


def source(content: bytes, name: str) -> Source:
    codec = encoding.detect(content, name)
    text = io.TextIOWrapper(io.BytesIO(content), codec, newline="")
    lines = _lines(text, name)
    head = list(_head(lines))
    if head and _OTHER_FORMAT.match(head[0]):
        raise TableError(f"{name} looks like JSON, XML or HTML, not like a table. {SAVE_AS}")
    if head and (declared := _DECLARATION.fullmatch(head[0])):
        separator, head[0] = declared[1], "\n"
    else:
        separator = _separator(head, name)
    narrow = content.decode(codec).encode() if codec.startswith(("utf-16", "utf-32")) else content
    least = counting.in_text(narrow, separator) - bool(head and declared)
    return Source(name, _rows(chain(head, lines), separator, name), separator, least_rows=least)


def _lines(text: Iterable[str], name: str) -> Iterator[str]:
    fenced = False
    for number, line in enumerate(text, 1):
        if SEPARATOR in line:
            raise TableError(
                f"{name}, row {number}: it holds a NUL character, which no program can be given. "
                f"Remove it. If the file is not text: {SAVE_AS}"
            )
        if len(line) > _MOST_SEPARATORS < sum(map(line.count, _SEPARATORS)):
            raise TableError(
                f"{name}, row {number}: it has more than {MAX_COLUMNS:,} columns. Remove some."
            )
        # The fence of a table that was copied from Markdown, and DOS's end of file.
        if ((number == 1 or fenced) and _FENCE.fullmatch(line)) or line == "\x1a":
            fenced, line = not fenced, "\n"
        yield line


def _head(lines: Iterator[str]) -> Iterator[str]:
    filled = size = 0
    for line in lines:
        yield line
        filled += not line.isspace()
        size += len(line)
        if filled == _SAMPLE_LINES or size > _SAMPLE_SIZE:
            return


def _rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for record in reader:
            cells = list(map(str.strip, record))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(number, cells)
            number += 1
    except csv.Error as error:
        problem = (
            f"a cell is longer than {MAX_CELL:,} bytes, or a quote is never closed. Put long text "
            "in an input file."
            if "limit" in str(error)
            else "a cell opens with a quote but does not end with one. Put the whole cell in "
            "quotes, and write each quote inside it twice."
        )
        raise TableError(f"{name}, row {number}: {problem}") from None


def _sample(head: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    # A wrong separator trips over quotes. With the right one, reading in earnest reports it.
    with suppress(TableError):
        for row in _rows(head, separator, ""):
            rows.append(row)
    return rows


def _separator(head: list[str], name: str) -> str:
    """The one under which the most rows are as wide as a row of names above them."""
    samples = {each: _sample(head, each) for each in _SEPARATORS}
    fits = {each: _fit(rows) for each, rows in samples.items()}
    # The lines inside a quoted cell may be a table of their own, with another separator.
    whole = {each: fit for each, fit in fits.items() if fit > 1 and _spans_lines(samples[each])}
    fits = whole or fits
    best = max(fits.values())
    if best < 2:
        return _narrow(head, samples, name)
    winners = [each for each, fit in fits.items() if fit == best]
    if winners == [";", ","] and not _commas_are_prose(samples[";"]):
        raise TableError(
            f"{name}, row {samples[';'][0].number}: either commas or semicolons could separate "
            'the cells. Say which in a first line: "sep=," or "sep=;".'
        )
    _refuse_lone_name(samples[winners[0]], winners[0], head, name)
    return winners[0]


def _spans_lines(rows: list[Row]) -> bool:
    return any("\n" in cell or "\r" in cell for row in rows for cell in row.cells)


def _refuse_lone_name(rows: list[Row], separator: str, head: list[str], name: str) -> None:
    """As with `script` over `cd a; make`, which is also a title over two names."""
    index = heading.guess(rows)
    if (
        index
        and head[rows[0].number - 1].strip(" \r\n").isidentifier()
        and rows[index].number == rows[0].number + index
        and not any(is_number(cell) for row in rows[index:] for cell in row.cells)
    ):
        other = ";" if separator == "," else ","
        raise TableError(
            f"{name}, row {rows[0].number}: this could be a title, or the name of the only column. "
            f'If it is a title, put an empty row under it. If not, add a first line "sep={other}".'
        )


def _untitled(rows: list[Row]) -> list[Row]:
    """From the names down; none if a value stands above them, as it would in a single column."""
    index = heading.guess(rows) if rows else 0
    return [] if any(is_number(row.filled[0]) for row in rows[:index]) else rows[index:]


def _fit(rows: list[Row]) -> int:
    rows = _untitled(rows)
    if not rows or len(rows[0].filled) < 2 or any(map(is_number, rows[0].cells)):
        return 0
    return sum(1 if len(row.cells) == len(rows[0].cells) else -1 for row in rows)


def _commas_are_prose(rows: list[Row]) -> bool:
    """As in `perm, mD;case` over `1,5;base`."""
    return all(
        is_number(cell) or cell.count(",") == cell.count(", ") for row in rows for cell in row.cells
    )


def _narrow(head: list[str], samples: dict[str, list[Row]], name: str) -> str:
    """For a table of one column, or a ragged one that is to be refused in the right words."""
    lines = [line.rstrip("\r\n") for line in head if line.strip() and not line.startswith("#")]
    for separator in sorted(samples, key=lambda each: -"".join(lines[:1]).count(each)):
        # A row of bare separators gives the separator away too.
        if samples[separator] and (
            separator in "".join(lines[:1]) or any(not line.strip(separator) for line in lines)
        ):
            return separator
    for separator, rows in samples.items():
        # Under a title, a row with names in it is the top of a table, whatever is wrong below.
        cells = [row.cells for row in rows if len(row.cells) > 1]
        if _untitled(rows) and len(cells) > 1 and sum(map(str.isidentifier, cells[0])) > 1:
            return separator
    _refuse_other_separators(_sample(head, _ONE_COLUMN), name)
    return _ONE_COLUMN


def _refuse_other_separators(rows: list[Row], name: str) -> None:
    words = [row.cells[0].split() for row in rows]
    width = len(words[0]) if len(words) > 1 else 0
    spaced = width > 1 and all(
        len(each) == width and sum(map(is_number, each)) >= 2 for each in words[1:]
    )
    barred = len(rows) > 1 and all("|" in row.cells[0] for row in rows)
    if spaced or barred:
        raise TableError(
            f"{name}, row {rows[0].number}: {'bars' if barred else 'spaces'} seem to separate the "
            "cells. Use commas, semicolons or tabs. If this is one column, say so in a first "
            'line: "sep=,".'
        )
