"""Sees each pod's processes come and go in /proc, which needs no API server."""

import contextlib
import os
import time
from pathlib import Path

_EVERY = 0.025
# A new process is looked at for this long, since it may not yet have entered its directory.
_YOUNG = 1.0


class Processes:
    def __init__(self, pods_directory, record):
        self._top, self._record = f"{pods_directory}/", record
        self._first_seen, self._looked = {}, time.time()
        self.pod_of = {}
        """By pid."""
        self.agents = {}
        """Each pod's agent, which is the first process of its container `worker`."""
        record.start(self._run)

    def of(self, pod):
        return [pid for pid, its in self.pod_of.copy().items() if its == pod]

    def _run(self):
        while not self._record.over.wait(_EVERY):
            self._look()

    def _look(self):
        now, before = time.time(), set(self.pod_of.values())
        self._first_seen = {pid: self._first_seen.get(pid, now) for pid in _pids()}
        for pid in self.pod_of.keys() - self._first_seen.keys():
            del self.pod_of[pid]
        for pid, since in self._first_seen.items():
            if pid not in self.pod_of and now - since < _YOUNG:
                self._place(pid)
        for pod in before - set(self.pod_of.values()):
            # When it was last seen: a checker that is kept from the CPU must not add to the bill.
            self._record.note("stopped", pod=pod, time=self._looked)
        self._looked = now

    def _place(self, pid):
        directory = _directory(pid)
        if directory.startswith(self._top):
            pod, _, inside = directory.removeprefix(self._top).partition("/")
            self.pod_of[pid] = pod
            if inside.startswith("containers/worker/") and pod not in self.agents:
                self.agents[pod] = pid
                self._record.note("started", pod=pod, agent=_command(pid))


def inside(top):
    """The commands of the processes that work in this directory, or below it."""
    return [_command(pid) for pid in _pids() if _directory(pid).startswith(f"{top}/")]


def _pids():
    return [int(name) for name in os.listdir("/proc") if name.isdecimal()]  # noqa: PTH208


def _directory(pid):
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{pid}/cwd")  # noqa: PTH115
    return ""


def _command(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ").strip()[:200]
    return ""
