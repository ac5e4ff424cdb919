"""One attempt, from a fresh working directory to staged outputs."""

import asyncio
import errno
import json
import logging
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Final, TypeVar

from stretto.agent import launch, outputs
from stretto.agent.capture import Capture
from stretto.agent.failure import AttemptError, exit_error
from stretto.agent.processes import Process, Processes
from stretto.agent.retry import persist
from stretto.agent.settings import Settings
from stretto.agent.workspace import SummaryError, Workspace
from stretto.dispatch.protocol import AttemptId, Ended, Failure, Outcome, Work
from stretto.store.interface import Origin, Store, StoreError

_OUT_OF_RESOURCES: Final = (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Context:
    """What the attempts on a worker share."""

    settings: Settings
    worker: str
    work: Work
    store: Store | None
    processes: Processes
    threads: Executor

    def off_loop(self, action: Callable[[], T]) -> asyncio.Future[T]:
        """All file work goes through here, so that a slow disk does not stop heartbeats."""
        return asyncio.get_running_loop().run_in_executor(self.threads, action)


class Attempt:
    def __init__(self, context: Context, identity: AttemptId) -> None:
        self.identity = identity
        self.workspace = Workspace(context.settings.work_dir, identity)
        self._context = context
        self._origin = Origin(identity.member, identity.attempt, context.worker, identity.benchmark)
        self._began = time.monotonic()
        self._capture = Capture()
        self._process: Process | None = None
        self._stopped_as: Outcome | None = None
        self._stopped = threading.Event()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def stop(self, outcome: Outcome, notice: float) -> None:
        """Send SIGTERM, and SIGKILL `notice` seconds later. A finished member's success stands."""
        self._stopped_as = self._stopped_as or outcome
        self._stopped.set()
        if self._process and notice:
            self._process.signal(signal.SIGTERM)
            asyncio.get_running_loop().call_later(notice, self._process.signal, signal.SIGKILL)
        elif self._process:
            self._process.signal(signal.SIGKILL)

    async def run(self) -> Ended:
        completed, failure = False, None
        try:
            await self._context.off_loop(self._prepare)
            completed = not self._stopped_as and await self._execute()
        except Exception as error:
            failure = _failure(error)
        return await self._context.off_loop(lambda: self._conclude(completed, failure))

    def _prepare(self) -> None:
        # Better to learn of an unusable store before the member has run for an hour.
        if store := self._context.store:
            persist(store.open, self._context.work.store_patience, self._stopped)
        self.workspace.create()

    async def _execute(self) -> bool:
        """False if it was stopped: a member may exit 0 on SIGTERM with half its work done."""
        context, directory = self._context, self.workspace.directory
        variables = launch.environment(
            context.settings.inherited, context.work, self.identity, self.workspace
        )
        command = launch.command_line(context.work, self.identity, variables, directory)
        try:
            self._process = context.processes.start(command, variables, directory, self._capture)
            status = await context.processes.wait(self._process)
        except ValueError as error:
            raise AttemptError("CannotStart", f"the command or env is not valid: {error}") from None
        except OSError as error:
            if self._process or error.errno in _OUT_OF_RESOURCES:
                raise
            raise launch.cannot_start(command[0], str(error.strerror).lower()) from None
        finally:
            self._capture.close()
        if status == 0:
            return not self._stopped_as
        stderr = self._capture.stderr_tail()
        if context.work.mpi and launch.rank_did_not_start(stderr):
            raise AttemptError("CannotStart", f"mpiexec cannot start the command: {stderr}")
        raise exit_error(status, stderr)

    def _conclude(self, completed: bool, failure: Failure | None) -> Ended:
        outcome: Outcome = "failed"
        if completed:
            try:
                self._keep_outputs()
                outcome = "succeeded"
            except Exception as error:
                failure = _failure(error)
        if outcome == "failed" and self._stopped_as:
            outcome, failure = self._stopped_as, None
        summary = summary_error = None
        try:
            summary = self.workspace.summary()
        except SummaryError as error:
            summary_error = str(error)
        self.workspace.remove()
        ended = Ended(self.identity, outcome, self.elapsed, failure, summary, summary_error)
        self._record(ended)
        return ended

    def _keep_outputs(self) -> None:
        if self.identity.benchmark:
            return
        work = self._context.work
        found = outputs.collect(self.workspace.directory, work.outputs)
        if store := self._context.store:
            persist(lambda: store.stage(self._origin, found), work.store_patience, self._stopped)

    def _record(self, ended: Ended) -> None:
        if self._context.store is None:
            return
        record = self._origin._asdict() | {
            "seed": launch.member_seed(self._context.work.seed, self.identity.member),
            "outcome": ended.outcome,
            "seconds": round(ended.seconds, 6),
        }
        if failure := ended.failure:
            record |= {
                "reason": failure.reason,
                "exitCode": failure.exit_code,
                "message": failure.message,
            }
        if ended.summary:
            record["summary"] = json.loads(ended.summary)
        if ended.summary_error:
            record["summaryError"] = ended.summary_error
        try:
            self._context.store.record(self._origin, record, self._capture.log())
        except StoreError as error:
            log.info("Could not keep the log of %s: %s", self.identity, error)


def _failure(error: Exception) -> Failure:
    if isinstance(error, AttemptError):
        return error.failure
    if isinstance(error, StoreError):
        return AttemptError("StoreError", f"the store cannot be written: {error}").failure
    if not isinstance(error, OSError):
        log.error("The agent hit a bug", exc_info=error)
    return AttemptError("WorkerError", f"the worker could not run the member: {error}").failure
