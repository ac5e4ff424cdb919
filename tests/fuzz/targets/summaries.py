"""A member's summary is refused with SummaryError, or is a JSON object that reads back the same."""

import json

from stretto.agent import summaries
from tests.fuzz.tables import delimited

WORDS = [*'{}[]",:=#\t\n', "NaN", "e999", "D+03", "\\ud800", "\\u0000", "\ufeff"]
VALUES = {"misfit": 1.5, "well": "P1"}


def seeds():
    lines = "".join(f"{name} = {value}\n" for name, value in VALUES.items())
    tables = [delimited([VALUES, VALUES.values()], separator) for separator in ", \t"]
    return [each.encode() for each in (json.dumps(VALUES), lines, *tables)]


def check(data):
    half = len(data) // 2
    for ends in ((data,), (data[:half], data[half:])):
        try:
            text = summaries.parse(*ends)
        except summaries.SummaryError as error:
            str(error).encode()
            continue
        assert isinstance(json.loads(text), dict)
        if len(text.encode()) <= summaries.LARGEST:
            assert summaries.parse(text.encode()) == text
