"""Programs from conda-forge, installed once per user, on a machine that has no conda."""

import asyncio
import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from stretto.local.errors import LocalError

# Written last, so a prefix without it is the remains of an interrupted install.
_COMPLETE = ".stretto-complete"


def cache_directory() -> Path:
    if chosen := os.environ.get("STRETTO_CACHE"):
        return Path(chosen).expanduser().absolute()
    xdg = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (xdg if xdg.is_absolute() else Path.home() / ".cache") / "stretto"


def environment(name: str, specs: Sequence[str]) -> Path:
    """Return a prefix that holds the conda-forge packages `specs`, installing them if need be."""
    cache = cache_directory()
    # Other specs get another prefix, so an upgrade never changes programs that are running.
    key = hashlib.sha256("\n".join([platform.machine(), *sorted(specs)]).encode()).hexdigest()
    prefix = cache / "environments" / f"{name}-{key[:10]}"
    if (prefix / _COMPLETE).exists():
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        lock = prefix.with_name(f"{prefix.name}.lock").open("w")
    except OSError as error:
        raise LocalError(
            f"Cannot write to {cache}: {error.strerror}. "
            "Set STRETTO_CACHE to a directory that you can write to."
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another process that is installing {name}.", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / _COMPLETE).exists():
            _install_in_child(name, specs, cache, prefix, lock.fileno())
    return prefix


def _install_in_child(
    name: str, specs: Sequence[str], cache: Path, prefix: Path, lock: int
) -> None:
    # rattler's threads cannot be interrupted, but a process can. It shares the lock, so that
    # nobody else touches the prefix if the child outlives us.
    print(f"Installing {name} from conda-forge into {prefix}.", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, cache, prefix, *specs],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        pass_fds=[lock],
    )
    if not (prefix / _COMPLETE).exists():
        cause = child.stdout.strip() or f"The installer exited with status {child.returncode}."
        raise LocalError(f"Could not install {name} ({', '.join(specs)}). {cause}")


async def _install(cache: Path, prefix: Path, specs: Sequence[str]) -> None:
    import rattler
    from rattler.exceptions import GatewayError, InstallerError, SolverError

    try:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=cache / "repodata", show_progress=True),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=True)
    except SolverError as error:
        raise LocalError(f"conda-forge has no such build for this machine: {error}") from error
    except (GatewayError, InstallerError) as error:
        raise LocalError(
            "Check that conda-forge can be reached (HTTPS_PROXY is honoured) and that "
            f"{cache} has room, then try again. The cause: {error}"
        ) from error
    (prefix / _COMPLETE).touch()


if __name__ == "__main__":
    try:
        asyncio.run(_install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except LocalError as error:
        print(error, flush=True)
    except KeyboardInterrupt:
        pass
    # The marker carries the verdict. rattler's threads can crash an interpreter that shuts down.
    os._exit(0)
