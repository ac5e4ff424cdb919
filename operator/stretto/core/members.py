"""The state of every member, in a few bytes each, and the queue of those that wait."""

from array import array
from collections.abc import Iterable, Sequence
from enum import IntEnum

import numpy as np

from stretto.core.planning.plan import Floats, Ints, Order

# A search of the queue looks at this many places at once.
_STRETCH = 4096


class State(IntEnum):
    WAITING = 0
    RUNNING = 1
    PUBLISHING = 2
    SUCCEEDED = 3
    FAILED = 4
    DELAYED = 5  # it waits out a retryDelay
    LEFT_OUT = 6  # by `only`, or since an earlier step lost it
    BLOCKED = 7  # it waits for its namesake in another step
    SKIPPED = 8  # there is no time or money for it, as things stand


class Members:
    def __init__(
        self,
        count: int,
        weights: Sequence[float] | None,
        chosen: Sequence[range] = (),
        required: Sequence[range] = (),
    ) -> None:
        """`count` is that of all indexes. If any are `chosen`, the others never run."""
        self.size = count
        self.total = sum(map(len, chosen)) or count
        self.weights: Floats = np.ones(count)
        if weights is not None:
            logs = np.log(np.asarray(weights, dtype=float))
            self.weights = np.exp(logs - logs.mean())
        self.attempts = array("I", bytes(4 * count))
        self.failures = bytearray(count)
        self._states = _marked(count, chosen or [range(count)], State.WAITING, State.LEFT_OUT)
        self._counts = [self._states.count(state) for state in State]
        self._required = _marked(count, required, 1, 0)
        self.required_left = sum(map(len, required))
        """Required members that have not succeeded."""
        self.chosen = self.having(State.WAITING)
        self.kept: int | None = None
        """Under `members.min`: how many of the `lots` are not skipped, once that is decided."""
        self.lots: Ints | None = None
        self._least = 0
        self.reserved: set[int] = set()
        """They count as waiting, but in a worker's queue and not in this one."""
        self._head = 0  # nothing before this place in the queue is waiting
        self.reorder(Order.by_weight(self.weights))

    def state(self, member: int) -> State:
        return State(self._states[member])

    def count(self, state: State) -> int:
        return self._counts[state]

    @property
    def won(self) -> int:
        """Members that have a winning attempt, whether or not it is published yet."""
        return self._counts[State.SUCCEEDED] + self._counts[State.PUBLISHING]

    def set(self, member: int, state: State) -> None:
        self._counts[self._states[member]] -= 1
        self._counts[state] += 1
        if self._required[member]:
            was = self._states[member] == State.SUCCEEDED
            self.required_left += was - (state is State.SUCCEEDED)
        self._states[member] = state
        self._requeue(member)

    def reserve(self, member: int) -> None:
        self.reserved.add(member)
        self._requeue(member)

    def unreserve(self, member: int) -> None:
        self.reserved.discard(member)
        self._requeue(member)

    def _requeue(self, member: int) -> None:
        place = int(self._places[member])
        queued = self._states[member] == State.WAITING and member not in self.reserved
        self._queue[place] = queued
        if queued and place < self._head:
            self._head = place

    def leave_out(self, members: Iterable[int]) -> None:
        for member in members:
            self.set(member, State.LEFT_OUT)
        self.chosen = np.flatnonzero(np.frombuffer(self._states, dtype=np.uint8) != State.LEFT_OUT)
        self.total = len(self.chosen)
        if self.lots is not None:
            self.lots = self.lots[np.isin(self.lots, self.chosen)]
            self.reorder(self.order)

    def draw_lots(self, least: int, seed: int) -> None:
        """Members beyond the `least` start in this order, and are skipped from its end."""
        lots = np.random.default_rng([seed, 1]).permutation(self.chosen)
        required = np.frombuffer(self._required, dtype=np.bool_)[lots]
        self.lots = np.concatenate([lots[required], lots[~required]])
        self._least = max(least, int(required.sum()))
        self.reorder(self.order)

    def certain(self, at_least: int = 0) -> int:
        """How many of the lots can no longer be skipped: none can before one that has begun."""
        assert self.lots is not None
        begun = np.flatnonzero(np.frombuffer(self.attempts, dtype=np.uint32)[self.lots])
        return min(max(self._least, at_least, int(begun.max(initial=-1)) + 1), len(self.lots))

    def keep(self, count: int | None) -> None:
        if self.lots is None:
            return
        self.kept = count
        count = len(self.lots) if count is None else self.certain(count)
        states = np.frombuffer(self._states, dtype=np.uint8)
        kept, others = self.lots[:count], self.lots[count:]
        states[kept[states[kept] == State.SKIPPED]] = State.WAITING
        states[others[states[others] == State.WAITING]] = State.SKIPPED
        self._counts = [self._states.count(state) for state in State]
        self.reorder(self.order)

    def having(self, state: State) -> Ints:
        return np.flatnonzero(np.frombuffer(self._states, dtype=np.uint8) == state)

    def first_required_left(self) -> int:
        required = np.flatnonzero(np.frombuffer(self._required, dtype=np.bool_))
        return int(np.setdiff1d(required, self.having(State.SUCCEEDED))[0])

    def reorder(self, order: Order) -> None:
        if self.required_left:
            first = np.frombuffer(self._required, dtype=np.bool_)[order.members]
            members = np.concatenate([order.members[first], order.members[~first]])
            order = order._replace(members=members)
        if self.lots is not None and len(later := self.lots[self._least :]):
            first_of_all = order.members[~np.isin(order.members, later)]
            order = order._replace(members=np.concatenate([first_of_all, later]))
        self.order = order
        self._places = np.empty(self.size, dtype=np.int32)
        self._places[order.members] = np.arange(self.size, dtype=np.int32)
        states = np.frombuffer(self._states, dtype=np.uint8)
        self._queue = bytearray((states[order.members] == State.WAITING).tobytes())
        self._head = 0
        for member in self.reserved:
            self._requeue(member)

    def first_waiting(self) -> int | None:
        place = self._queue.find(1, self._head)
        if place < 0:
            return None
        self._head = place
        return int(self.order.members[place])

    def longest_within(self, mean: float, high: float) -> int | None:
        """The first waiting member whose work is on average, and at worst, no more than this."""
        waits, end = np.frombuffer(self._queue, dtype=np.bool_), self.size
        if self.lots is not None:
            # A short member must not get in where a long one that was drawn before it does not.
            sure = self.size - len(self.lots[self._least :])
            end = self._queue.find(1, sure) + 1 or end
        for first in range(self._head, end, _STRETCH):
            places = slice(first, min(first + _STRETCH, end))
            queue = self.order.members[places][waits[places]]
            fitting = queue[(self.order.mean[queue] <= mean) & (self.order.high[queue] <= high)]
            if len(fitting):
                return int(fitting[0])
        return None


def _marked(count: int, spans: Sequence[range], inside: int, outside: int) -> bytearray:
    marks = bytearray([outside]) * count
    for span in spans:
        marks[span.start : span.stop] = bytes([inside]) * len(span)
    return marks
