"""A count that is too high would refuse a table that is within the limit."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stretto.parameters.table import TableError
from stretto.parameters.tables import counting, delimited, read

PIECES = ["a", "1", ",", ";", '"', '""', "\n", "\r\n", "\r", " ", "ø", "```\n"]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.sampled_from(["", "sep=;\n", "k,v\n"]),
    st.lists(st.sampled_from(PIECES), max_size=20),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_a_text_has_no_fewer_rows_than_are_counted(start, pieces, codec):
    with contextlib.suppress(TableError):
        source = delimited.source((start + "".join(pieces)).encode(codec), "d.csv")
        assert source.least_rows <= len(list(source.rows))


def test_the_members_of_a_table_are_limited_exactly():
    content = b'Design 7\n\nname,k\n"a",1\n\n"b",2\n,\n'
    assert len(read(content, "d.csv", repeats=500_000).rows) == 2
    with pytest.raises(TableError, match=r"1,000,002 members.*the limit is 1,000,000"):
        read(content, "d.csv", repeats=500_001)


def test_a_table_that_is_too_long_is_refused_before_its_rows_are_read():
    content = b"k\n" + b"1\n" * 1000 + b"1,a cell with no column\n" + b"1\n" * 999_000
    with pytest.raises(TableError, match="more than 1,000,000 rows"):
        read(content, "d.csv")


@pytest.mark.parametrize("size", [1, 7, 50, 1000])
def test_only_filled_rows_of_a_sheet_count_wherever_its_chunks_end(size):
    cells = ["<c><v>1</v></c>", "<c><is><t>a</t></is></c>", "<c><v></v></c>", '<c s="1"/>', ""]
    xml = "".join(f"<row>{cell}</row>" for cell in cells * 3).encode()
    assert counting.in_sheet(xml[at : at + size] for at in range(0, len(xml), size)) == 6
