"""Sums any number of spans of time into a fixed number of steps."""

from collections.abc import Sequence

import numpy as np

# Start, end, and an amount that is spread evenly between them.
Span = tuple[float, float, float]


def accrued(spans: Sequence[Span], edges: Sequence[float]) -> list[float]:
    """How much of the amounts has come about by each edge. By the last, all has."""
    start, end, amount = np.array(spans, dtype=float).reshape(-1, 3).T
    length = np.maximum(end - start, 1e-3)
    so_far = (float(amount @ np.clip((edge - start) / length, 0, 1)) for edge in edges[:-1])
    return [*so_far, float(amount.sum())]


def means(spans: Sequence[Span], edges: Sequence[float]) -> list[float]:
    """Here the third figure is a level. Gives the mean of their sum between each two edges."""
    areas = [(start, end, level * max(end - start, 0)) for start, end, level in spans]
    return [float(mean) for mean in np.diff(accrued(areas, edges)) / np.diff(edges)]
