"""The scale that a variable is updated on, and the bounds that it is kept within."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from assimilate.analysis import Array
from assimilate.errors import BadMemberError

# A simulator that blows up may stop short of inf, and squaring such a value would get there.
LARGEST = 1e100


@dataclass(frozen=True)
class Scale:
    kind: Literal["linear", "log", "logit"] = "linear"
    low: float = -math.inf
    high: float = math.inf

    def check(self, values: Array, what: str) -> None:
        """Raise BadMemberError if these values would spoil the other members."""
        _refuse(values, ~(np.abs(values) < LARGEST), what, "")
        if self.kind == "log":
            _refuse(values, values <= 0, what, ", which has no logarithm")
        if self.kind == "logit":
            outside = (values < self.low) | (values > self.high)
            _refuse(values, outside, what, f", which is outside {self.low:g} to {self.high:g}")

    def forward(self, values: Array) -> Array:
        if self.kind == "log":
            values = np.log(values)
        if self.kind == "logit":
            # A value right on a bound would be infinite.
            share = ((values - self.low) / (self.high - self.low)).clip(1e-9, 1 - 1e-9)
            values = np.log(share / (1 - share))
        return values

    def back(self, values: Array) -> Array:
        if self.kind == "log":
            values = np.exp(values)
        if self.kind == "logit":
            values = self.low + (self.high - self.low) * (1 + np.tanh(values / 2)) / 2
        return values.clip(self.low, self.high)


def _refuse(values: Array, wrong: NDArray[np.bool_], what: str, why: str) -> None:
    if wrong.any():
        first = np.unravel_index(wrong.argmax(), wrong.shape)
        where = f" at {[int(each) for each in first]}" if first else ""
        raise BadMemberError(f"{what} is {values[first]:g}{where}{why}")
