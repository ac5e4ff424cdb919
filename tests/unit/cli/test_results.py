import pytest

from stretto.cli import results
from stretto.cli.options import TableFormat
from stretto.client.columns import Result, Sheet
from stretto.errors import StrettoError

TABLE = [
    Result(0, "succeeded", {"k": "007"}, {"oil": 1.5}),
    Result(1, "failed", {"k": "\x1b[2J"}, None, "Timeout"),
]


def test_the_text_has_parameters_summaries_and_reasons(capsys):
    results.show(TableFormat.TEXT, Sheet.of(["k"], TABLE))
    assert capsys.readouterr().out.splitlines() == [
        "MEMBER  STATE      k        oil  REASON",
        "     0  succeeded  007      1.5",
        r"     1  failed     \x1b[2J       Timeout",
    ]


def test_a_table_that_cannot_be_made_leaves_the_old_file(tmp_path):
    (tmp_path / "t.csv").write_text("old")
    endless = [Result(0, "succeeded", {}, dict.fromkeys(map(str, range(20_000)), 1))]
    with pytest.raises(StrettoError, match="too many"):
        results.save(tmp_path / "t.csv", TableFormat.CSV, Sheet.of([], endless))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_link_is_written_through_to_whoever_has_its_file_open(tmp_path):
    with (tmp_path / "file").open("w+") as file:
        (tmp_path / "link").symlink_to(tmp_path / "file")
        results.save(tmp_path / "link", TableFormat.CSV, Sheet.of(["k"], TABLE))
        assert file.readline() == "member,state,k,oil,reason\n"
