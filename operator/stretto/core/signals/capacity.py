"""How many more workers may be asked of a pool, by its capacity signal."""

import math

from stretto.core.pool import Pool


def room(pool: Pool) -> float:
    """The reading, less the workers of any stage that it cannot have counted yet."""
    signal = pool.signals.signals.get("capacity")
    if signal is None or (capacity := signal.forecast) is None:
        return math.inf
    uncounted = sum(
        worker.released is None and (worker.placed is None or worker.placed >= signal.sampled_at)
        for worker in pool.live.values()
    )
    return max(capacity - uncounted, 0)
