"""One attempt, from a fresh working directory to staged outputs."""

import asyncio
import contextlib
import errno
import json
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Final

from stretto.agent import launch, outputs
from stretto.agent.capture import Capture
from stretto.agent.context import Context
from stretto.agent.explanation import explain
from stretto.agent.failure import AttemptError, LostError, StoppedError, exit_code, exit_error
from stretto.agent.gang import launchers
from stretto.agent.gang.lead import Gang
from stretto.agent.limits import REST, Limits, timed
from stretto.agent.preparation import Preparation
from stretto.agent.processes import Process
from stretto.agent.retry import persist
from stretto.agent.saver import QUIET, Saver
from stretto.agent.shm import Tenancy
from stretto.agent.summaries import SummaryError
from stretto.dispatch.protocol import Ended, Outcome, Save
from stretto.store.interface import BadNameError, Origin, StoreError

_OUT_OF_RESOURCES: Final = (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
_SAVER_PAUSE: Final = 0.25
_LONGEST_STORE_WAIT: Final = 3600.0

log = logging.getLogger(__name__)


class Attempt:
    def __init__(
        self, context: Context, preparation: Preparation, slot: int, capture: Capture
    ) -> None:
        order, workspace = preparation.order, preparation.workspace
        self.identity = identity = order.attempt
        self.workspace = workspace
        self.capture = capture
        self.files: dict[str, Path] = {}
        """What `outputs` and `keep` matched, once it has ended."""
        self.store_trouble: str | None = None
        """Why it is waiting for the store."""
        self._context = context
        self._order = order
        self._work = launch.tuned(context.work, order)
        self._slot = slot
        self._preparation, self._filling = preparation, preparation.filling
        self._gang, terms = None, order.terms
        if order.mates:
            self._gang = Gang(context, self._work, order, workspace, self._signal)
            self._work, terms, self._slot = self._gang.work, self._gang.terms, 0
        self._limits = Limits(context, terms, workspace, self._signal)
        self._warned: Process | None = None
        self._origin = Origin(identity.member, identity.attempt, context.worker, identity.benchmark)
        self._began, self._start_time = time.monotonic(), datetime.now(UTC)
        self._as_given: dict[Path, int] = {}
        self._command: list[str] | None = None
        self._exit_code: int | None = None
        self._tenancy: Tenancy | None = None
        self._process: Process | None = None
        self._stopped_as: Outcome | None = None
        self._stopped = preparation.stopped
        self._interval = order.checkpoint_interval
        self._saver: Saver | None = None
        if context.checkpoints and not identity.benchmark:
            self._saver = Saver(context.checkpoints, self._origin, workspace, self._interval)
        self._tending: asyncio.Task[None] | None = None
        self._last: tuple[Process, launch.Command] | None = None
        """The last command that has ended."""
        self._overtaken = False
        self._fetching: float | None = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def save(self) -> Save | None:
        latest = self._saver.latest if self._saver else None
        if latest and latest.trouble:
            return replace(latest, trouble=self._context.redaction.text(latest.trouble))
        return latest if latest and latest.at is not None else None

    def save_soon(self) -> None:
        if self._saver:
            self._saver.hurry()

    def stop(self, outcome: Outcome, notice: float, *, overtaken: bool = False) -> None:
        """Send SIGTERM, and SIGKILL `notice` seconds from now. A finished member's success stands.

        With no notice, there is no time for its checkpoint either.
        """
        self._stopped_as = self._stopped_as or outcome
        self._overtaken |= overtaken
        self._stopped.set()
        if self._saver and not notice:
            self._saver.abandon()
        if self._gang:
            self._gang.interrupt()
        self._signal(notice)

    def _signal(self, notice: float) -> None:
        process, saver, loop = self._process, self._saver, asyncio.get_running_loop()
        warned, self._warned = self._warned, process
        if self._gang and process and process is warned and notice:
            # Both a mate and the operator give notice, and a second SIGTERM makes mpiexec kill.
            loop.call_later(notice, process.stop, 0)
        elif process and saver and notice:
            roots, end = self._context.processes.roots(process), loop.time() + notice
            loop.call_at(end, process.stop, 0)
            patience = min(2 * QUIET, notice / 3)
            looked = self._context.off_loop(lambda: saver.before_signal(roots, patience))
            looked.add_done_callback(lambda _: process.stop(max(end - loop.time(), 0)))
        elif process:
            process.stop(notice)

    async def run(self, pass_slot_on: Callable[[], bool] = lambda: False) -> Ended:
        """`pass_slot_on` is called when only storing is left, and says whether it has done so."""
        context, identity, error = self._context, self.identity, None
        try:
            commands = launch.commands(self._work, identity, self._filling)
            self._command = commands.main.line
            variables = launch.environment(
                context.inherited,
                self._work,
                self._order,
                self.workspace,
                self._filling,
                self._slot,
            )
            patterns = [self._filling.pattern(each, "outputs") for each in context.work.outputs]
            # For the shortest members, a hand-over to a thread and back costs more than they do.
            plain = self._order.ahead and context.store is None
            at_once = plain and self._preparation.is_trivial
            tenancy = self._prepare() if at_once else await context.off_loop(self._prepare)
            self._fetching = round(self.elapsed, 4)
            with self._saving():
                for command in commands.in_order():
                    if self._gang and command.launcher:
                        await self._gang.run(command, variables, partial(self._execute, tenancy))
                    else:
                        await self._execute(tenancy, command, variables)
        except Exception as raised:
            error, patterns = raised, []
        try:
            if error is None and plain and not patterns and self._preparation.is_reusable():
                return self._conclude(None, [], reusable=True)
            held = self.elapsed
            # With a limit on disk, the pod has room for only so many working directories.
            passed_on = error is None and not self._order.terms.disk and pass_slot_on()
            ended = await context.off_loop(lambda: self._conclude(error, patterns))
            if passed_on:
                ended = replace(ended, seconds=held, storing=0.0, ago=self.elapsed - held)
            return ended
        finally:
            self.capture.finish()

    def record(self, ended: Ended) -> dict[str, object]:
        """The environment is not in it, as that may hold secrets."""
        work, order = self._work, self._order
        record = self._origin._asdict() | {
            "parameters": order.parameters,
            "seed": launch.member_seed(work.seed, self.identity.member),
            "image": work.image,
            "command": self._command,
            "pool": work.pool,
            "node": self._context.node,
            "startTime": _rfc3339(self._start_time),
            "endTime": _rfc3339(datetime.now(UTC)),
            "seconds": round(ended.seconds, 6),
            "cpuSeconds": ended.cpu_seconds,
            "peakMemory": ended.peak_memory,
            "outcome": ended.outcome,
            "exitCode": self._exit_code,
        }
        if self._gang:
            record["workers"] = [self._context.worker, *(mate.name for mate in self._gang.mates)]
        if order.options or order.cores:
            record["tuning"] = {"options": order.options, "cores": work.cores}
        if self._saver and self._saver.resumed_from:
            record["resumedFrom"] = self._saver.resumed_from
        if (save := self.save) and save.trouble:
            record["checkpointError"] = save.trouble
        if failure := ended.failure:
            record |= {"reason": failure.reason, "message": failure.message}
        if ended.summary:
            record["summary"] = json.loads(ended.summary)
        if ended.summary_error:
            record["summaryError"] = ended.summary_error
        return record

    def _prepare(self) -> Tenancy:
        # Better to learn of an unusable store before the member has run for an hour.
        if store := self._context.store:
            self._persist(store.open, self._context.work.store_patience)
        self._as_given = self._preparation.finish()
        if self._saver and self.identity.attempt:
            self._restore(self._saver)
        self._tenancy = self._context.shared_memory.begin()
        return self._tenancy

    def _restore(self, saver: Saver) -> None:
        try:
            self._persist(lambda: saver.restore(self._stopped), self._context.work.store_patience)
        except StoreError as error:
            raise AttemptError("StoreError", f"its checkpoint cannot be read: {error}") from None

    def _persist(self, action: Callable[[], object], patience: float) -> None:
        def note(error: StoreError) -> None:
            self.store_trouble = self._context.redaction.text(str(error))

        try:
            persist(action, patience, self._stopped, note)
        finally:
            self.store_trouble = None

    @contextlib.contextmanager
    def _saving(self) -> Iterator[None]:
        async def tend(saver: Saver) -> None:
            while True:
                roots = self._context.processes.roots(self._process) if self._process else []
                _, cost = await self._context.off_loop(partial(timed, partial(saver.tend, roots)))
                await asyncio.sleep(min(max(_SAVER_PAUSE, REST * cost), self._interval))

        def begin() -> None:
            if self._saver:
                self._tending = asyncio.create_task(tend(self._saver))

        # A member that ends sooner costs no look.
        timer = self._saver and asyncio.get_running_loop().call_later(_SAVER_PAUSE, begin)
        try:
            yield
        finally:
            if timer:
                timer.cancel()
            if self._tending:
                self._tending.cancel()

    async def _execute(
        self, tenancy: Tenancy, command: launch.Command, variables: dict[str, str]
    ) -> None:
        if self._stopped_as:
            raise StoppedError
        self._exit_code = None
        try:
            self._process = self._start(command, variables)
            if command.launcher:
                warn = self._gang.warn if self._gang else launchers.warn
                self._process.warn = partial(warn, self._process)
            status = await self._limits.watch(self._process, command.name, tenancy)
        finally:
            self.capture.close()
        self._exit_code, stderr = exit_code(status), self.capture.stderr_tail()
        self._last = self._process, command
        if breach := self._limits.breach:
            message = breach.failure.message + (f" Its stderr ends: {stderr}" if stderr else "")
            raise AttemptError(breach.failure.reason, message, self._exit_code or None)
        # A member may exit 0 on SIGTERM with half its work done.
        if self._process.signalled:
            raise StoppedError
        if status and command.launcher and launch.rank_did_not_start(stderr):
            raise AttemptError("CannotStart", f"mpiexec cannot start the command: {stderr}")
        if status:
            raise exit_error(command.name, status, self.capture.last_words())

    def _start(self, command: launch.Command, variables: dict[str, str]) -> Process:
        directory = self.workspace.directory
        try:
            if command.launcher:
                launch.check_program(command.words, variables, directory)
            return self._context.processes.start(command.line, variables, directory, self.capture)
        except ValueError as error:
            message = f"{command.name} or its env is not valid: {error}"
            raise AttemptError("CannotStart", message) from None
        except OSError as error:
            if error.errno in _OUT_OF_RESOURCES:
                raise
            cause = str(error.strerror).lower()
            raise launch.cannot_start(command.line[0], cause, command.name) from None

    def _conclude(
        self, error: Exception | None, patterns: list[str], *, reusable: bool = False
    ) -> Ended:
        ran_until = self.elapsed
        if self._tenancy:
            self._context.shared_memory.end(self._tenancy)
        if error is None and not self.identity.benchmark:
            try:
                self._stage(outputs.collect(self.workspace.directory, patterns, self._as_given))
            except Exception as raised:
                error = raised
        try:
            ended = self._conclude_saving(self._ending(error))
            if ended.failure:
                self.files = self._kept()
            self._keep_record(ended, self.files if ended.failure else {})
        finally:
            if reusable or (error is None and self._preparation.is_reusable()):
                self._context.spares.put(self.workspace)
            else:
                self._preparation.remove()
        storing = round(self.elapsed - ran_until, 4)
        return replace(ended, seconds=self.elapsed, fetching=self._fetching, storing=storing)

    def _conclude_saving(self, ended: Ended) -> Ended:
        if (saver := self._saver) is None:
            return ended
        full = ended.failure and ended.failure.reason == "OutOfDisk"
        if self._overtaken:
            saver.clear()
        elif ended.outcome == "succeeded" or self._last is None or full:
            saver.abandon()
        else:
            process, command = self._last
            saver.after_exit(process, launcher=bool(command.launcher))
        if saver.used:
            self._context.saving.add(self.identity.member)
        return replace(ended, resumed=saver.resumed_from is not None, saved=saver.latest.at)

    def _stage(self, found: dict[str, Path]) -> None:
        self.files = self._kept() | found
        if (store := self._context.store) is None:
            return
        # Waiting is worth as long as running the member again would take.
        patience = max(self._context.work.store_patience, min(self.elapsed, _LONGEST_STORE_WAIT))

        def stage() -> None:
            store.stage(self._origin, self.files)

        try:
            self._persist(stage, patience)
        except StoreError as error:
            if len(self.files) == len(found):
                raise
            # `keep` never fails an attempt, and the store may take the outputs alone.
            self.files = found
            self._persist(stage, patience if isinstance(error, BadNameError) else 0)

    def _kept(self) -> dict[str, Path]:
        patterns = []
        for template in self._order.terms.keep:
            with contextlib.suppress(AttemptError):
                patterns.append(self._filling.pattern(template, "keep"))
        return outputs.collect_present(self.workspace.directory, patterns)

    def _ending(self, error: Exception | None) -> Ended:
        outcome: Outcome = "succeeded"
        failure = summary = summary_error = None
        redaction = self._context.redaction
        if error and self._stopped_as:
            outcome = self._stopped_as
        elif isinstance(error, LostError):
            outcome = "lost"
        elif error:
            outcome, failure = "failed", explain(error, self.workspace)
            failure = replace(failure, message=redaction.text(failure.message))
        try:
            if written := self.workspace.summary():
                summary = redaction.summary(written)
        except SummaryError as fault:
            summary_error = redaction.text(str(fault))
        cpu, peak = self._limits.cpu_seconds, self._limits.peak_memory
        if self._gang:
            cpu, peak = cpu and cpu + self._gang.cpu_seconds, peak and peak + self._gang.peak_memory
        return Ended(
            *(self.identity, outcome, self.elapsed, failure, summary, summary_error),
            cpu_seconds=cpu and round(cpu, 6),
            peak_memory=peak,
        )

    def _keep_record(self, ended: Ended, kept: dict[str, Path]) -> None:
        if (store := self._context.store) is None:
            return
        record, printed = self.record(ended), self.capture.log()
        waited = ended.failure and ended.failure.reason == "StoreError"
        try:
            self._persist(
                lambda: store.record(self._origin, record, printed, kept),
                0 if waited else self._context.work.store_patience,
            )
        except StoreError as error:
            log.info("Could not keep the log or the files of %s: %s", self.identity, error)


def _rfc3339(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
