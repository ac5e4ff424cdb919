"""The cells of one sheet of an xlsx file, as text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Final, NamedTuple

from stretto.parameters.table import SEPARATOR, TableError
from stretto.parameters.tables import formats
from stretto.parameters.tables.archive import Element
from stretto.parameters.tables.cells import Kind, kind
from stretto.parameters.tables.source import MAX_CELL, MAX_COLUMNS, SAVE_AS, TOO_LONG, Row, Source

TRUE: Final = ("1", "true")

_ESCAPE: Final = re.compile(r"_x((?![dD][89a-fA-F])[0-9a-fA-F]{4})_")
_HIDDEN: Final = (
    "the row is hidden or filtered out, so it may not be meant to run. Show it, or delete it. "
    "To run some members, use members.only."
)


class Context(NamedTuple):
    """What a sheet's cells refer to in the rest of the workbook."""

    strings: list[str]
    formats: dict[str, str]
    from_1904: bool
    uncalculated: bool


class Sheet:
    def __init__(self, name: str, context: Context, elements: Iterator[Element]) -> None:
        self._context = context
        self._row = 1
        self._column = -1
        self.source = Source(name, self._rows(elements))

    def _rows(self, elements: Iterator[Element]) -> Iterator[Row]:
        cells: list[str] = []
        pieces: list[str] = []
        formula = False
        try:
            for element in elements:
                tag, attributes = element.tag, element.attributes
                if tag == "v" or is_text(element):
                    pieces.append(element.text)
                elif tag == "f":
                    formula = True
                elif tag == "c":
                    self._move_to(element)
                    if cell := self._text("".join(pieces), attributes, formula):
                        cells += [""] * (self._column - len(cells))
                        cells.append(self._checked(cell))
                    pieces, formula = [], False
                elif tag == "row":
                    self._row = int(attributes.get("r", self._row))
                    if cells and attributes.get("hidden") in TRUE:
                        raise self.source.error(_HIDDEN, self._row)
                    if cells:
                        yield Row(self._row, cells)
                    self._row, self._column, cells = self._row + 1, -1, []
                elif tag == "sheetData":
                    # The rest is read all the same, for the checksum at its end.
                    all(elements)
        except TableError:
            raise
        except (ValueError, LookupError):
            raise self.source.error(f"the file is damaged here. {SAVE_AS}", self._row) from None

    def _move_to(self, cell: Element) -> None:
        self._row = int(cell.parent_attributes.get("r", self._row))
        letters = cell.attributes.get("r", "").rstrip("0123456789")
        column = _column(letters) if letters else self._column + 1
        if column <= self._column:
            raise ValueError
        self._column = column

    def _text(self, stored: str, attributes: dict[str, str], formula: bool) -> str:
        holds = attributes.get("t", "n")
        # A library that writes a formula stores nothing, or stores 0 and asks for a calculation.
        missing = not stored and holds != "str"
        if formula and (missing or (stored == "0" and self._context.uncalculated)):
            raise self._error(
                "the formula was never calculated. Open the file in a spreadsheet, recalculate "
                "it, and save it."
            )
        if not stored:
            return ""
        match holds:
            case "n":
                return self._number(stored.strip(), attributes.get("s", "0"))
            case "s":
                return self._context.strings[int(stored)]
            case "b":
                return "TRUE" if stored in TRUE else "FALSE"
            case "d":
                return stored.removesuffix("Z").removesuffix("T00:00:00")
            case "e":
                raise self._error(
                    f"{stored[:20]} is a spreadsheet's error. Mend the formula, or type a value."
                )
        return unescaped(stored)

    def _number(self, stored: str, style: str) -> str:
        code = self._context.formats.get(style, "General")
        try:
            cell = formats.text(stored, code, from_1904=self._context.from_1904)
        except (ValueError, OverflowError):
            raise self._error(
                "the value does not fit the cell's format. Format it as a number or as text."
            ) from None
        if cell[-4:-3] == "." and kind(cell) is Kind.POINT_OR_THOUSANDS:
            self.source.numbers.add(cell)
        return cell

    def _checked(self, cell: str) -> str:
        if self._column >= MAX_COLUMNS:
            raise self._error(f"a table has at most {MAX_COLUMNS:,} columns. Empty this cell.")
        if len(cell) > MAX_CELL:
            raise self._error(TOO_LONG)
        if SEPARATOR in cell:
            raise self._error("the cell holds a NUL character. Remove it.")
        return cell

    def _error(self, problem: str) -> TableError:
        return self.source.error(problem, self._row, self._column)


def is_text(element: Element) -> bool:
    # The text in an rPh is a guide to pronunciation.
    return element.tag == "t" and element.parent != "rPh"


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text).strip()


@lru_cache(maxsize=MAX_COLUMNS)
def _column(letters: str) -> int:
    """A is 0, and AA follows Z."""
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError
    return sum((int(each, 36) - 9) * 26**place for place, each in enumerate(letters[::-1])) - 1
