"""The candidates that were raced on each pool."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from stretto.api.tuning import PoolTuning
from stretto.cli import races
from stretto.cli.page import markup


def section(tunings: Sequence[PoolTuning]) -> Element:
    parts = []
    for tuning in tunings:
        rows = [races.row(each) for each in tuning.candidates]
        brief = (
            [*cells[:-1], each.verdict] for cells, each in zip(rows, tuning.candidates, strict=True)
        )
        parts += [markup.tag("h3", races.headline(tuning)), markup.table(races.HEAD, brief)]
        told = zip(rows, tuning.candidates, strict=True)
        parts += [
            markup.note(f"{cells[0]}: {each.message}") for cells, each in told if each.message
        ]
    return markup.section("Tuning", *parts, markup.note(races.NOTE))
