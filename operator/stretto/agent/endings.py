"""The attempts that have ended and are not yet in the ledger, and the telling of them."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Final

from stretto.dispatch.protocol import AttemptId, Ended

BRIEF: Final = 0.02
"""Members that take less than this are reported together, so late at most."""
_LINES_A_SECOND: Final = 20
_LINES_AT_ONCE: Final = 1000

log = logging.getLogger(__name__)


class Endings:
    def __init__(self, report: Callable[[Ended], None]) -> None:
        self._report = report
        self._kept: dict[AttemptId, tuple[Ended, float]] = {}
        self._untold: list[tuple[Ended, float]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._lines_paid_at = 0.0
        self._unlogged = 0

    def __len__(self) -> int:
        return len(self._kept)

    def __contains__(self, identity: AttemptId) -> bool:
        return identity in self._kept

    def add(self, ended: Ended, *, can_wait: bool = False) -> None:
        entry = self._kept[ended.attempt] = ended, time.monotonic()
        if can_wait and ended.outcome == "succeeded" and ended.seconds < BRIEF:
            self._untold.append(entry)
            self._timer = self._timer or asyncio.get_running_loop().call_later(BRIEF, self.flush)
        else:
            self.flush()
            self._report(ended)
        self._log(ended)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        untold, self._untold, self._timer = self._untold, [], None
        for entry in untold:
            self._report(_as_of_now(*entry))

    def forget(self, identity: AttemptId) -> Ended | None:
        return self._kept.pop(identity)[0] if identity in self._kept else None

    def all(self) -> tuple[Ended, ...]:
        self._untold.clear()
        return tuple(_as_of_now(*entry) for entry in self._kept.values())

    def may_log(self) -> bool:
        """Whether there is room for a line about an attempt that all is well with."""
        now = time.monotonic()
        paid_at = max(self._lines_paid_at, now) + 1 / _LINES_A_SECOND
        if room := paid_at - now <= _LINES_AT_ONCE / _LINES_A_SECOND:
            self._lines_paid_at = paid_at
        return room

    def log_the_rest(self) -> None:
        if self._unlogged:
            log.info("%d more attempts succeeded, too fast for a line each", self._unlogged)
            self._unlogged = 0

    def _log(self, ended: Ended) -> None:
        notes = [f"{ended.failure.reason}: {ended.failure.message}"] if ended.failure else []
        notes += [ended.summary_error] if ended.summary_error else []
        if ended.outcome == "succeeded" and not notes and not self.may_log():
            self._unlogged += 1
            return
        detail = "".join(f"; {' '.join(note.split())}" for note in notes)
        log.info("Ended %s: %s after %.2f s%s", ended.attempt, ended.outcome, ended.seconds, detail)


def _as_of_now(ended: Ended, at: float) -> Ended:
    return replace(ended, ago=round(ended.ago + time.monotonic() - at, 6))
