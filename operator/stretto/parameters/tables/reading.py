"""From a file's bytes to a table. The format is told from the bytes, as a name can be anything."""

from typing import Final, Literal

from stretto.parameters.table import MAX_BYTES, SEPARATOR, Table, TableError
from stretto.parameters.tables import decimals, delimited, layout, strays
from stretto.parameters.tables.cells import is_number
from stretto.parameters.tables.source import SAVE_AS, NoTableError, Source

_ZIP: Final = b"PK\x03\x04"
_OLD_OFFICE: Final = b"\xd0\xcf\x11\xe0"
_ENCRYPTED: Final = "EncryptedPackage".encode("utf-16-le")
_CHOOSE: Final = "Name the sheet with members.table.sheet, or --sheet."


def read(
    content: bytes,
    name: str,
    *,
    sheet: str | None = None,
    decimal: Literal["Point", "Comma"] | None = None,
    repeats: int = 1,
) -> Table:
    """Raise TableError, which calls the file `name`, for whatever could be misread.

    With `repeats`, the members of each row, a table that plainly gives too many is not read.
    """
    if len(content) > MAX_BYTES:
        raise TableError(f"{name} is larger than {MAX_BYTES >> 20} MiB. Split it between stages.")
    if content.startswith(_OLD_OFFICE):
        if _ENCRYPTED in content:
            raise TableError(f"{name} is encrypted. Save a copy with no password or protection.")
        raise TableError(f"{name} is in the old .xls format. {SAVE_AS}")
    if content.startswith(_ZIP):
        return _workbook(content, name, sheet, decimal, repeats)
    if sheet is not None:
        raise TableError(f'{name} is not an xlsx file, so it has no sheet "{sheet}". Name none.')
    return _table(delimited.source(content, name), decimal, repeats)


def _table(source: Source, decimal: decimals.Mark | None, repeats: int) -> Table:
    body = layout.arrange(source, repeats)
    strays.refuse(body)
    body.refuse_gaps()
    return Table(body.names, decimals.with_points(body, decimal))


def _workbook(
    content: bytes, name: str, sheet: str | None, decimal: decimals.Mark | None, repeats: int
) -> Table:
    # Imported here because few stages need it.
    from stretto.parameters.tables.workbook import Workbook

    workbook = Workbook(content, name)
    if sheet is not None:
        return _table(workbook.source(sheet), decimal, repeats)
    first, *others = workbook.candidates()
    if not others:
        return _table(workbook.source(first), decimal, repeats)
    also = "It also has " + ", ".join(f'"{each}"' for each in others[:10])
    try:
        table = _table(workbook.source(first), decimal, repeats)
    except NoTableError as error:
        raise TableError(f"{error}\nIs the table on another sheet? {also}. {_CHOOSE}") from None
    cells = SEPARATOR.join(table.rows[:10]).split(SEPARATOR)
    # Notes are a column of text, or pairs such as "Author" and a name.
    if len(table.names) <= 2 and not any(map(is_number, cells)):
        raise TableError(
            f'{name}: its first sheet, "{first}", could be a table or notes. {also}. {_CHOOSE}'
        )
    return table
