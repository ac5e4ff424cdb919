"""Running one server by itself, outside a cluster, as tests and benchmarks do."""

import contextlib
import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

from stretto.local import shim
from stretto.local.errors import LocalError

_PATIENCE: Final = 120


@contextlib.contextmanager
def running(
    name: str,
    command: Sequence[str],
    env: Mapping[str, str],
    directory: Path,
    usable: Callable[[], bool],
) -> Iterator[int]:
    """Yield the server's pid once it is usable. It ends with this process at the latest."""
    log = directory / "server.log"
    ours, theirs = socket.socketpair()
    with theirs, log.open("ab") as output:
        child = subprocess.Popen(
            [sys.executable, "-I", "-S", shim.__file__, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[theirs.fileno()],
        )
    try:
        request = {"command": list(command), "env": dict(env), "cwd": str(directory)}
        ours.sendall(json.dumps(request).encode() + b"\n")
        with ours.makefile("rb") as answers:
            answer = json.loads(answers.readline() or "{}")
        give_up = time.monotonic() + _PATIENCE
        while "pid" not in answer or not usable():
            if child.poll() is not None or time.monotonic() > give_up:
                cause = answer.get("error") or f"Its log is {log}"
                raise LocalError(f"{name} did not start. {cause}.")
            time.sleep(0.05)
        yield answer["pid"]
    finally:
        ours.close()
        child.wait()
