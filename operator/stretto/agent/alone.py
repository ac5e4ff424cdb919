"""One attempt with no operator and no store for its outputs, as `stretto try` runs it."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from stretto.agent.attempt import Attempt
from stretto.agent.capture import Capture
from stretto.agent.context import Context
from stretto.agent.inputs import Inputs
from stretto.agent.preparation import Preparation
from stretto.agent.redaction import Redaction
from stretto.agent.settings import PREFIX
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import AttemptId, Ended, Start, Work
from stretto.store.location import Location


class Sources(NamedTuple):
    """Where inputs come from."""

    store: Location | None
    mounted: Mapping[int, Path]


class Result(NamedTuple):
    ended: Ended
    record: dict[str, object]
    files: list[str]
    """Those that a store would keep."""


class _KeptWorkspace(Workspace):
    def __init__(self, parent: Path, attempt: AttemptId, directory: Path) -> None:
        super().__init__(parent, attempt)
        self.directory = directory

    def remove(self) -> None:
        pass


async def run(
    work: Work,
    order: Start,
    sources: Sources,
    *,
    directory: Path,
    scratch: Path,
    echo: Callable[[bytes], None],
) -> Result:
    """`directory` is the working directory, and stays. The caller removes `scratch`."""
    context = Context(
        work,
        worker="local",
        node=socket.gethostname(),
        work_dir=scratch,
        inherited={k: v for k, v in os.environ.items() if not k.startswith(PREFIX)},
        inputs=Inputs(work, sources.store, sources.mounted, scratch / "inputs"),
        store=None,
        checkpoints=None,
        redaction=Redaction(),
    )
    workspace = _KeptWorkspace(scratch, order.attempt, directory.resolve())
    preparation = Preparation(context, order, workspace)
    attempt = Attempt(context, preparation, 0, Capture(context.redaction, echo))
    # The member has a session of its own, so the terminal's signals do not reach it.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, attempt.stop, "cancelled", 0)
    ended = await attempt.run()
    files = sorted(name for name, path in attempt.files.items() if path.is_file())
    return Result(ended, attempt.record(ended), files)
