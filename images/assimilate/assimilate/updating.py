"""One update, applied in place to fields, parameters and responses alike, a block at a time."""

from collections.abc import Callable

import numpy as np

from assimilate.analysis import Array, Stochastic, Transform, Update, analyse
from assimilate.files import Stored
from assimilate.localization import Localization
from assimilate.options import Run
from assimilate.scales import Scale

# Numbers in a block, or in its gain: few enough to stay in the processor's cache.
_BLOCK = 2**19


class Updater:
    def __init__(self, run: Run, residuals: Array, observed_at: Array) -> None:
        self._inflation = run.inflation
        self._width = max(64, _BLOCK // max(residuals.shape))
        self._localization = Localization(observed_at, run.radius) if run.radius else None
        self._update: Update | None = None
        if residuals.size and run.method == "etkf":
            self._update = Transform(residuals)
        elif residuals.size:
            # A member's seed is the same in every cycle, and the perturbations must not be. The
            # ones keep them apart from a prior that default_rng(seed) drew.
            rng = np.random.default_rng([run.seed, run.cycle, 1, 1])
            self._update = Stochastic(residuals, rng, run.alpha)

    def apply(self, values: Stored, scale: Scale, place: Callable[[range], Array] | None) -> Array:
        """Returns the sum of the columns' variances on their scale, before and after.

        `place` gives the positions of columns. The second sum is not finite if a value is not.
        """
        variances = np.zeros(2)
        for start in range(0, values.shape[1], self._width):
            columns = range(start, min(start + self._width, values.shape[1]))
            block = values[:, start : columns.stop]
            before = scale.forward(block.astype(np.float64))
            taper = None
            if self._localization and place:
                taper = self._localization.taper(place(columns))
            with np.errstate(all="ignore"):
                if self._update:
                    block[:] = scale.back(analyse(before, self._update, taper, self._inflation))
                after = scale.forward(block.astype(np.float64))
                variances += [each.var(axis=0, ddof=1).sum() for each in (before, after)]
        return variances
