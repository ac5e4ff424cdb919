"""Reads a job log in the Standard Workload Format, sorted by submit time."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    """What is not known is 0."""

    number: str
    submitted: float
    wait: float
    runtime: float
    processors: float
    requested: float
    user: str
    program: str


def from_arguments() -> Iterator[Job]:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} LOG.swf")
    with Path(sys.argv[1]).open(errors="replace") as lines:
        for row in (line.split() for line in lines if line.strip() and not line.startswith(";")):
            submitted, wait, ran, _, _, _, size, asked = (max(float(x), 0.0) for x in row[1:9])
            yield Job(row[0], submitted, wait, ran, size, asked, row[11], row[13])
