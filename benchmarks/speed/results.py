"""What a case hands to the page. A case is a module with `run(rounds: int) -> Result`."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    """A line of the table. The texts are Markdown."""

    case: str
    stretto: str
    beside: str
    target: str
    met: bool | None
    """None if it has no target."""


@dataclass(frozen=True)
class Panel:
    """A part of the chart: a bar for each contender, as long as the median of its rounds."""

    title: str
    unit: str
    rounds: dict[str, list[float]]


@dataclass(frozen=True)
class Result:
    rows: list[Row]
    panels: list[Panel] = field(default_factory=list)
