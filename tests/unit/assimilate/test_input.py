import re

import numpy as np
import openpyxl
import pytest

from assimilate.errors import BadInputError
from assimilate.keys import Key, read_time
from assimilate.observations import read_observations
from assimilate.options import read_run

pytestmark = pytest.mark.long


def test_a_table_reads_the_same_as_a_spreadsheet_saves_it(tmp_path):
    text = "Tests\r\n\r\nName;Time (days);Value;Std;qc\r\nP1;30;12,5;0,5;ok\r\nP2;30;NA;NA;no\r\n"
    (tmp_path / "a.csv").write_bytes(text.encode("utf-16"))
    book = openpyxl.Workbook()
    for row in (["name", "day", "value", "error"], ["P1", 30, 12.5, 0.5], ["P2", 30, "n/a", 1]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for name in ("a.csv", "a.xlsx"):
        observations = read_observations(tmp_path / name)
        assert observations.keys == [Key("P1", 30), Key("P2", 30)]
        np.testing.assert_array_equal(observations.values, [12.5, np.nan])
        assert observations.errors[0] == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,value\nP1,1", 'no column "error"'),
        ("name,value,error\nP1,1,0", "must be a standard deviation above 0"),
        ("name,value,error\nP1,1,5%", '"5%", is neither a number nor NA'),
        ("name,value,error\nP1,1,1\nP2,,1", "For a missing observation, write NA"),
        ("name,date,value,error\nP1,01/02/2030,1,1", "the day or the month first"),
        ("name,date,day,value,error\nP1,2030-01-01,1,1,1", "could both be the time"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text + "\n")
    with pytest.raises(BadInputError, match=re.escape(message)):
        read_observations(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "text", ["2030/01/31", "31.01.2030", "31-JAN-2030", "31 Jan 2030", "2030-01-31T01:00+01:00"]
)
def test_a_date_is_the_same_however_it_is_written(text):
    assert read_time(text) == read_time("2030-01-31")


def test_esmda_takes_the_coefficient_of_its_cycle():
    line = ["--parameters", "a", "--method", "esmda", "--weights", "4,2,1"]
    alphas = [read_run(line, {"STRETTO_CYCLE": str(cycle)}).alpha for cycle in range(3)]
    assert alphas == [7, 3.5, 1.75]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "nothing is to be updated"),
        ("--fields perm --log prem", 'Did you mean "perm"?'),
        ("--fields ../k", "is not a name"),
        ("--fields k --bounds k=2:1", "NAME=LOW:HIGH"),
        ("--fields k --logit k=0:", "NAME=LOW:HIGH"),
        ("--fields k --log k --logit k=0:1", "Keep one"),
        ("--fields k --radius 5", "Give --spacing or else --positions"),
        ("--fields k --inflation 0.05", "a factor of 1 or more"),
        ("--fields k --method esmda", "needs --iterations"),
        ("--fields k --method esmda --iterations 4 --cycle 4", "would count the data twice"),
        ("--parameters member", "a name of Stretto's own"),
    ],
)
def test_options_that_cannot_work_are_refused(line, message):
    with pytest.raises(BadInputError, match=re.escape(message)):
        read_run(line.split(), {})
