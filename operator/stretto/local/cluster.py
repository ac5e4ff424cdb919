"""Starting and stopping a local cluster."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

import psutil

from stretto.local import programs
from stretto.local.errors import LocalError
from stretto.local.layout import Cluster
from stretto.local.prometheus import install as install_prometheus
from stretto.local.s3 import install as install_s3

__all__ = ["Cluster", "LocalError", "down", "up"]

READY = "ready"
_PACKAGES = ["etcd >=3.4,<4", "kubernetes-server 1.34.*", "kubernetes-client 1.34.*"]
_SUPERVISOR = "stretto.local.supervisor"


@dataclass(frozen=True)
class Settings:
    """What `up` tells the supervisor."""

    programs: str
    path: str
    operator: bool
    lock: int
    starter: int
    tied_to: int | None
    s3_program: str | None
    prometheus_program: str | None


def install() -> Path:
    """The prefix that holds etcd and Kubernetes."""
    return programs.environment("kubernetes", _PACKAGES)


def up(
    directory: Path,
    *,
    operator: bool = True,
    s3: bool = False,
    prometheus: bool = False,
    extra_path: Sequence[Path] = (),
    tied_to: int | None = None,
) -> Cluster:
    """Start a cluster in `directory`, and return once it is usable.

    It runs until `down`, or until the process `tied_to` ends. Pods look for commands in
    `extra_path`, then beside this Python, then on our PATH. With `s3` it has an S3 server too,
    and with `prometheus` a Prometheus that scrapes the operator and gives it its signals.
    """
    if sys.platform != "linux":
        raise LocalError("The local cluster needs Linux. Run it in a Linux VM, or under WSL 2.")
    if tied_to is not None and not psutil.pid_exists(tied_to):
        raise LocalError(f"The cluster cannot be tied to process {tied_to}: there is none.")
    cluster = Cluster(directory.resolve())
    search = [*extra_path, Path(sys.executable).parent, *map(Path, os.get_exec_path())]
    path = os.pathsep.join(dict.fromkeys(str(entry.absolute()) for entry in search))
    if prometheus:
        _spare_foreign_prometheus(cluster)
    with _claim(cluster) as lock, cluster.log("supervisor").open("ab") as log:
        prefix = install()
        settings = Settings(
            *(str(prefix / "bin"), path, operator, lock.fileno(), os.getpid(), tied_to),
            s3_program=str(install_s3()) if s3 else None,
            prometheus_program=str(install_prometheus()) if prometheus else None,
        )
        arguments = [str(cluster.directory), json.dumps(asdict(settings))]
        supervisor = subprocess.Popen(
            [sys.executable, "-P", "-m", _SUPERVISOR, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    try:
        verdict, _ = supervisor.communicate()
        if verdict != READY:
            cause = verdict or f"Its supervisor died. The log is {cluster.log('supervisor')}."
            raise LocalError(f"The local cluster did not start. {cause}")
    except BaseException:
        down(cluster.directory)
        raise
    return cluster


def down(directory: Path) -> None:
    """End every process of the cluster in `directory`, if it has any. Its data stays."""
    cluster = Cluster(directory.resolve())
    try:
        lock = cluster.lock.open("rb")
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise LocalError(f"Cannot open {cluster.lock}: {error.strerror}.") from error
    with lock:
        began = time.monotonic()
        while not _try_lock(lock):
            waited = time.monotonic() - began
            if waited > 60:
                raise LocalError(
                    f"The cluster in {cluster.directory} has not stopped after 60 s. "
                    f"Its processes are those that have {cluster.lock} open."
                )
            with contextlib.suppress(psutil.Error, ValueError):
                supervisor = psutil.Process(int(os.pread(lock.fileno(), 32, 0)))
                # The pid may be somebody else's by now.
                if _SUPERVISOR in supervisor.cmdline() and _has_open(supervisor, cluster.lock):
                    # If it must be killed, its shims notice and kill their trees.
                    supervisor.terminate() if waited < 20 else supervisor.kill()
            time.sleep(0.05)
        cluster.operator_record.unlink(missing_ok=True)


def _claim(cluster: Cluster) -> IO[bytes]:
    try:
        for path in (cluster.kubeconfig, cluster.kubectl):
            if os.path.lexists(path) and not cluster.state.exists():
                raise LocalError(
                    f"{path} is not a local cluster's, and would be overwritten. "
                    "Choose another directory."
                )
        cluster.log("supervisor").parent.mkdir(parents=True, exist_ok=True)
        cluster.state.mkdir(mode=0o700, exist_ok=True)
        # The keys must not be committed, even if the directory is in a checkout.
        (cluster.state / ".gitignore").write_text("*\n")
        lock = cluster.lock.open("ab")
    except OSError as error:
        raise LocalError(
            f"Cannot keep a cluster in {cluster.directory}: {error.strerror}. "
            "Choose a directory that you can write to."
        ) from error
    if not _try_lock(lock):
        lock.close()
        raise LocalError(
            f"A cluster is already running in {cluster.directory}. Use it, choose another "
            f"directory, or stop it: stretto cluster down --dir {cluster.directory}"
        )
    lock.truncate(0)
    return lock


def _spare_foreign_prometheus(cluster: Cluster) -> None:
    if os.path.lexists(cluster.prometheus) and not (cluster.prometheus / "url").exists():
        raise LocalError(
            f"{cluster.prometheus} is not a local cluster's, and would be overwritten. "
            "Move it, or choose another directory."
        )


def _try_lock(lock: IO[bytes]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _has_open(process: psutil.Process, path: Path) -> bool:
    return any(file.path == str(path) for file in process.open_files())
