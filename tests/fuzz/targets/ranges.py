"""Member ranges agree with the schema's pattern, and with a plain reading of the text."""

import re
from itertools import pairwise

from stretto.parameters import ranges

WORDS = [",", "-", " ", "0", "9999999", "\n"]


def written(spans):
    return ",".join(f"{span.start}-{span.stop - 1}" for span in spans)


def seeds():
    return [written(spans).encode() for spans in ([range(3, 4)], [range(5), range(17, 21)])]


def check(data):
    text = data.decode(errors="replace")
    admitted = re.fullmatch(ranges.PATTERN, text)
    ends = [[int(n) for n in part.split("-")] for part in text.split(",")] if admitted else []
    try:
        spans = ranges.parse(text)
    except ValueError:
        assert not admitted or any(each[0] > each[-1] for each in ends)
        return
    assert admitted
    assert all(a.stop < b.start for a, b in pairwise(spans))
    for member in {n + step for each in ends for n in each for step in (-1, 0, 1)}:
        named = any(each[0] <= member <= each[-1] for each in ends)
        assert any(member in span for span in spans) == named
    assert ranges.parse(written(spans)) == spans
