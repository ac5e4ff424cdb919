"""The state of every member, in a few bytes each, and the queue of those that wait."""

from array import array
from enum import IntEnum

import numpy as np

from stretto.core.planning.plan import Floats, Ints, Order


class State(IntEnum):
    WAITING = 0
    RUNNING = 1
    PUBLISHING = 2
    SUCCEEDED = 3
    FAILED = 4


class Members:
    def __init__(self, count: int, weights: list[float] | None) -> None:
        self.total = count
        self.weights: Floats = np.ones(count)
        if weights is not None:
            logs = np.log(np.asarray(weights, dtype=float))
            self.weights = np.exp(logs - logs.mean())
        self.attempts = array("I", bytes(4 * count))
        self.failures = bytearray(count)
        self._states = bytearray(count)
        self._counts = [count, 0, 0, 0, 0]
        self._head = 0  # nothing before this place in the queue is waiting
        self.reorder(Order.by_weight(self.weights))

    def state(self, member: int) -> State:
        return State(self._states[member])

    def count(self, state: State) -> int:
        return self._counts[state]

    def set(self, member: int, state: State) -> None:
        self._counts[self._states[member]] -= 1
        self._counts[state] += 1
        self._states[member] = state
        place = int(self._places[member])
        self._queue[place] = state is State.WAITING
        if state is State.WAITING:
            self._head = min(self._head, place)

    def having(self, state: State) -> Ints:
        return np.flatnonzero(np.frombuffer(self._states, dtype=np.uint8) == state)

    def reorder(self, order: Order) -> None:
        self.order = order
        self._places = np.empty(self.total, dtype=np.int32)
        self._places[order.members] = np.arange(self.total)
        states = np.frombuffer(self._states, dtype=np.uint8)
        self._queue = bytearray((states[order.members] == State.WAITING).tobytes())
        self._head = 0

    def first_waiting(self) -> int | None:
        place = self._queue.find(1, self._head)
        if place < 0:
            return None
        self._head = place
        return int(self.order.members[place])

    def longest_within(self, mean: float, high: float) -> int | None:
        """The first waiting member whose work is on average, and at worst, no more than this."""
        queue = self.order.members[np.frombuffer(self._queue, dtype=np.bool_)]
        fitting = queue[(self.order.mean[queue] <= mean) & (self.order.high[queue] <= high)]
        return int(fitting[0]) if len(fitting) else None
