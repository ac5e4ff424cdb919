"""Sets Python up for one event loop that must answer at once, beside threads that compute."""

import ctypes
import gc
import sys
import time
from collections.abc import Callable
from typing import Final

_SWITCH_SECONDS: Final = 0.0005
_M_TRIM_THRESHOLD: Final = -1
_M_MMAP_THRESHOLD: Final = -3
_LARGE: Final = 2**20
_NEVER: Final = 2**30


def tune() -> None:
    # After each read and write the loop waits this long for a planner to give way, by default 5 ms.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # What has been imported stays, and would be most of each full collection's pause.
    gc.freeze()
    # glibc would keep a large plan's arrays for the thread that made it, and so for each thread.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _LARGE)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE)


def space_collections(seconds: Callable[[], float]) -> None:
    """Keep full collections of garbage so far apart. `seconds` is called on any thread."""
    young, middle, old = gc.get_threshold()
    last = time.monotonic()

    def on_collection(phase: str, info: dict[str, int]) -> None:
        nonlocal last
        if phase == "stop" and info["generation"]:
            now = time.monotonic()
            last = now if info["generation"] == 2 else last
            gc.set_threshold(young, middle, old if now >= last + seconds() else _NEVER)

    gc.callbacks.append(on_collection)
