"""The lead's side of an attempt's ranks: it gathers its mates, and answers for their fate."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Final

from stretto.agent.context import Context
from stretto.agent.failure import AttemptError, LostError, StoppedError
from stretto.agent.gang import launchers, messages, reaching, remote_shell, shares, shipping
from stretto.agent.gang.channel import Channel
from stretto.agent.launch import Command
from stretto.agent.processes import Process
from stretto.agent.workspace import Workspace
from stretto.dispatch.connection import ClosedError
from stretto.dispatch.protocol import Mate, Start, Work

# An attempt that is being stopped has a checkpoint to save, and its outcome is known.
_HURRIED_ROLL_CALL: Final = 1.0

log = logging.getLogger(__name__)


@dataclass
class _Seat:
    mate: Mate
    channel: Channel
    directory: str
    line: remote_shell.Line
    ready: asyncio.Event = field(default_factory=asyncio.Event)


class Gang:
    def __init__(
        self,
        context: Context,
        work: Work,
        order: Start,
        workspace: Workspace,
        stop: Callable[[float], None],
    ) -> None:
        """`stop` ends mpiexec, with so much notice."""
        self._ranks = shares.ranks(work, 1 + len(order.mates))
        self.mates = order.mates[: len(self._ranks) - 1]
        self.work = shares.work(work, len(self._ranks))
        self.terms = shares.terms(order.terms, self._ranks[0], sum(self._ranks))
        self.cpu_seconds = 0.0
        self.peak_memory = 0
        """These two are the mates' alone."""
        self._context, self._order, self._workspace, self._stop = context, order, workspace, stop
        self._seats: list[_Seat] = []
        self._listeners: list[asyncio.Task[None]] = []
        self._assembly: asyncio.Task[launchers.Launch] | None = None
        self._interrupted = False
        self._trouble: AttemptError | LostError | None = None

    def interrupt(self) -> None:
        """The attempt is being stopped."""
        self._interrupted = True
        if self._assembly:
            self._assembly.cancel()

    def warn(self, mpiexec: Process) -> None:
        if launchers.warn(mpiexec):
            for seat in self._seats:
                seat.channel.send(messages.Warn())

    async def run(
        self,
        command: Command,
        variables: dict[str, str],
        execute: Callable[[Command, dict[str, str]], Awaitable[None]],
    ) -> None:
        variables = shares.environment(variables, self._workspace)
        launchers.refuse_shell_text(command.launcher, variables)
        try:
            found = await self._assemble(variables)
            program, *arguments = command.launcher
            launcher = (program, *found.arguments, *arguments)
            if any(seat.directory != str(self._workspace.directory) for seat in self._seats):
                launcher += launchers.INTO_OWN_DIRECTORY
            await execute(command._replace(launcher=launcher), variables | found.variables)
        except Exception as error:
            # mpiexec may notice a mate's death first. Only if all answer is the failure its own.
            await self._call_the_roll()
            raise self._trouble or error from None
        else:
            await self._call_the_roll()
            if isinstance(self._trouble, AttemptError):
                raise self._trouble
        finally:
            for listener in self._listeners:
                listener.cancel()
            for seat in self._seats:
                seat.channel.abort("the attempt is over")
                seat.line.close()

    async def _assemble(self, variables: dict[str, str]) -> launchers.Launch:
        launcher = await launchers.identify(self._context, variables, self._workspace.directory)
        if not self._interrupted:
            self._assembly = asyncio.create_task(self._gather(launcher))
            await asyncio.gather(self._assembly, return_exceptions=True)
        if self._interrupted or self._assembly is None:
            raise StoppedError
        return self._assembly.result()

    async def _gather(self, launcher: launchers.Launcher) -> launchers.Launch:
        context, workspace = self._context, self._workspace
        names = launchers.host_names([self._order.address, *(mate.address for mate in self.mates)])
        hosts = list(map(launchers.Host, names, self._ranks))
        program = await context.off_loop(lambda: remote_shell.install(workspace.root / "gang"))

        async def seat(mate: Mate, host: launchers.Host) -> None:
            channel, joined = await reaching.reach(mate, self._invitation(host.ranks))
            try:
                line = remote_shell.Line(
                    program, host.name, lambda c: channel.send(messages.Run(c))
                )
            except OSError:
                channel.abort("the lead cannot go on")
                raise
            self._seats.append(taken := _Seat(mate, channel, joined.directory, line))
            self._listeners.append(asyncio.create_task(self._listen(taken)))

        try:
            async with asyncio.TaskGroup() as group:
                for mate, host in zip(self.mates, hosts[1:], strict=True):
                    group.create_task(seat(mate, host))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        await shipping.send(context, workspace, [each.channel for each in self._seats])
        for each in self._seats:
            await each.ready.wait()
        return launcher(hosts, program)

    def _invitation(self, ranks: int) -> messages.Join:
        terms = replace(shares.terms(self._order.terms, ranks, sum(self._ranks)), timeout=None)
        order = replace(self._order, terms=terms, mates=())
        return messages.Join(
            order, self.work.store_path, len(self._ranks), self._workspace.root.name
        )

    async def _listen(self, seat: _Seat) -> None:
        name = seat.mate.name
        try:
            while True:
                match await seat.channel.receive():
                    case messages.Ready():
                        seat.ready.set()
                    case messages.Exited(code, stderr):
                        with contextlib.suppress(BlockingIOError):
                            seat.line.answer(code, stderr)
                    case messages.Failed(failure):
                        self._give_up(AttemptError(failure.reason, failure.message), 0)
                    case messages.Leaving(notice):
                        self._give_up(LostError(f"worker {name} is leaving"), notice)
                    case messages.Dismissed(cpu_seconds, peak_memory):
                        self.cpu_seconds += cpu_seconds
                        self.peak_memory += peak_memory
                        return
        except ClosedError as error:
            self._give_up(LostError(f"worker {name} is lost: {error}"), 0)

    def _give_up(self, trouble: AttemptError | LostError, notice: float) -> None:
        if self._trouble is None:
            log.info("Giving up %s: %s", self._order.attempt, trouble)
            self._trouble = trouble
        self.interrupt()
        self._stop(notice)

    async def _call_the_roll(self) -> None:
        for seat in self._seats:
            seat.channel.send(messages.Dismiss())
        if self._listeners:
            patience = _HURRIED_ROLL_CALL if self._interrupted else None
            await asyncio.wait(self._listeners, timeout=patience)
