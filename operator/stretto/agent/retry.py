"""Waits out a store that is away, full or throttling."""

import logging
import random
import threading
import time
from collections.abc import Callable

from stretto.store.files import MissingError
from stretto.store.interface import BadNameError, FormatError, StoreError

log = logging.getLogger(__name__)


def persist(
    action: Callable[[], object],
    patience: float,
    stopped: threading.Event | None = None,
    note: Callable[[StoreError], None] = lambda _: None,
) -> None:
    """Repeat `action` until it works, for `patience` seconds from its first failure. It blocks."""
    give_up, pause = None, 0.1
    while True:
        try:
            action()
            return
        except (BadNameError, FormatError, MissingError):
            raise
        except StoreError as error:
            note(error)
            if give_up is None:
                give_up = time.monotonic() + patience
                log.info("The store failed; trying again for %g s: %s", patience, error)
            left = give_up - time.monotonic()
            wait = min(left, pause * random.uniform(0.5, 1))
            if left <= 0 or (stopped or threading.Event()).wait(wait):
                raise
            pause = min(2 * pause, 5.0)
