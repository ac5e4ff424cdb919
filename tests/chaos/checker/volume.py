"""Sees every change under a volume's `members` directories, through inotify."""

import contextlib
import ctypes
import os
import struct

_MODIFY, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x40, 0x80, 0x100, 0x200
_CHANGES = _MODIFY | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_OVERFLOW = 0x4000
_HEADER = struct.Struct("iIII")
_UNPUBLISHED = {"attempts", "checkpoints", "staged"}


class Volume:
    def __init__(self, root, record):
        self._root, self._record = root, record
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._events = self._libc.inotify_init1(os.O_CLOEXEC)
        self._watched = {}
        root.mkdir(parents=True, exist_ok=True)
        self._enter(root)
        record.start(self._run)

    def audit(self):
        """Read everything once more."""
        for member in self._root.glob("**/members/*"):
            self._read(member)

    def _run(self):
        while True:
            events, offset = os.read(self._events, 65536), 0
            while offset < len(events):
                watch, mask, _, size = _HEADER.unpack_from(events, offset)
                offset += _HEADER.size + size
                if mask & _OVERFLOW:
                    raise OSError("inotify has dropped events")
                if mask & _CHANGES:
                    name = events[offset - size : offset].rstrip(b"\0").decode()
                    self._on_change(self._watched[watch] / name, mask)

    def _on_change(self, path, mask):
        inner = path.parent.parent.name == "members"
        if inner or (path.parent.name == "members" and not mask & _MOVED_TO):
            # A member arrives by one rename. Anything else counts, even if it is undone at once.
            member = path.parent if inner else path
            self._record.note("touched", path=str(member.relative_to(self._root)))
            self._read(member)
        if mask & (_CREATE | _MOVED_TO) and not inner:
            self._enter(path)

    def _enter(self, directory):
        if directory.name in _UNPUBLISHED or not directory.is_dir():
            return
        watch = self._libc.inotify_add_watch(self._events, bytes(directory), _CHANGES)
        if watch < 0 and directory.exists():
            raise OSError(ctypes.get_errno(), f"inotify cannot watch {directory}")
        self._watched[watch] = directory
        if directory.parent.name == "members":
            self._read(directory)
        else:
            for child in directory.iterdir():
                self._enter(child)

    def _read(self, member):
        files = None
        with contextlib.suppress(FileNotFoundError):
            files = {file.name: file.read_text() for file in member.iterdir()}
        self._record.note("read", path=str(member.relative_to(self._root)), files=files)
