"""Runs one command, and sees to it that nothing the command started outlives it.

This stands in for a container's PID namespace, which an ordinary user cannot count on having.
As a subreaper the shim inherits every orphan below it, whatever session the orphan is in.

It talks to its parent over a socket: one line of JSON in (the command), one out (the pid, or why
there is none), then any byte for SIGTERM. The end of the stream means SIGKILL, so a parent that
dies takes the tree with it. It is run as a script, and imports only the standard library.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import subprocess
import sys
from collections.abc import Container
from pathlib import Path

START_ERROR = 128
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_ENDING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)


def adopt_orphans() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants(spare: Container[int] = ()) -> None:
    # Only children are signalled: until we reap one, its pid cannot be given to another process.
    # Their children then become ours.
    while children := [pid for pid in _children() if pid not in spare]:
        for pid in children:
            with contextlib.suppress(PermissionError):
                os.kill(pid, signal.SIGKILL)
        for pid in children:
            os.waitpid(pid, 0)


def _children() -> list[int]:
    me, children = os.getpid(), []
    for entry in Path("/proc").iterdir():
        if entry.name.isdigit():
            with contextlib.suppress(OSError, IndexError):
                if int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1]) == me:
                    children.append(int(entry.name))
    return children


def _prepare_child() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
    if os.isatty(0):
        # A session leader that opens a terminal makes it its controlling one.
        os.close(os.open(os.ttyname(0), os.O_RDWR))


def _supervise(pid: int, parent: int, signals: int) -> int:
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == pid:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if ended:
            continue
        readable, _, _ = select.select([parent, signals], [], [])
        if signals in readable and set(os.read(signals, 256)) - {signal.SIGCHLD}:
            return 128 + signal.SIGKILL
        if parent in readable:
            if not os.read(parent, 256):
                return 128 + signal.SIGKILL
            os.kill(pid, signal.SIGTERM)


def main(parent: int) -> int:
    adopt_orphans()
    signals, wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, *_ENDING):
        signal.signal(number, lambda *_: None)
    with os.fdopen(parent, "rb", closefd=False) as stream:
        request = json.loads(stream.readline())
    try:
        child = subprocess.Popen(
            request["command"],
            env=request["env"],
            cwd=request["cwd"],
            start_new_session=True,
            preexec_fn=_prepare_child,
        )
    except (OSError, ValueError) as error:
        os.write(parent, json.dumps({"error": str(error)}).encode() + b"\n")
        return START_ERROR
    try:
        os.write(parent, json.dumps({"pid": child.pid}).encode() + b"\n")
        return _supervise(child.pid, parent, signals)
    except ConnectionError:
        return 128 + signal.SIGKILL
    finally:
        kill_descendants()


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1])))
