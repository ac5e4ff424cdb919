"""A mate's side of an attempt: a copy of the lead's directory, and MPI's daemon with its ranks."""

import asyncio
import errno
import logging
import tarfile

from stretto.agent import launch
from stretto.agent.capture import Capture
from stretto.agent.context import Context
from stretto.agent.failure import AttemptError, exit_code
from stretto.agent.filling import Filling
from stretto.agent.gang import messages, shares, shipping
from stretto.agent.gang.channel import Channel
from stretto.agent.gang.launchers import SHELL, warn_open_mpi_ranks
from stretto.agent.limits import Limits
from stretto.agent.processes import Process
from stretto.agent.shm import Tenancy
from stretto.agent.workspace import Workspace
from stretto.dispatch.connection import ClosedError

log = logging.getLogger(__name__)


class Service:
    def __init__(self, context: Context, channel: Channel, join: messages.Join) -> None:
        self.order = order = join.order
        self.over = asyncio.Event()
        """Nothing of the attempt is left here."""
        self._context, self._channel = context, channel
        self._work = shares.work(launch.tuned(context.work, order), join.workers)
        self._workspace = Workspace(context.work_dir, order.attempt, join.root)
        self._limits = Limits(context, order.terms, self._workspace, lambda _: self._kill())
        self._tenancy: Tenancy | None = None
        self._daemons: dict[Process, asyncio.Task[None]] = {}

    def end(self, why: str, notice: float = 0.0) -> None:
        """Notice is passed to the lead, which gives it to all ranks at once."""
        if notice:
            self._channel.send(messages.Leaving(notice))
            asyncio.get_running_loop().call_later(notice, self.end, why)
        elif not self.over.is_set():
            self._channel.abort(why)
            self._kill()

    async def run(self) -> None:
        attempt, limits = self.order.attempt, self._limits
        log.info("Hosting ranks of %s", attempt)
        why = "they have ended"
        try:
            await self._serve()
        except ClosedError as error:
            why = str(error)
        except (OSError, ValueError, tarfile.TarError, AttemptError) as error:
            why = str(error)
            self._fail(self._explained(error))
        finally:
            self._kill()
            try:
                await asyncio.gather(*self._daemons.values())
                await self._context.off_loop(self._clear)
            finally:
                self.over.set()
        log.info("No longer hosting ranks of %s: %s", attempt, why)
        self._channel.send(messages.Dismissed(limits.cpu_seconds or 0.0, limits.peak_memory or 0))

    async def _serve(self) -> None:
        context, workspace, order = self._context, self._workspace, self.order
        self._channel.send(messages.Joined(str(workspace.directory)))
        filling = Filling(order.attempt.member, order.parameters | order.options, self._work.cycle)
        usual = launch.environment(context.inherited, self._work, order, workspace, filling, 0)
        variables = shares.environment(usual, workspace)
        await context.off_loop(workspace.create)
        await shipping.receive(context, workspace, self._channel)
        self._tenancy = tenancy = await context.off_loop(context.shared_memory.begin)
        self._channel.send(messages.Ready())
        while isinstance(asked := await self._channel.receive(), messages.Run | messages.Warn):
            if isinstance(asked, messages.Warn):
                warn_open_mpi_ranks(
                    each.popen.pid for each in self._daemons if not each.status.done()
                )
                continue
            capture, command = Capture(context.redaction), [SHELL, "-c", asked.line]
            process = context.processes.start(command, variables, workspace.directory, capture)
            self._daemons[process] = asyncio.create_task(self._watch(process, capture, tenancy))

    async def _watch(self, process: Process, capture: Capture, tenancy: Tenancy) -> None:
        name = f"the command on worker {self._context.worker}"
        status = await self._limits.watch(process, name, tenancy)
        capture.close()
        if self._limits.breach:
            self._fail(self._limits.breach)
        self._channel.send(messages.Exited(exit_code(status), capture.stderr_tail()))

    def _explained(self, error: Exception) -> AttemptError:
        where = f"worker {self._context.worker}"
        if isinstance(error, AttemptError):
            return error
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            message = f"{where} has no room for the working directory. Raise template.disk."
            return AttemptError("OutOfDisk", message)
        return AttemptError("WorkerError", f"{where} could not host the member's ranks: {error}")

    def _fail(self, error: AttemptError) -> None:
        self._channel.send(messages.Failed(error.failure))

    def _kill(self) -> None:
        for process in self._daemons:
            process.stop(0)

    def _clear(self) -> None:
        if self._tenancy:
            self._context.shared_memory.end(self._tenancy)
        self._workspace.remove()
