"""An attempt's working directory with its inputs, which can be made while it waits for a slot."""

import queue
import threading
from concurrent.futures import Future
from pathlib import Path

from stretto.agent.context import Context
from stretto.agent.filling import Filling
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import Start


class Preparation:
    def __init__(self, context: Context, order: Start, workspace: Workspace | None = None) -> None:
        self.order = order
        self.workspace = workspace or Workspace(context.work_dir, order.attempt)
        parameters = order.parameters | order.options
        self.filling = Filling(order.attempt.member, parameters, context.work.cycle)
        self.stopped = threading.Event()
        self._context = context
        self._early: Future[dict[Path, int]] | None = None

    @property
    def is_trivial(self) -> bool:
        """Whether `finish` has only to rename a directory."""
        return not (self._context.work.inputs or self._context.spares.empty())

    def begin(self) -> None:
        self._early = self._context.threads.submit(self._make)

    def finish(self) -> dict[Path, int]:
        """It blocks. What it returns and raises is that of `Inputs.place`."""
        return self._early.result() if self._early else self._make()

    def abandon(self) -> None:
        """The attempt will never run."""
        self.stopped.set()
        if self._early:
            self._context.threads.submit(self.remove)

    def remove(self) -> None:
        """The working directory, once no thread is putting inputs into it. It blocks."""
        if self._early:
            self._early.add_done_callback(lambda _: self.workspace.remove())
        else:
            self.workspace.remove()

    def is_reusable(self) -> bool:
        """By another short member. A process that nobody could be blamed for may still be in it."""
        alone = not self._context.processes.has_orphans
        return self.order.ahead and alone and self.workspace.is_as_new()

    def _make(self) -> dict[Path, int]:
        try:
            self.workspace.create(self._context.spares.get_nowait())
        except (queue.Empty, FileNotFoundError):
            self.workspace.create()
        return self._context.inputs.place(self.workspace.directory, self.filling, self.stopped)
