"""Measured times: their upper bound, and the short text in which a pool's status keeps them."""

import base64
import math
from typing import Final

import numpy as np

from stretto.core.planning.plan import Floats

CONFIDENCE: Final = 0.95
# Two bytes hold anything from a millisecond to years, to within 0.04%.
_UNIT, _STEPS = 0.01, 2500


def needed(confidence: float = CONFIDENCE) -> int:
    """The fewest measurements that give a bound."""
    return math.ceil(confidence / (1 - confidence) - 1e-9)


def bound(values: Floats, confidence: float = CONFIDENCE) -> float | None:
    """One more of their kind is as likely to take any rank among them, whatever their law."""
    rank = math.ceil(confidence * (len(values) + 1) - 1e-9)
    return float(np.partition(values, rank - 1)[rank - 1]) if rank <= len(values) else None


def packed(rows: Floats) -> str:
    steps = np.rint(np.log1p(np.maximum(rows, 0) / _UNIT) * _STEPS).clip(0, 2**16 - 1)
    return base64.b64encode(steps.astype("<u2").tobytes()).decode()


def unpacked(text: str, columns: int) -> Floats:
    """A history that has been tampered with is as good as none."""
    try:
        steps = np.frombuffer(base64.b64decode(text, validate=True), "<u2").reshape(-1, columns)
    except ValueError:
        return np.zeros((0, columns))
    return np.asarray(np.expm1(steps / _STEPS) * _UNIT)
