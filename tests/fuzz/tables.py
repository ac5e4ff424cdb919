"""What holds for a table in any format, and workbooks to start from."""

import csv
import datetime
import io
import zipfile

import openpyxl

# The reader imports it only when it meets a workbook, which is too late to be instrumented.
import stretto.parameters.tables.workbook  # noqa: F401
from stretto.parameters import names
from stretto.parameters.table import SEPARATOR, TableError
from stretto.parameters.tables import read

MARKS = (None, "Point", "Comma")


def grid(table):
    return [list(table.names), *(row.split(SEPARATOR) for row in table.rows)]


def check_table(content, **options):
    """It is refused by name, or is a full rectangle that can be given to programs."""
    try:
        table = read(content, "design", **options)
    except TableError as error:
        assert str(error).startswith("design")
        # It goes into a status.
        str(error).encode()
        return None
    names.check(table.names)
    heading, *rows = grid(table)
    assert heading and rows
    for row in rows:
        assert len(row) == len(heading)
        assert all(cell and cell == cell.strip() and cell.encode() for cell in row)
    return table


def delimited(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["case", "perm", "start", "span", "open"])
    for case, perm in (("base", 0.25), ("low", 7)):
        book.active.append([case, perm, datetime.date(2030, 2, 1), datetime.timedelta(1.5), True])
    book.active["B3"].number_format = "000"
    book.create_sheet("notes").append(["none"])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        needless = ("docProps", "xl/theme", "[Content")
        return {n: archive.read(n) for n in archive.namelist() if not n.startswith(needless)}


def zipped(files, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return file.getvalue()
