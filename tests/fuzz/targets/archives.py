"""A damaged xlsx archive is refused, or gives the table that was saved in it."""

import zipfile

from tests.fuzz.tables import check_table, parts, workbook, zipped

WORDS = ["PK\x03\x04", "PK\x01\x02", "PK\x05\x06", "PK\x06\x06", "PK\x06\x07", "\x01\x00"]
SAVED = zipped(parts(workbook()), zipfile.ZIP_DEFLATED)
TABLE = check_table(SAVED, sheet="Sheet")


def seeds():
    assert TABLE
    return [SAVED]


def check(data):
    assert check_table(data, sheet="Sheet") in (None, TABLE)
