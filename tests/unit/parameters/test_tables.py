"""CSV and TSV files."""

import codecs
import contextlib
import csv
import io
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stretto.parameters.table import MAX_BYTES, TableError
from stretto.parameters.tables import layout, read

PLAIN = "case,perm,poro\nBrønn,500,0.25\nlow,50,0.125\nhigh,1500,0.3\n"
MEMBERS = [
    ["case", "perm", "poro"],
    ["Brønn", "500", "0.25"],
    ["low", "50", "0.125"],
    ["high", "1500", "0.3"],
]
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")
AWKWARD = ["007", "1e-3", "1.10", "no", "12345678901234567890", "$(HOME)", "a b; rm x", "{{ x }}"]
AWKWARD += ["NA", "=1+1", "1,2,3", "10.0.0.1", 'say "hi"', "two\nlines", "01/02/2024", "1.500"]


def grid(content, **options):
    table = read(content.encode() if isinstance(content, str) else content, "d.csv", **options)
    return [list(table.names), *(list(table.row(n).values()) for n in range(len(table.rows)))]


def refusal(content, **options):
    with pytest.raises(TableError) as raised:
        grid(content, **options)
    return str(raised.value)


def written(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


SAVED = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas in quotes": written([r.split(";") for r in EUROPEAN.split()], ","),
    "a sep line": "sep=|\n" + PLAIN.replace(",", "|"),
    "a mark": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "UTF-16, big end": codecs.BOM_UTF16_BE + PLAIN.encode("utf-16-be"),
    "UTF-16, no mark": PLAIN.encode("utf-16-le"),
    "Windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": PLAIN.replace("\n", "\r"),
    "doubled line ends": "My design\r\r\n" + PLAIN.replace("\n", "\r\r\n"),
    "spaces": PLAIN.replace(",", " , "),
    "a title": "Design\n" + PLAIN,
    "a title as Excel saves it": "Design 2;;\n;;\n" + EUROPEAN,
    "a title with a comma": "Design, second try\n" + EUROPEAN,
    "a title as wide as the table": "Design by Ann, June, second try\n\n" + PLAIN,
    "comments": "# Exported: 2021\n# By a, b, c, d\n" + PLAIN,
    "details": "Author,Ann\nSeed,42\n\n" + PLAIN,
    "groups": "Names,Rock,\n" + PLAIN,
    "empty rows": "\n" * 300 + PLAIN.replace("\nlow", "\n,,\n \nlow") + ",,\n\n",
    "empty columns": "".join(f",{row.replace(',', ',,')},\n" for row in PLAIN.split()),
    "an unused column": PLAIN.replace("poro", "poro,remarks"),
    "a fence": f"```csv\n{PLAIN}```\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_is_the_same_however_it_was_saved(content):
    assert grid(content) == MEMBERS


@pytest.mark.parametrize("separator", ",;\t")
def test_a_cell_stays_as_typed(separator):
    names = [f"p{n}" for n in range(len(AWKWARD))]
    for rows in (
        [names, AWKWARD],
        [["value"], *([cell] for cell in AWKWARD)],
        [["n", "value"], *([str(n), cell] for n, cell in enumerate(AWKWARD))],
    ):
        assert grid(written(rows, separator)) == rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("poro\n0,25\n0,3\n", "poro|0.25|0.3"),
        ("Author:,Ann\nporo\n1\n", "poro|1"),
        ("poro\n0,25\n", "poro|0.25"),
        ("poro\n\n1\n2\n", "poro|1|2"),
        ("My design\n\nporo\n1\n2\n", "poro|1|2"),
        ("# Wells\nwell\nP1\nP2\n", "well|P1|P2"),
        ("well name\nWell 1\nWell 2\n", "well_name|Well 1|Well 2"),
        ("poro;\n0,5;\n;\n", "poro|0.5"),
        ("run\na b; rm x\n007\nno\n", "run|a b; rm x|007|no"),
        ("run\n007\na; b\nc; d\n", "run|007|a; b|c; d"),
        ("sep=,\nrun\na; b\nc; d\n", "run|a; b|c; d"),
        ("step\nauto\n1\n2\n3\n", "step|auto|1|2|3"),
        ("case\nlow\nhigh\ntotal\n", "case|low|high|total"),
    ],
)
def test_one_column_is_a_table(content, expected):
    assert "|".join(cell for [cell] in grid(content)) == expected


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("a;b\n1,234;0,5", None, ["1.234", "0.5"]),
        ("a;b\n0,234;x", None, ["0.234", "x"]),
        ("a;b\n1,234;x\n1,5;y", None, ["1.234", "x"]),
        ("a;b\n1,234;x", "Comma", ["1.234", "x"]),
        ("a;b\n1,234;x", "Point", ["1234", "x"]),
        ("a;b\n1.234;x", None, ["1.234", "x"]),
        ("a;b\n1.234;0,5", "Comma", ["1234", "0.5"]),
        ("a;b\n1.234,5;2.500", None, ["1234.5", "2500"]),
        ("a;b\n1\u00a0234,5;-1,5E-3", None, ["1234.5", "-1.5E-3"]),
        ('a,b\n"1,234.5","2,500"', None, ["1234.5", "2500"]),
        ("a;b\n1.10;0,50", None, ["1.10", "0.50"]),
        ("a;b\n0,5;P1, P2\nNA;1,5", None, ["0.5", "P1, P2"]),
        ('a,b\n"1,2",0.5', "Point", ["1,2", "0.5"]),
        ('a,b\n"100,200,300",0.5', None, ["100,200,300", "0.5"]),
        ("perm, mD;case\n1,5;base", None, ["1.5", "base"]),
    ],
)
def test_commas_become_points_where_they_must_be_decimal(content, decimal, expected):
    assert grid(content, decimal=decimal)[1] == expected


@pytest.mark.parametrize(
    "content",
    [
        "a;b\n1,234;x",
        'a,b\n"1,234",5',
        'a,b\n"1,2",0.5',
        "a;b\n1.234;0,5",
        "a;b\n1,5;x\n2.5;y",
        "a;b\nabout 1;x\n1,5;y\n2,5;z",
    ],
)
def test_a_doubtful_decimal_mark_is_refused_until_it_is_named(content):
    message = refusal(content)
    assert message.startswith('d.csv, row 2, column "a": ')
    assert "members.table.decimal, or --decimal" in message
    assert grid(content, decimal="Point")[0] == grid(content, decimal="Comma")[0] == ["a", "b"]


def test_the_last_row_can_settle_the_decimal_mark():
    assert grid("a;b\n" + "1,234;x\n" * 60_000 + "0,5;y\n")[1] == ["1.234", "x"]


def test_other_characters_in_a_name_become_underscores():
    names = grid(" k (mD) ,2D,porøs,re\u0301el,#,Member\n1,2,3,4,5,6")[0]
    assert names == ["k__mD_", "_2D", "por_s", "r_el", "_", "Member"]


def test_each_empty_cell_is_named_up_to_ten():
    assert refusal("Title\n\na,b\n1,\n\n,4\n5,6").splitlines() == [
        'd.csv, row 4, column "b": the cell is empty. Fill it in, or remove the row.',
        'd.csv, row 6, column "a": the cell is empty. Fill it in, or remove the row.',
    ]
    assert refusal("a,b\n1,2\n" + "3\n" * 40).splitlines()[10:] == ["Empty cells in all: 40."]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "d.csv is empty"),
        ("a,b\n", "row 1: there are no values"),
        ("a,b\n1,\n", 'row 2, column "b": the cell is empty'),
        ("1,2\n3,4\n", 'row 1, column 1: "1" is a number'),
        ("base,2\nlow,4\n", 'row 1, column 2: "2" is a number'),
        ("Title\ncase,name,2030\nx,y,1\n", "row 2"),
        ("a,member\n1,2", 'row 1, column 2: "member" is a name of Stretto\'s own'),
        ("a b,A-b\n1,2", 'column 2: "A-b" and "a b", in column 1, would both be STRETTO_PARAM_A_B'),
        ("a,a\n1,2", "would both be STRETTO_PARAM_A"),
        ("a,,c\n1,2,3\n", 'row 2, column 2: "2" is in a column that has no name'),
        (",a\n0,5\n1,6\n", "index=False"),
        ("a,b\n0,5,1\n0,6,2\n", "even a decimal one"),
        ("a,,c\nx,y,z\np,q,r\n", "either this row or row 2"),
        ("a,,c\n1,,3\nx,y,z\np,q,r\n", "row 3"),
        ("Author,Ann\nSeed,42\n\na,b\n1,2\n", "either this row or row 4"),
        ("My design\nsecond try\n\nwell\nP1\n", "either this row or row 4"),
        ("My design\nperm\n1\n", '"perm" stands over numbers'),
        ("well\n\nP1\nP2\n", "either this row or row 3"),
        ("run\na;b;c\nd;e;f\n", 'add a first line "sep=,"'),
        ("a,b;c\n1,2;3\n", '"sep=," or "sep=;"'),
        ("a b\n1 2\n3 4\n", "spaces seem to separate"),
        ("| a | b |\n| 1 | 2 |\n", "bars seem to separate"),
        ("a,b\nmD,-\n1,2\n", 'row 2, column "a": "mD" stands over numbers'),
        ("Rock,Fluid\nperm,mu\n1,2\n3,4\n", '"perm" stands over numbers'),
        ("a,b\n1,2\na,b\n3,4\n", 'row 3, column "a": the columns\' names come again'),
        ("a,b\nx,1\ny,2\nTotal,3\n", 'row 4, column "a": "Total" looks like a row of totals'),
        ("a,b\n1,#DIV/0!\n", 'row 2, column "b": #DIV/0! is a spreadsheet\'s error'),
        ("a,b\n1,\u22122\n3,4\n", "a plain -"),
        ('a,b\n1,2\n3,"x\n5,6\n', "row 3: a cell opens with a quote"),
        ("a,b\n1,2\0\n", "row 2: it holds a NUL"),
        ("a,b\n1,Скважина\n".encode("cp1251"), "row 2: this is not text in UTF-8"),
        ("a,b\n1,ø\n".encode() + b"2,\xf8\n", "row 3: this is not text in UTF-8"),
        ('[{"a": 1}]', "looks like JSON"),
        (b"\x1f\x8b\x08", "is not a CSV, TSV or xlsx file"),
    ],
)
def test_what_could_be_misread_is_refused(content, says):
    assert says in refusal(content)


def test_a_text_file_has_no_sheets():
    assert 'no sheet "Design"' in refusal(PLAIN, sheet="Design")


def test_the_limits_are_exact(monkeypatch):
    def wide(columns):
        return written([[f"p{n}" for n in range(columns)], [1] * columns], ",")

    assert len(grid(wide(1000))[0]) == 1000
    assert "more than 1,000 columns" in refusal(wide(1001))
    assert len(grid("a,b\n1," + "ø" * 64_000)[1][1]) == 64_000
    assert "row 2, column 2: the cell is longer than" in refusal("a,b\n1,x" + "ø" * 64_000)
    assert "longer than 128,000 bytes" in refusal("a,b\n1," + "x" * 200_000)
    assert "larger than 64 MiB" in refusal(bytes(MAX_BYTES + 1))
    monkeypatch.setattr(layout, "MAX_ROWS", 3)
    assert grid(PLAIN) == MEMBERS
    assert "more than 3 rows" in refusal(PLAIN + "x,1,2\n")


def test_a_table_inside_a_quoted_cell_stays_in_its_cell():
    rows = [["case", "wells", "days"], ["base", "WELLS\nname\trate\nP1\t50\nP2\t70", "365"]]
    assert grid(written(rows, ",")) == rows


@pytest.mark.parametrize("start", [" " * 100_000, "sep=," + "\t" * 100_000], ids=["spaces", "tabs"])
def test_a_long_run_of_blanks_takes_no_time_to_speak_of(start):
    began = time.process_time()
    with contextlib.suppress(TableError):
        grid(f"{start}x\n1\n")
    assert time.process_time() - began < 2


CELLS = st.one_of(
    st.sampled_from([cell for cell in AWKWARD if cell != "1.500"]),
    st.text('ab ;,\t"#:1', min_size=1, max_size=6).map(lambda text: f"{text.strip()}z"),
    st.integers(0, 99).map(str),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.integers(1, 4), st.sampled_from(",;\t"), st.data())
def test_a_table_is_read_as_it_was_written_or_refused(width, separator, data):
    row = st.lists(CELLS, min_size=width, max_size=width)
    rows = [[f"p{n}" for n in range(width)], *data.draw(st.lists(row, min_size=1, max_size=5))]
    try:
        found = grid(written(rows, separator))
    except TableError as error:
        assert width == 1 or "stands over numbers" in str(error)
    else:
        assert found == rows


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*'ab01,,;;\t\n\n\r" .#-', "sep=", "\xff"]), max_size=30))
def test_any_text_gives_a_full_rectangle_or_an_error_that_names_the_file(pieces):
    try:
        names, *rows = grid("".join(pieces).encode("latin-1"))
    except TableError as error:
        assert str(error).startswith("d.csv")
    else:
        assert rows
        assert all(len(row) == len(names) and all(row) for row in rows)
