"""What mpiexec runs in place of ssh: a script that hands its command to the agent, and waits.

There is one of these for each mate, and they count as the member's memory, so it is no Python.
Ranks' output does not come this way: MPI's daemons send that themselves.
"""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Final

# It outlasts a SIGTERM to mpiexec's group, which would else take the mate for dead at once.
_SCRIPT: Final = """\
#!/bin/sh
trap '' TERM
while [ "${1#-}" != "$1" ]; do shift; done
host=$1 pipes=${0%/*}/$1
shift
if [ ! -p "$pipes.run" ]; then
    echo "$host is not a worker of this member. Name no hosts in mpi.args." >&2
    exit 255
fi
printf '%s\\n' "$*" > "$pipes.run"
read -r code words < "$pipes.exit"
[ -z "$words" ] || printf '%s\\n' "$host: $words" >&2
exit "${code:-255}"
"""


def install(directory: Path) -> Path:
    directory.mkdir(mode=0o700)
    program = directory / "remote-shell"
    program.write_text(_SCRIPT)
    program.chmod(0o700)
    return program


class Line:
    """The agent's end of the script's pipes for one host."""

    def __init__(self, program: Path, host: str, run: Callable[[str], None]) -> None:
        self._run = run
        self._unfinished = b""
        self._commands = _pipe(program.with_name(f"{host}.run"))
        self._exits = _pipe(program.with_name(f"{host}.exit"))
        asyncio.get_running_loop().add_reader(self._commands, self._read)

    def answer(self, code: int, stderr: str) -> None:
        os.write(self._exits, f"{code} {' '.join(stderr.split())}\n".encode(errors="replace"))

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._commands)
        os.close(self._commands)
        os.close(self._exits)

    def _read(self) -> None:
        *lines, self._unfinished = (self._unfinished + os.read(self._commands, 2**16)).split(b"\n")
        for line in lines:
            self._run(os.fsdecode(line))


def _pipe(path: Path) -> int:
    os.mkfifo(path, 0o600)
    # With both ends held, neither side waits for the other to open it, or sees it end.
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)
