"""Publishes and discards staged outputs, in batches that grow when the store is slow."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Final

from stretto.agent.context import Context
from stretto.agent.retry import persist
from stretto.dispatch.protocol import AttemptId, Published
from stretto.store.interface import Origin, Store, StoreError
from stretto.store.threads import for_each

_PER_ANSWER: Final = 1000
_GONE: Final = "the outputs that attempt {0.attempt} staged on {0.worker} are not in the store"

log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, context: Context, answer: Callable[[Published], None]) -> None:
        self._context = context
        self._send = answer
        self.together = False
        """Whether the operator takes one answer for many."""
        self._to_publish: list[Origin] = []
        self._to_discard: list[Origin] = []
        self._task: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def publish(self, origins: Iterable[Origin]) -> None:
        if self._context.store is None:
            self._confirm(list(origins))
        else:
            self._to_publish += origins
            self._wake()

    def discard(self, origin: Origin) -> None:
        if self._context.store is not None:
            self._to_discard.append(origin)
            self._wake()

    async def finish(self) -> None:
        while self._task and self.busy:
            await asyncio.wait([self._task])

    def _confirm(self, published: list[Origin]) -> None:
        for answer in confirmations(published, together=self.together):
            self._send(answer)

    def _wake(self) -> None:
        if self._context.store is not None and not self.busy:
            self._task = asyncio.create_task(self._work(self._context.store))

    async def _work(self, store: Store) -> None:
        while self._to_publish or self._to_discard:
            await self._work_once(store)

    async def _work_once(self, store: Store) -> None:
        winners, self._to_publish = self._to_publish, []
        losers, self._to_discard = self._to_discard, []
        patience = self._context.work.store_patience

        def publish() -> list[Published]:
            answers = _publish(store, winners, patience)
            for origin, answer in zip(winners, answers, strict=True):
                if answer.result == "published":
                    self._clear_checkpoints(origin)
            return answers

        if winners:
            published = []
            for origin, answer in zip(winners, await self._context.off_loop(publish), strict=True):
                if answer.result == "published":
                    published.append(origin)
                else:
                    log.info("Could not publish member %d: %s", answer.member, answer.message)
                    self._send(answer)
            self._confirm(published)
        if losers:
            await self._context.off_loop(lambda: _discard(store, losers))

    def _clear_checkpoints(self, origin: Origin) -> None:
        """Most members have none, and looking would cost each a request."""
        context = self._context
        if origin.attempt or origin.worker != context.worker or origin.member in context.saving:
            context.saving.discard(origin.member)
            try:
                assert context.checkpoints
                context.checkpoints.clear(origin.member)
            except StoreError as error:
                log.info("Could not remove the checkpoints of member %d: %s", origin.member, error)


def confirmations(published: list[Origin], *, together: bool) -> Iterator[Published]:
    size = _PER_ANSWER if together else 1
    for start in range(0, len(published), size):
        first, *rest = published[start : start + size]
        also = tuple(AttemptId(each.member, each.attempt) for each in rest)
        yield Published(first.member, attempt=first.attempt, also=also)


def _publish(store: Store, winners: list[Origin], patience: float) -> list[Published]:
    settled: dict[Origin, bool] = {}

    def publish_the_rest() -> None:
        found, troubles = dict[Origin, bool](), list[StoreError]()

        def publish(origin: Origin) -> None:
            # One member's trouble must not keep the others from being published.
            try:
                found[origin] = store.publish(origin)
            except StoreError as error:
                troubles.append(error)

        rest = [origin for origin in dict.fromkeys(winners) if origin not in settled]
        if store.distant and len({origin.member for origin in rest}) == len(rest):
            for_each(publish, rest)
        else:
            for origin in rest:
                publish(origin)
        store.flush()
        settled.update(found)
        if troubles:
            raise troubles[-1]

    message = ""
    try:
        persist(publish_the_rest, patience)
    except StoreError as error:
        message = str(error)

    def answer(origin: Origin) -> Published:
        if origin not in settled:
            return Published(origin.member, "error", message, origin.attempt)
        if not settled[origin]:
            return Published(origin.member, "gone", _GONE.format(origin), origin.attempt)
        return Published(origin.member, attempt=origin.attempt)

    return [answer(origin) for origin in winners]


def _discard(store: Store, losers: list[Origin]) -> None:
    for origin in losers:
        try:
            store.discard(origin)
        except StoreError as error:
            log.info("Could not discard unused outputs of member %d: %s", origin.member, error)
