"""Long runs of one byte, on which a parser that backtracks runs out of time.

The first byte chooses another target. In the rest, the byte after the first mark becomes the run.
"""

from tests.fuzz.targets import delimited, ranges, sheets, summaries, templates

MARK, LENGTH = "\x0e", 60_000
WORDS = [MARK + each for each in ' \t1a{"']
OTHERS = (delimited, ranges, sheets, summaries, templates)


def seeds():
    return [bytes([index]) + other.seeds()[-1] for index, other in enumerate(OTHERS)] + [
        b"\0" + seed for seed in delimited.seeds()
    ]


def check(data):
    before, _, after = data[1:].partition(MARK.encode())
    # Each line or cell is slow in Python that is instrumented, and no matter for backtracking.
    if after and after[:1] not in b"\r\n,;":
        OTHERS[data[0] % len(OTHERS)].check(before + after[:1] * LENGTH + after[1:])
