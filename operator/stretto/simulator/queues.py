"""The members that simulated workers have been sent ahead."""

from stretto.core.events import AttemptId
from stretto.core.instructions import StartAttempt
from stretto.simulator.machines import Key


class Queues:
    def __init__(self) -> None:
        self._orders: dict[Key, dict[AttemptId, StartAttempt]] = {}

    def add(self, key: Key, order: StartAttempt) -> None:
        self._orders.setdefault(key, {})[order.attempt] = order

    def first(self, key: Key) -> StartAttempt | None:
        return next(iter(self._orders.get(key, {}).values()), None)

    def recall(self, key: Key, attempt: AttemptId) -> bool:
        """Whether it was still there."""
        return self._orders.get(key, {}).pop(attempt, None) is not None

    def forget(self, key: Key) -> None:
        self._orders.pop(key, None)
