"""A workflow's runs of steps, each of which can be read like a stage, even after it is pruned."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Final

from stretto.api import units
from stretto.api.base import Condition, Metadata
from stretto.api.stage import EnsembleStage, EnsembleStageSpec
from stretto.api.status import EnsembleStageStatus
from stretto.api.workflow import EnsembleWorkflow
from stretto.client import ending, naming, runs
from stretto.client.members import Census
from stretto.client.remote import NothingRecordedError, RemoteStage, RemoteWorkflow
from stretto.core.journal import StepRecord
from stretto.core.roster import Roster
from stretto.errors import StrettoError
from stretto.store.files import Files

# A new workflow's ledger, and a new run's EnsembleStage, are given this long to appear.
_PATIENCE_SECONDS: Final = 5
_POLL_SECONDS: Final = 0.25

Notify = Callable[[str], None]


class GoneError(StrettoError):
    """The run is pruned, and there is no store."""


class History:
    """The store is opened when it is first needed, and then serves all runs."""

    def __init__(
        self,
        remote: RemoteWorkflow,
        found: tuple[EnsembleWorkflow, list[StepRecord]],
        notify: Notify,
        stack: contextlib.AsyncExitStack,
    ) -> None:
        self.remote, (self.workflow, self.records), self.notify = remote, found, notify
        self.root = runs.tree(self.workflow)
        self.specs = {node.path: node.spec for node in self.root.leaves()}
        self._stack, self._opening = stack, asyncio.Lock()
        self._stores: dict[str, Files] = {}
        # Those that are kept, and one under way. The thousands before need not be looked for.
        self._recent: dict[str, list[str]] = {path: [] for path in self.specs}
        for run in reversed(self.records):
            if len(self._recent[run.step]) <= self.workflow.spec.keep_cycles:
                self._recent[run.step].append(run.stage)

    def choose(self, step: str | None, cycle: runs.Cycle) -> list[StepRecord]:
        node = None if step is None else runs.leaf(self.root, step)
        if node and not self._recent[node.path] and (status := self.workflow.status):
            phases = {each.name: each.phase for each in status.steps}
            if phases.get(node.path) == "Skipped":
                raise runs.NotYetError(f"{node.path} was skipped, so it has no members.")
        return runs.choose(self.records, node, cycle)

    def open(self, run: StepRecord) -> "RemoteRun":
        recent, remote = self._recent[run.step], self.remote
        newest = recent[0] == run.stage
        return RemoteRun(
            remote.client, remote.namespace, run.stage, self, run, run.stage in recent, newest
        )

    async def store(self, spec: EnsembleStageSpec) -> Files:
        """As the step's workers see it, who may be other users than another step's."""
        from stretto.client.access import open_files

        key = spec.template.model_dump_json(include={"pod_template"})
        async with self._opening:
            if key not in self._stores:
                remote = self.remote
                opened = open_files(remote.client, remote.namespace, spec, notify=self.notify)
                self._stores[key] = await self._stack.enter_async_context(opened)
        return self._stores[key]


@dataclass(frozen=True)
class RemoteRun(RemoteStage):
    history: History
    run: StepRecord
    recent: bool
    newest: bool

    @property
    def reference(self) -> str:
        cycle = f" --cycle {runs.dotted(self.run.cycles)}" * bool(self.run.cycles)
        return f"workflow/{self.history.remote.name} --step {self.run.step}{cycle}"

    @property
    def title(self) -> str:
        return runs.label(self.run)

    @contextlib.asynccontextmanager
    async def files(self, spec: EnsembleStageSpec, notify: Notify) -> AsyncIterator[Files]:
        yield await self.history.store(spec)

    async def get(self) -> EnsembleStage:
        return await self._shown() or self._as_it_ended()

    async def roster(self) -> tuple[EnsembleStage, Census]:
        from stretto.client.remains import Remains

        give_up = time.monotonic() + _PATIENCE_SECONDS
        while stage := await self._shown():
            try:
                return stage, Roster(stage, await self.ledger_of(stage))
            except NothingRecordedError:
                if time.monotonic() > give_up:
                    raise
            await asyncio.sleep(_POLL_SECONDS)
        stage, run = self._as_it_ended(), self.run
        if stage.spec.store is None:
            raise GoneError(
                f"The members of {self.title} are forgotten: the workflow has no store, and keeps "
                f"only the last {self.history.workflow.spec.keep_cycles} of each step's runs. "
                "Raise its spec.keepCycles, or give the next one a spec.store."
            )
        files = await self.history.store(stage.spec)
        remains = await asyncio.to_thread(Remains, files, run.store_path)
        if (found := sum(bool(row.winner) for row in remains.rows())) != run.succeeded:
            self.history.notify(
                f"Warning: {self.title} is pruned. {run.succeeded:,} of its members succeeded, "
                f"but the store has records of {found:,}. To keep more, raise spec.keepCycles."
            )
        return stage, remains

    async def _shown(self) -> EnsembleStage | None:
        give_up = time.monotonic() + _PATIENCE_SECONDS * (self.newest or self.run.end is None)
        while self.recent:
            if (stage := await self.find()) and stage.status:
                return stage
            if time.monotonic() >= give_up:
                break
            await asyncio.sleep(_POLL_SECONDS)
        return None

    def _as_it_ended(self) -> EnsembleStage:
        run = self.run
        if run.end is None:
            raise StrettoError(
                f"{self.title} has begun, but has no EnsembleStage. If that lasts, see: "
                f"kubectl describe workflow {self.history.remote.name} -n {self.namespace}"
            )
        complete = Condition(
            type="Complete",
            status="True",
            reason="Pruned",
            message=f"{self.title} is pruned.",
            last_transition_time=units.rfc3339(run.end),
        )
        return EnsembleStage(
            metadata=Metadata(name=self.name, namespace=self.namespace),
            spec=self.history.specs[run.step],
            status=EnsembleStageStatus(store_path=run.store_path, conditions=[complete]),
        )


@contextlib.asynccontextmanager
async def read(remote: RemoteWorkflow, notify: Notify) -> AsyncIterator[History]:
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while True:
        workflow = await remote.get()
        try:
            records = (await remote.trace(workflow.metadata.uid)).steps
            break
        except NothingRecordedError as error:
            if ended := ending.message(workflow):
                raise StrettoError(f'"{remote.name}" ran no steps. {ended}') from error
            if time.monotonic() > give_up:
                raise
        await asyncio.sleep(_POLL_SECONDS)
    async with contextlib.AsyncExitStack() as stack:
        yield History(remote, (workflow, records), notify, stack)


@contextlib.asynccontextmanager
async def one_run(
    remote: RemoteStage | RemoteWorkflow,
    step: str | None,
    cycle: runs.Cycle,
    notify: Notify,
    *,
    wait: bool = False,
) -> AsyncIterator[RemoteStage]:
    """The stage that is named, or the latest of the workflow's runs that are."""
    if isinstance(remote, RemoteStage):
        await naming.refuse_steps(remote, step, cycle)
        yield remote
        return
    told = False
    while True:
        began = time.monotonic()
        async with read(remote, notify) as history:
            name = step or runs.obvious(history.root, history.workflow.status).path
            try:
                *others, run = history.choose(name, cycle)
            except runs.NotYetError as error:
                if not wait or ending.message(history.workflow):
                    raise
                if not told:
                    notify(f"{error} Waiting for it.")
                told = True
            else:
                if others or step is None:
                    notify(f"This is {runs.label(run)}. Choose another with --step and --cycle.")
                yield history.open(run)
                return
        await asyncio.sleep(max(4 * _POLL_SECONDS, 3 * (time.monotonic() - began)))
