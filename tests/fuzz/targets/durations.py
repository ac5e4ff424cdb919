"""Durations, deadlines and quantities are refused with ValueError, or mean what they say."""

import contextlib
import math
import re
from fractions import Fraction
from itertools import groupby

from pydantic import TypeAdapter

from stretto.api import units
from stretto.api.stage import Deadline, deadline_time

WORDS = ["ms", "s", "m", "h", "d", ".", "9999", "Ki", "Gi", "Z", "+23:59", "-23:59", "0001", "\n"]
SECONDS = {"ms": Fraction(1, 1000), "s": 1, "m": 60, "h": 3600, "d": 86400}
DEADLINE = TypeAdapter(Deadline)
CREATED = 2e9


def seeds():
    spans = [units.span(length) for length in (1.5, 90, 5400, 200_000)]
    return [each.encode() for each in (*spans, units.rfc3339(CREATED), "32Gi")]


def check(data):
    text = data.decode(errors="replace")
    for read, holds in (
        (units.seconds, duration),
        (units.quantity, quantity),
        (DEADLINE.validate_python, deadline),
    ):
        value = None
        with contextlib.suppress(ValueError):
            value = read(text)
        if value is not None:
            holds(text, value)


def duration(text, seconds):
    pieces = ["".join(run) for _, run in groupby(text, str.isalpha)]
    exact = sum(Fraction(n) * SECONDS[u] for n, u in zip(pieces[::2], pieces[1::2], strict=True))
    assert math.isclose(seconds, exact)
    if seconds < 9999 * 86400:
        # It shows two units, and so drops less than an hour in a day.
        assert abs(units.seconds(units.span(seconds)) - seconds) <= 0.5 + seconds / 24


def quantity(text, size):
    assert text.isascii() and 0 <= size < math.inf
    assert bool(size) == any(digit in text for digit in "123456789")


def deadline(_, accepted):
    """What is accepted can be shown in a status, and read from there again."""
    time = deadline_time(accepted, CREATED)
    shown = units.rfc3339(time)
    assert re.fullmatch(units.TIME, shown)
    at_an_end = shown in ("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z")
    assert abs(units.timestamp(shown) - time) < (86400 if at_an_end else 1)
