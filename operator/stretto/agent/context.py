"""What the attempts on a worker share."""

import asyncio
import copy
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Self, TypeVar

from stretto.agent import oom, shm
from stretto.agent.inputs import Inputs
from stretto.agent.processes import Processes
from stretto.agent.redaction import Redaction
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import Work
from stretto.store.checkpoints import Checkpoints
from stretto.store.interface import Store

T = TypeVar("T")


class Context:
    def __init__(
        self,
        work: Work,
        *,
        worker: str,
        node: str,
        work_dir: Path,
        inherited: Mapping[str, str],
        inputs: Inputs,
        store: Store | None,
        checkpoints: Checkpoints | None,
        redaction: Redaction,
    ) -> None:
        self.work = work
        self.worker = worker
        self.node = node
        self.work_dir = work_dir
        self.inherited = inherited
        self.inputs = inputs
        self.store = store
        self.checkpoints = checkpoints
        self.saving: set[int] = set()
        """The members that have saved checkpoints here, and are not yet published."""
        self.redaction = redaction
        self.processes = Processes()
        self.oom_kills = oom.OomKills(oom.find_counter())
        self.shared_memory = shm.SharedMemory(shm.DIRECTORY, private=shm.is_private(work_dir))
        self.spares: SimpleQueue[Workspace] = SimpleQueue()
        """Those that short members have left as they found them."""
        self.threads = _threads_for(work)

    def turned_to(
        self, work: Work, inputs: Inputs, store: Store | None, checkpoints: Checkpoints | None
    ) -> Self:
        """For another step. What there can be only one of in a process is shared with this."""
        other = copy.copy(self)
        other.work, other.inputs, other.store = work, inputs, store
        other.checkpoints, other.saving = checkpoints, set()
        if work.slots != self.work.slots:
            other.threads = _threads_for(work)
        return other

    def off_loop(self, action: Callable[[], T]) -> asyncio.Future[T]:
        """Files are read and written through here, so that a slow disk stops no heartbeat."""
        return asyncio.get_running_loop().run_in_executor(self.threads, action)


def _threads_for(work: Work) -> ThreadPoolExecutor:
    # For each slot its own work, the last attempt's and the next one's, two kinds of measuring and
    # two of saving, then publishing and progress: none ever queues. A thread is made when needed.
    return ThreadPoolExecutor(7 * work.slots + 2)
