"""From a file's rows to a rectangle: no titles, no empty columns, and within the limits."""

from array import array
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Final

from stretto.parameters.table import MAX_BYTES, MAX_ROWS, SEPARATOR, TableError
from stretto.parameters.tables import heading
from stretto.parameters.tables.cells import Kind, census, kind
from stretto.parameters.tables.source import (
    MAX_CELL,
    MAX_COLUMNS,
    TOO_LONG,
    NoTableError,
    Row,
    Source,
    quoted,
)

_GAPS_SHOWN: Final = 10


@dataclass
class Body:
    source: Source
    header: Row
    columns: list[int]
    """Where each of the table's columns is in the file."""
    names: tuple[str, ...]
    rows: list[str]
    numbers: "array[int]"
    """Where each row is in the file."""
    kinds: list[Counter[Kind]]

    def cells(self, index: int) -> list[str]:
        return self.rows[index].split(SEPARATOR)

    def find(self, column: int, kinds: Container[Kind]) -> Iterator[tuple[int, str]]:
        for index, row in enumerate(self.rows):
            if kind(cell := row.split(SEPARATOR, column + 1)[column]) in kinds:
                yield index, cell

    def error(self, problem: str, index: int, column: int) -> TableError:
        place = self.columns[column]
        return self.source.error(problem, self.numbers[index], place, self.header.cells[place])

    def refuse_gaps(self) -> None:
        if total := sum(each[Kind.EMPTY] for each in self.kinds):
            gaps = (
                self.error("the cell is empty. Fill it in, or remove the row.", index, column)
                for index in range(len(self.rows))
                for column, cell in enumerate(self.cells(index))
                if not cell
            )
            lines = [str(gap) for gap in islice(gaps, min(total, _GAPS_SHOWN))]
            if total > _GAPS_SHOWN:
                lines.append(f"Empty cells in all: {total:,}.")
            raise TableError("\n".join(lines))
        for column, kinds in enumerate(self.kinds):
            if kinds[Kind.ERROR]:
                for index, cell in self.find(column, {Kind.ERROR}):
                    raise self.error(
                        f"{cell} is a spreadsheet's error. Mend the formula, or type a value.",
                        index,
                        column,
                    )


def arrange(source: Source, repeats: int) -> Body:
    within = _within_limits(source)
    top = list(islice(within, heading.SEARCHED))
    if not top:
        raise TableError(
            f"{source.name} is empty. Give it a row of names, and one for each member."
        )
    start = heading.find(source, top)
    header = top[start]
    if (least := source.least_rows - start - 1) > MAX_ROWS:
        raise _too_long(source)
    if least * repeats > MAX_ROWS:
        raise TableError(
            f"{source.name} gives at least {least * repeats:,} members ({least:,} rows × "
            f"{repeats:,}), and the limit is {MAX_ROWS:,}. Split it over several stages."
        )
    rows, numbers = _values(source, header, chain(top[start + 1 :], within))
    width = len(header.cells)
    kinds = census(rows, width)
    # In a lone row, a name with no value is an empty cell rather than an empty column.
    columns = [
        column
        for column, name in enumerate(header.cells)
        if name and (len(rows) < 2 or kinds[column][Kind.EMPTY] < len(rows))
    ]
    names = heading.parameters(source, header, columns)
    if not rows:
        raise NoTableError(
            f"{source.place(header.number)}: there are no values under these names. Add a row for "
            "each member."
        )
    if len(columns) < width:
        for index, row in enumerate(rows):
            cells = row.split(SEPARATOR)
            rows[index] = SEPARATOR.join([cells[column] for column in columns])
    return Body(source, header, columns, names, rows, numbers, [kinds[each] for each in columns])


def _within_limits(source: Source) -> Iterator[Row]:
    size = 0
    for row in source.rows:
        if len(row.cells) > MAX_COLUMNS:
            raise source.error(
                f"it has more than {MAX_COLUMNS:,} columns. Remove some.", row.number
            )
        length = sum(map(len, row.cells))
        if length > MAX_CELL // 4:
            for column, cell in enumerate(row.cells):
                if len(cell.encode()) > MAX_CELL:
                    raise source.error(TOO_LONG, row.number, column)
        size += length + len(row.cells)
        if size > MAX_BYTES + 1:
            raise _too_large(source, row)
        yield row


def _too_long(source: Source) -> TableError:
    return TableError(f"{source.name} has more than {MAX_ROWS:,} rows. Split it between stages.")


def _too_large(source: Source, row: Row) -> TableError:
    problem = f"the table is larger than {MAX_BYTES >> 20} MiB as text. Split it between stages."
    return source.error(problem, row.number)


def _values(source: Source, header: Row, below: Iterator[Row]) -> tuple[list[str], "array[int]"]:
    width = len(header.cells)
    nameless = [column for column, name in enumerate(header.cells) if not name]
    rows: list[str] = []
    numbers = array("q")
    for row in below:
        cells = row.cells
        if len(cells) > width:
            raise _no_name(source, header, row, len(cells) - 1)
        cells = cells + [""] * (width - len(cells))
        for column in nameless:
            if cells[column]:
                raise _no_name(source, header, row, column)
        if len(rows) == MAX_ROWS:
            raise _too_long(source)
        if len(rows) * width > MAX_BYTES:  # Short rows grow as they are filled out.
            raise _too_large(source, row)
        rows.append(SEPARATOR.join(cells))
        numbers.append(row.number)
    return rows, numbers


def _no_name(source: Source, header: Row, row: Row, column: int) -> TableError:
    problem = (
        f"{quoted(row.cells[column])} is in a column that has no name in row {header.number}. "
        "Name the column, or remove it."
    )
    if column == 0:
        problem += " If pandas wrote the file, pass index=False."
    elif source.separator == "," and column >= len(header.cells):
        problem += " If a cell holds a comma, even a decimal one, put it in quotes."
    return NoTableError(f"{source.place(row.number, column)}: {problem}")
