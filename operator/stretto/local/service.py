"""The long-lived programs of a cluster: started once, and again whenever they die."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping, Sequence

from stretto.local.errors import LocalError
from stretto.local.layout import Cluster
from stretto.local.process import Launcher, Process, StartError

logger = logging.getLogger(__name__)


class Services:
    def __init__(self, cluster: Cluster, launcher: Launcher, tasks: asyncio.TaskGroup) -> None:
        self._cluster = cluster
        self._launcher = launcher
        self._tasks = tasks
        self._running: dict[str, Process] = {}
        self._stopped: set[str] = set()
        # While the cluster starts, a death is a fault to report and not one to ride out.
        self.restart = False

    def start(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str],
        on_start: Callable[[int], None] = lambda pid: None,
    ) -> None:
        self._tasks.create_task(self._keep(name, command, env, on_start))

    async def stop(self, name: str, grace: float) -> None:
        self._stopped.add(name)
        if process := self._running.get(name):
            await process.stop(grace)

    def evidence(self, name: str) -> str:
        log = self._cluster.log(name)
        lines = log.read_bytes()[-2000:].decode(errors="replace").splitlines()[-8:]
        return f"Its log is {log}" + (", which ends:\n" + "\n".join(lines) if lines else ".")

    async def _keep(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str],
        on_start: Callable[[int], None],
    ) -> None:
        delay = 0.0
        while name not in self._stopped:
            began = time.monotonic()
            try:
                with self._cluster.log(name).open("ab") as log:
                    process = self._running[name] = await self._launcher.start(
                        command,
                        env=env,
                        cwd=self._cluster.state,
                        stdout=log.fileno(),
                        stderr=log.fileno(),
                    )
                on_start(process.pid)
                fate = f"exited with status {await process.wait()}"
            except (StartError, OSError) as error:
                fate = f"could not be started: {error}"
            if name in self._stopped:
                return
            if not self.restart:
                raise LocalError(f"{name} {fate}. {self.evidence(name)}")
            delay = 0.25 if time.monotonic() - began > 10 else min(max(2 * delay, 0.25), 4)
            logger.warning("%s %s; starting it again in %g s", name, fate, delay)
            await asyncio.sleep(delay)
