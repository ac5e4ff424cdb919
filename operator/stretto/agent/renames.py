"""Which entries of a directory were last put there by a rename, and so are whole."""

import contextlib
import ctypes
import os
import struct
import sys
import weakref
from pathlib import Path
from typing import Final

_MODIFIED: Final = 0x2
_MOVED_HERE: Final = 0x80
_CREATED: Final = 0x100
_OVERFLOW: Final = 0x4000
_EVENT: Final = struct.Struct("iIII")


class Renames:
    """From its creation on. Where inotify is not to be had, it knows of none."""

    def __init__(self, directory: Path) -> None:
        self._descriptor = -1
        if sys.platform == "linux":
            libc = ctypes.CDLL(None)
            self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            kinds = _MODIFIED | _MOVED_HERE | _CREATED
            libc.inotify_add_watch(self._descriptor, os.fsencode(directory), kinds)
        self.close = weakref.finalize(self, _close, self._descriptor)

    def finish(self) -> set[str]:
        data, last = b"", dict[str, int]()
        with contextlib.suppress(OSError):
            while True:
                data += os.read(self._descriptor, 2**16)
        self.close()
        place = 0
        while place < len(data):
            _, kind, _, length = _EVENT.unpack_from(data, place)
            place += _EVENT.size + length
            if kind & _OVERFLOW:
                return set()
            last[os.fsdecode(data[place - length : place].rstrip(b"\0"))] = kind
        return {name for name, kind in last.items() if kind & _MOVED_HERE}


def _close(descriptor: int) -> None:
    with contextlib.suppress(OSError):
        os.close(descriptor)
