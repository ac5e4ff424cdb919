import json

import pytest

from stretto.agent.summaries import SummaryError
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import AttemptId

OPM = """
            TIME       WBHP:PROD       BPR:1,1,1
        1.000000     2892.392090     5076.649902
     3650.000000     1000.000000    3.427066e+08

"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        workspace = Workspace(tmp_path, AttemptId(0, 0))
        workspace.create()
        workspace.summary_file.write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return workspace.summary()

    return read


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('\ufeff {"a": "1.5", "b": [1]}', {"a": "1.5", "b": [1]}),
        ("# run\nmisfit = 1.5\r\n\nsteps: 12\nmisfit=-.5", {"misfit": -0.5, "steps": 12}),
        (
            "Total oil (m3): 1.5D+03\nWBHP:PROD = 2\nx:3",
            {"Total oil (m3)": 1500.0, "WBHP:PROD": 2, "x": 3},
        ),
        (
            "case = 007\nat: 12:30\nr = nan\nbig = 1e999",
            {"case": "007", "at": "12:30", "r": "nan", "big": "1e999"},
        ),
        ("id = 12345678901234567890", {"id": 12345678901234567890}),
        (OPM, {"TIME": 3650.0, "WBHP:PROD": 1000.0, "BPR:1,1,1": 342706600.0}),
        ("WBHP:PROD\n1\n2\n", {"WBHP:PROD": 2}),
        (
            '\ufefftime,"oil, m3",well\r\n1,2,a\r\n3, 4.5,b\r\n',
            {"time": 3, "oil, m3": 4.5, "well": "b"},
        ),
        ("# t\tx\nday\tm\n1\t2\n# end", {"t": 1, "x": 2}),
        ("a = 1".encode("utf-16"), {"a": 1}),
    ],
)
def test_what_tools_print_becomes_an_object(read, content, expected):
    assert read(content) == json.dumps(expected, separators=(",", ":"))


@pytest.mark.parametrize("rows", [5_000, 100_000])
def test_a_long_table_gives_its_last_row(read, rows):
    table = "t x\n" + "".join(f"{row} {2 * row}\n" for row in range(rows + 1))
    assert json.loads(read(table)) == {"t": rows, "x": 2 * rows}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"a": 1,\n"b": 2', "not valid JSON"),
        ("{a: 1}", "not valid JSON"),
        ('"a": 1,\n"b": 2}', "no known form"),
        ('"a": 1\n"b": 2', "no known form"),
        ("a: 1,\nb: 2}", "no known form"),
        ('result: {\n"a": 1', "no known form"),
        ('result = {"a": 1', "no known form"),
        ("\n", "empty"),
        ("1.5", "no known form"),
        ("1 2\n3 4", "no known form"),
        ("WBHP:PROD", "no known form"),
        ("no such\nfile here", "no known form"),
        ("a = 1\nSegmentation fault", "no known form"),
        ("a = 1\nb 2 3", "no known form"),
        ("a b c\n1 2 3\n4 5", "3 names, but its last row has 2"),
        ("a a\n1 2", "same name"),
        (b"\x89PNG\0\n\xff 1", "no known form"),
    ],
)
def test_anything_else_is_a_bad_summary(read, content, words):
    with pytest.raises(SummaryError, match=words):
        read(content)


def test_nesting_that_a_reader_could_not_follow_is_a_bad_summary(read):
    def nested(levels):
        return '{"a":' + "[" * (levels - 1) + "]" * (levels - 1) + "}"

    assert read(nested(100)) == nested(100)
    with pytest.raises(SummaryError, match="100 levels"):
        read(nested(101))


def test_the_object_is_held_to_the_limit_whatever_its_form(read):
    names = [f"column{index}" for index in range(2000)]
    for content in (" ".join(names) + "\n" + "1 " * 2000, "".join(f"{n} = 1\n" for n in names * 9)):
        with pytest.raises(SummaryError, match="16 KiB"):
            read(content)
