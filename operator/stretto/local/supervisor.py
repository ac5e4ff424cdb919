"""The detached process that is a local cluster: everything else is its descendant.

`up` starts it with the cluster's directory and its settings as arguments, and reads its verdict
from stdout: the word `ready`, or what went wrong.
"""

import asyncio
import contextlib
import json
import logging
import os
import resource
import shlex
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import psutil

from stretto.local import shim
from stretto.local.client import Client
from stretto.local.cluster import READY, Settings
from stretto.local.container import Host
from stretto.local.control_plane import ControlPlane, free_ports
from stretto.local.errors import LocalError
from stretto.local.layout import Cluster
from stretto.local.mirror import wait_for
from stretto.local.process import Launcher
from stretto.local.prometheus import Prometheus
from stretto.local.s3 import S3Server
from stretto.local.service import Services
from stretto.local.startup import Startup

logger = logging.getLogger("stretto.local.supervisor")


class _Stop(Exception):
    """Unwinds the supervisor's tasks."""


class Supervisor:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster = cluster
        self._settings = settings
        self._launcher = Launcher(settings.lock)
        self._stop = asyncio.Event()
        self._ready = False

    async def run(self, pods_view: Cluster) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)
        program = self._settings.s3_program
        s3 = S3Server(Path(program), self._cluster.s3) if program else None
        ports = free_ports(s3.ports if s3 else ())
        prometheus = None
        if program := self._settings.prometheus_program:
            taken = [*ports, *(s3.ports if s3 else ())]
            prometheus = Prometheus(Path(program), self._cluster.prometheus, taken)
        plane = ControlPlane(self._cluster, Path(self._settings.programs), ports)
        plane.write_files()
        connector = aiohttp.TCPConnector(ssl=plane.certificates.client_context(), limit=32)
        async with (
            aiohttp.ClientSession(plane.server, connector=connector) as session,
            asyncio.TaskGroup() as tasks,
        ):
            tasks.create_task(self._watch_lifelines())
            services = Services(self._cluster, self._launcher, tasks)
            path = self._settings.path
            host = Host(Client(session), pods_view, self._launcher, path, plane.ports.api)
            startup = Startup(plane, host, services, tasks)
            # Early, since it waits some 5 s before its first scrape.
            await asyncio.gather(
                startup.api_server(), *([startup.prometheus(prometheus)] if prometheus else [])
            )
            kubelet = await startup.nodes()
            await asyncio.gather(
                startup.controllers(),
                *([startup.operator(prometheus)] if self._settings.operator else []),
                *([startup.s3_server(s3)] if s3 else []),
            )
            self._ready = services.restart = True
            logger.info("The cluster is ready at %s", plane.server)
            _tell(READY)

            await self._stop.wait()
            logger.info("Stopping")
            await services.stop("operator", grace=5)
            await kubelet.shut_down()
            for name in ("kube-scheduler", "kube-controller-manager", "kube-apiserver"):
                await services.stop(name, grace=0)
            await services.stop("etcd", grace=2)
            await services.stop("prometheus", grace=2)
            if s3:
                await services.stop("s3", grace=1)
                s3.remove_sockets()
            raise _Stop

    async def _watch_lifelines(self) -> None:
        starter, owner = self._settings.starter, self._settings.tied_to
        processes = {pid: psutil.Process(pid) for pid in (starter, owner) if pid}
        while not self._stop.is_set():
            # Whoever starts the cluster counts only until it has been told the verdict.
            needed = [pid for pid in (owner, None if self._ready else starter) if pid]
            directory_deleted = os.fstat(self._settings.lock).st_nlink == 0
            if directory_deleted or not all(_lives(processes[pid]) for pid in needed):
                self._stop.set()
            await wait_for(self._stop, 0.25)
        if not self._ready:
            raise LocalError("It was stopped before it was ready.")


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextlib.contextmanager
def _plainly_named(cluster: Cluster) -> Iterator[Cluster]:
    """The cluster under a path that can be put into a shell script without quotes."""
    if shlex.quote(str(cluster.directory)) == str(cluster.directory):
        yield cluster
        return
    with tempfile.TemporaryDirectory(prefix="stretto-") as parent:
        Path(parent, "cluster").symlink_to(cluster.directory)
        yield Cluster(Path(parent, "cluster"))


def _tell(verdict: str) -> None:
    with contextlib.suppress(OSError):
        os.write(sys.stdout.fileno(), verdict.encode())
    # Closes the pipe that `up` is reading, and sends anything later to the log.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def main(cluster: Cluster, settings: Settings) -> None:
    if os.fork():  # so that whoever called `up` has no child to reap
        os._exit(0)
    os.pwrite(settings.lock, str(os.getpid()).encode(), 0)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    shim.adopt_orphans()
    # Each container takes a few descriptors, and the usual limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
    with _plainly_named(cluster) as pods_view:
        try:
            # Not `asyncio.run`, which would go on to wait for every pod's tasks.
            asyncio.new_event_loop().run_until_complete(
                Supervisor(cluster, settings).run(pods_view)
            )
        except* _Stop:
            pass
        except* LocalError as errors:
            _tell(str(errors.exceptions[0]))
        except* Exception as errors:
            logger.exception("The supervisor failed")
            _tell(f"{errors.exceptions[0]!r}. The log is {cluster.log('supervisor')}.")
        finally:
            shim.kill_descendants()
            cluster.operator_record.unlink(missing_ok=True)
    os._exit(0)


if __name__ == "__main__":
    main(Cluster(Path(sys.argv[1])), Settings(**json.loads(sys.argv[2])))
