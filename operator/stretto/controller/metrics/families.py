"""Series that are made afresh at each scrape, so that they go when what they tell of does."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Final, Literal, NamedTuple

from prometheus_client.core import Metric
from prometheus_client.utils import floatToGoString

from stretto.core.tally import BOUNDS, Durations

_EDGES: Final = (*map(floatToGoString, BOUNDS), "+Inf")


class Family(NamedTuple):
    type: Literal["gauge", "counter", "histogram"]
    help: str


class Families:
    def __init__(self, prefix: str, families: Mapping[str, Family]) -> None:
        self._metrics = {
            name: Metric(prefix + name, family.help, family.type)
            for name, family in families.items()
        }

    def __iter__(self) -> Iterator[Metric]:
        return iter(self._metrics.values())

    def add(self, name: str, value: float | None, labels: dict[str, str], **more: str) -> None:
        if value is not None:
            metric = self._metrics[name]
            suffix = "_total" if metric.type == "counter" else ""
            metric.add_sample(metric.name + suffix, labels | more, value)

    def add_durations(self, name: str, durations: Durations, labels: dict[str, str]) -> None:
        metric = self._metrics[name]
        for edge, count in zip(_EDGES, accumulate(durations.counts), strict=True):
            metric.add_sample(f"{metric.name}_bucket", labels | {"le": edge}, count)
        metric.add_sample(f"{metric.name}_count", labels, sum(durations.counts))
        metric.add_sample(f"{metric.name}_sum", labels, durations.total)
