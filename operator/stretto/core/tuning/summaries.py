"""Whether two trials' summaries tell the same result."""

import json
import math
from collections.abc import Iterator
from typing import Any

from stretto.api.tuning import Tuning

_SHOWN = 40
# Numerical diffusion leaves traces like 1e-289, which no two solvers agree on.
_NOTHING = 1e-40


def difference(own: Any, other: Any, tuning: Tuning) -> str | None:
    """The first place where they differ, in words."""
    if tuning.compare and isinstance(own, dict) and isinstance(other, dict):
        own, other = ({key: each.get(key) for key in tuning.compare} for each in (own, other))
    for path, mine, theirs in _leaves("", own, other):
        if not _close(mine, theirs, tuning.tolerance):
            mine, theirs = (json.dumps(value)[:_SHOWN] for value in (mine, theirs))
            return f"{path[1 : _SHOWN * 2] or 'the summary'} is {mine}, against {theirs}"
    return None


def absent(summary: Any, tuning: Tuning) -> list[str]:
    """Keys that are to be compared, and that the summary does not have."""
    return [
        key for key in tuning.compare or () if not isinstance(summary, dict) or key not in summary
    ]


def _leaves(path: str, own: Any, other: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(own, dict) and isinstance(other, dict):
        for key in own | other:
            yield from _leaves(f"{path}.{key}", own.get(key), other.get(key))
    elif isinstance(own, list) and isinstance(other, list) and len(own) == len(other):
        for index, pair in enumerate(zip(own, other, strict=True)):
            yield from _leaves(f"{path}[{index}]", *pair)
    else:
        yield path, own, other


def _close(own: Any, other: Any, tolerance: float) -> bool:
    if all(type(value) in (int, float) and abs(value) < 1e308 for value in (own, other)):
        return math.isclose(own, other, rel_tol=tolerance, abs_tol=_NOTHING)
    return bool(own == other)
