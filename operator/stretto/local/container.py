"""One container of a pod: its process, its restarts and its status."""

import asyncio
import contextlib
import os
import site
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from stretto.api.units import rfc3339
from stretto.local import shim, streams, variables
from stretto.local.client import Client, Object
from stretto.local.layout import Cluster
from stretto.local.logs import Log
from stretto.local.mirror import wait_for
from stretto.local.mounts import Mounts
from stretto.local.process import Launcher, Process, StartError
from stretto.local.references import Unresolved


@dataclass(frozen=True)
class Host:
    """What all nodes have in common."""

    client: Client
    cluster: Cluster
    launcher: Launcher
    path: str
    api_port: int


@dataclass(frozen=True)
class Invocation:
    command: list[str]
    env: dict[str, str]
    cwd: Path
    mounts: Mounts


class Container:
    def __init__(
        self, host: Host, spec: Object, directory: Path, on_change: Callable[[], None]
    ) -> None:
        self.name: str = spec["name"]
        self.is_sidecar = spec.get("restartPolicy") == "Always"
        self.state: Object = {"waiting": {"reason": "ContainerCreating"}}
        self.log: Log | None = None
        self.previous_log: Log | None = None
        self.invocation: Invocation | None = None
        self.process: Process | None = None
        self.started = asyncio.Event()
        self._host = host
        self._spec = spec
        self._directory = directory
        self._on_change = on_change
        self._last_state: Object = {}
        self._runs = 0
        self._id = ""
        self._stopping = asyncio.Event()
        self._killed = False

    @property
    def succeeded(self) -> bool:
        return bool(self.state.get("terminated", {}).get("exitCode") == 0)

    def status(self) -> Object:
        running = "running" in self.state
        return {
            "name": self.name,
            "image": self._spec["image"],
            "imageID": "",
            "containerID": self._id,
            "state": self.state,
            "lastState": self._last_state,
            "ready": running,
            "started": running,
            "restartCount": max(self._runs - 1, 0),
        }

    def terminate(self) -> None:
        if self.process and not self._stopping.is_set():
            self.process.terminate()
        self._stopping.set()

    def kill(self) -> None:
        self._stopping.set()
        self._killed = True
        if self.process:
            self.process.kill()

    async def run(self, pod: Object, volumes: Mapping[str, Path], restart_policy: str) -> None:
        """Return once the container has ended for good, or was stopped before it began."""
        backoff = 0.0
        while invocation := await self._configure(pod, volumes):
            began = time.monotonic()
            await self._run_once(invocation)
            done = restart_policy == "Never" or (restart_policy == "OnFailure" and self.succeeded)
            if done or self._stopping.is_set():
                return
            backoff = 0 if time.monotonic() - began > 600 else backoff
            earlier, self._last_state = self._last_state, self.state
            self._wait("CrashLoopBackOff", f"back-off {backoff:g}s restarting failed container")
            await wait_for(self._stopping, backoff)
            backoff = min(max(2 * backoff, 10), 300)
            if self._stopping.is_set():
                self.state, self._last_state = self._last_state, earlier

    async def _configure(self, pod: Object, volumes: Mapping[str, Path]) -> Invocation | None:
        while not self._stopping.is_set():
            try:
                invocation = await self._invocation(pod, volumes)
                return None if self._stopping.is_set() else invocation
            except (Unresolved, OSError) as error:
                if self._wait("CreateContainerConfigError", str(error)):
                    await self._host.client.warn(pod, "Failed", f"Error: {error}")
                await wait_for(self._stopping, 1)
        return None

    async def _invocation(self, pod: Object, volumes: Mapping[str, Path]) -> Invocation:
        spec, home = self._spec, self._directory / "home"
        services = {
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(self._host.api_port),
        }
        declared = await variables.resolve(self._host.client, pod, spec, services)
        real = {spec["terminationMessagePath"]: self._directory / "termination-log"}
        for mount in spec.get("volumeMounts", []):
            part = mount.get("subPath") or variables.expand(mount.get("subPathExpr", ""), declared)
            if Path(part).is_absolute() or ".." in Path(part).parts:
                raise Unresolved(f"subPath {part!r} leads out of the volume {mount['name']}")
            path = real[mount["mountPath"]] = volumes[mount["name"]] / part
            if part and not path.exists():
                path.mkdir(parents=True)
        mounts = Mounts(real)
        scratch = real.get("/tmp", self._directory / "tmp")
        for directory in (home, scratch):
            directory.mkdir(parents=True, exist_ok=True)
        (self._directory / "termination-log").write_bytes(b"")

        cwd = Path(mounts.rewrite(spec.get("workingDir") or str(home)))
        if any(cwd.is_relative_to(path) for path in real.values()):
            cwd.mkdir(parents=True, exist_ok=True)
        elif not cwd.is_dir():  # a directory of the image, which is not here
            cwd = home
        defaults = {
            "PATH": self._host.path,
            "HOME": str(home),
            "TMPDIR": str(scratch),
            "HOSTNAME": pod["spec"].get("hostname") or pod["metadata"]["name"][:63],
        }
        if site.USER_BASE and site.USER_SITE and Path(__file__).is_relative_to(site.USER_SITE):
            # After `pip install --user`, the agent would not find itself under another HOME.
            defaults["PYTHONUSERBASE"] = site.USER_BASE
        words = spec.get("command", []) + spec.get("args", [])
        if not words:
            raise Unresolved("the local cluster ignores the image, so a container needs a command")
        return Invocation(
            [mounts.rewrite(variables.expand(word, declared)) for word in words],
            defaults | {name: mounts.rewrite(value) for name, value in declared.items()},
            cwd,
            mounts,
        )

    async def _run_once(self, invocation: Invocation) -> None:
        log = Log(self._directory / f"{self._runs}.log")
        self.previous_log, self.log, self.invocation = self.log, log, invocation
        self._runs += 1
        self._id = f"process://{uuid.uuid4().hex}"
        began = rfc3339(time.time())
        # A pipe and not the file, which `> /dev/stderr` would truncate.
        output, write_end = os.pipe()
        recording = asyncio.create_task(log.record(await streams.reader(output)))
        try:
            process = self.process = await self._start(invocation, write_end)
        except StartError as error:
            await recording
            code, reason, message = shim.START_ERROR, "StartError", str(error)
        else:
            if self._killed:
                process.kill()
            elif self._stopping.is_set():
                process.terminate()
            self._set({"running": {"startedAt": began}})
            self.started.set()
            code = await process.wait()
            self.process = None
            await recording
            reason, message = "Error" if code else "Completed", await self._last_words(code, log)
        ended = {"exitCode": code, "reason": reason, "message": message, "containerID": self._id}
        self._set({"terminated": ended | {"startedAt": began, "finishedAt": rfc3339(time.time())}})

    async def _start(self, invocation: Invocation, output: int) -> Process:
        try:
            return await self._host.launcher.start(
                invocation.command,
                env=invocation.env,
                cwd=invocation.cwd,
                stdout=output,
                stderr=output,
            )
        except StartError as error:
            raise StartError(
                f'exec: "{invocation.command[0]}": {error}. The local cluster ignores the image, '
                "and looks for commands on the PATH that it was started with."
            ) from error
        finally:
            os.close(output)

    async def _last_words(self, code: int, log: Log) -> str:
        message = b""
        with contextlib.suppress(OSError):
            message = (self._directory / "termination-log").read_bytes()[-4096:]
        fall_back = self._spec["terminationMessagePolicy"] == "FallbackToLogsOnError"
        if code and fall_back and not message:
            message = b"".join([chunk async for chunk in log.read(tail=80)])[-2048:]
        return message.decode(errors="replace")

    def _wait(self, reason: str, message: str) -> bool:
        return self._set({"waiting": {"reason": reason, "message": message}})

    def _set(self, state: Object) -> bool:
        changed, self.state = state != self.state, state
        self._on_change()
        return changed
