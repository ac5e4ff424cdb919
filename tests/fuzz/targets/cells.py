"""Cells that are written to a file come back as typed, or the file is refused.

The first byte chooses the separator and the encoding; the rest is cells, parted by NULs.
"""

from itertools import product

from stretto.parameters.tables.cells import SPACES, is_number
from tests.fuzz.tables import check_table, delimited, grid

WORDS = [*'\0,;\t"#:.+-', "\n", "\r", "007", "1e-3", "000", "{{ x }}", "\xa0"]
FORMS = list(product(",;\t", ("utf-8", "utf-8-sig", "utf-16", "utf-32")))
NAMES = ["a", "b", "c"]
GROUPING = str.maketrans("", "", f",. {SPACES}")


def seeds():
    cells = "\0".join(["007", "1e-3", "no", "1.10", "a b; rm x", "$(HOME)"]).encode()
    return [bytes([form]) + cells for form in range(len(FORMS))]


def check(data):
    cells = [each.strip() or "0" for each in data[1:].decode(errors="replace").split("\0")]
    rows = [list(row) for row in zip(*[iter(cells)] * len(NAMES), strict=False)]
    if not rows:
        return
    separator, encoding = FORMS[data[0] % len(FORMS)]
    table = check_table(delimited([NAMES, *rows], separator).encode(encoding))
    if table is None:
        return
    heading, *found = grid(table)
    assert (heading, len(found)) == (NAMES, len(rows))
    for typed, cell in zip(cells, (cell for row in found for cell in row), strict=False):
        if cell != typed:
            assert is_number(typed)
            assert cell.translate(GROUPING) == typed.translate(GROUPING)
