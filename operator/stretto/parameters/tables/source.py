"""Cells as a file gives them, and how a message points to one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from stretto.parameters.table import TableError

MAX_COLUMNS: Final = 1000
MAX_CELL: Final = 128_000
"""In bytes. Linux passes no argument or variable above 128 KiB, and the name needs room too."""
TOO_LONG: Final = f"the cell is longer than {MAX_CELL:,} bytes. Make it an input file."
SAVE_AS: Final = 'Save it as xlsx, or as "CSV UTF-8".'


class NoTableError(TableError):
    """It has not the shape of a table, so the table may be on another sheet."""


class Row(NamedTuple):
    number: int
    cells: list[str]
    """With no spaces round them. The last is filled, so there is no empty row."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass
class Source:
    name: str
    rows: Iterator[Row]
    separator: str | None = None
    """None for a sheet."""
    numbers: set[str] = field(default_factory=set)
    """Cells like 1.234 that a sheet holds as numbers, so that their point is beyond doubt."""
    least_rows: int = 0
    """How many rows it surely has, as far as that shows without reading them."""

    def place(self, row: int, column: int | None = None, heading: str = "") -> str:
        """`row` counts from 1 as people do, and `column` from 0."""
        place = f"{self.name}, row {row}"
        if column is None:
            return place
        if self.separator is not None:
            return f"{place}, column {quoted(heading) if heading else column + 1}"
        cell = f"cell {letters(column)}{row}"
        return f"{place}, column {quoted(heading)} ({cell})" if heading else f"{place}, {cell}"

    def error(
        self, problem: str, row: int, column: int | None = None, heading: str = ""
    ) -> TableError:
        return TableError(f"{self.place(row, column, heading)}: {problem}")


def letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (letters(before - 1) if before else "") + chr(ord("A") + last)


def quoted(cell: str) -> str:
    shown = "".join(each if each.isprintable() else " " for each in cell[:60])
    return f'"{shown}..."' if len(cell) > 60 else f'"{shown}"'
