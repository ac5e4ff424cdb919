"""How many more workers may be asked of a pool, by its capacity signal."""

import math

from stretto.core.pool import Pool
from stretto.core.signals.signal import UNREAD
from stretto.core.stage import Stage

# A pool and a stage are often applied together, so requests wait this long for a first reading.
_FIRST_READING = 5.0
# The place of a worker that has left may take this long to show in a reading.
_LAG = 120.0


def room_for_requests(stage: Stage, pool: Pool, now: float) -> float:
    signal = pool.signals.signals.get("capacity")
    if signal and signal.fault == UNREAD and now < signal.declared_at + _FIRST_READING:
        stage.wake_by(signal.declared_at + _FIRST_READING)
        return 0
    if not (level := pool.level_of(stage.uid)):
        return room(pool)
    waiting = sum(w.placed is None for (uid, _), w in pool.live.items() if uid == stage.uid)
    return room(pool) + max(held_below(pool, level, stage.uid) - waiting, 0)


def held_below(pool: Pool, level: int, stage: str) -> int:
    """The machines of less urgent stages, which are within an urgent one's reach."""
    others = ((uid, worker) for (uid, _), worker in pool.live.items() if uid != stage)
    return sum(pool.level_of(uid) < level and w.placed is not None for uid, w in others)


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


def take_stock(pool: Pool) -> None:
    """After each poll."""
    signal = pool.signals.signals["capacity"]
    counted = sum(w.placed is not None and w.placed < signal.sampled_at for w in pool.live.values())
    if (signal.forecast or 0) + counted >= pool.resource.spec.max_workers:
        signal.whole_at = signal.polled_at


def whole(pool: Pool) -> bool:
    """Whether it has machines for all of `maxWorkers`, counting those that workers are on."""
    signal = pool.signals.signals.get("capacity")
    return signal is not None and signal.polled_at - _LAG < signal.whole_at
