"""The attempts that wait for a slot, in their order. The next ones get their inputs meanwhile."""

from collections.abc import Iterator
from itertools import islice

from stretto.agent.context import Context
from stretto.agent.preparation import Preparation
from stretto.dispatch.protocol import AttemptId, Start


class Waiting:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._orders: dict[AttemptId, Start] = {}
        self._begun: dict[AttemptId, Preparation] = {}

    def __len__(self) -> int:
        return len(self._orders)

    def __iter__(self) -> Iterator[AttemptId]:
        return iter(self._orders)

    def get(self, identity: AttemptId) -> Start | None:
        return self._orders.get(identity)

    def add(self, order: Start) -> None:
        self._orders[order.attempt] = order

    def take(self) -> Preparation:
        order = self._orders.pop(next(iter(self._orders)))
        return self._begun.pop(order.attempt, None) or Preparation(self._context, order)

    def drop(self, identity: AttemptId) -> None:
        del self._orders[identity]
        if preparation := self._begun.pop(identity, None):
            preparation.abandon()

    def drop_those_ahead(self) -> None:
        for order in [each for each in self._orders.values() if each.ahead]:
            self.drop(order.attempt)

    def fetch_inputs(self) -> None:
        work = self._context.work
        for identity, order in islice(self._orders.items(), work.slots if work.inputs else 0):
            # With a limit on disk, the pod has room for only so many working directories.
            if order.ahead and not order.terms.disk and identity not in self._begun:
                self._begun[identity] = Preparation(self._context, order)
                self._begun[identity].begin()
