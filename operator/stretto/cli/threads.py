"""Keeps numpy's linear algebra on one thread."""

import os


def use_one() -> None:
    """Call before numpy is imported. The planner's matrices are so small that threads only wait."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
