"""Tells the image's mpiexec where the ranks go, and to get there by the agent in place of ssh."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Final, NamedTuple

from stretto.agent import launch, procfs
from stretto.agent.capture import Capture
from stretto.agent.context import Context
from stretto.agent.failure import AttemptError
from stretto.agent.gang.shares import DIRECTORY_VARIABLE
from stretto.agent.processes import Process

SHELL: Final = "/bin/sh"
# mpiexec starts every rank in the lead's directory. Outside pods, a mate's has another path.
INTO_OWN_DIRECTORY: Final = (SHELL, "-c", f'cd "${DIRECTORY_VARIABLE}" && exec "$@"', "rank")
_VERSION_SECONDS: Final = 30.0
_SHELL_TEXT: Final = frozenset('$`"\\\n')


class Host(NamedTuple):
    name: str
    ranks: int


class Launch(NamedTuple):
    arguments: tuple[str, ...]
    variables: dict[str, str]


Launcher = Callable[[Sequence[Host], Path], Launch]
"""From the hosts, the lead first, and the program that stands in for ssh."""


def host_names(addresses: Sequence[str]) -> list[str]:
    """Addresses need no DNS. But mpiexec takes workers that share one for a single host."""
    if len(set(addresses)) == len(addresses):
        return list(addresses)
    return [addresses[0], *(f"stretto-mate-{index}" for index in range(1, len(addresses)))]


async def identify(context: Context, variables: Mapping[str, str], directory: Path) -> Launcher:
    if not os.access(SHELL, os.X_OK):
        message = f"mpi.spanWorkers needs an image with {SHELL}, by which MPI starts its daemons."
        raise AttemptError("CannotStart", message)
    capture = Capture(context.redaction)
    try:
        process = context.processes.start(["mpiexec", "--version"], variables, directory, capture)
        timer = asyncio.get_running_loop().call_later(_VERSION_SECONDS, process.stop, 0)
        await context.processes.wait(process)
        timer.cancel()
    except (FileNotFoundError, PermissionError) as error:
        raise launch.cannot_start("mpiexec", str(error.strerror).lower()) from None
    finally:
        capture.close()
    said = " ".join(capture.log().decode(errors="replace").split())
    if "HYDRA" in said:
        return _hydra
    if "Open MPI" in said or "OpenRTE" in said:
        return _open_mpi
    raise AttemptError(
        "CannotStart",
        "this mpiexec cannot start ranks on other workers. Put MPICH's Hydra or Open MPI first on "
        "the PATH, or give the member no more cores than a worker has. "
        f"`mpiexec --version` says: {said[:200]}",
    )


def _hydra(hosts: Sequence[Host], remote_shell: Path) -> Launch:
    return Launch(
        # Its proxies would otherwise dial the pod's host name, which no DNS knows.
        ("-localhost", hosts[0].name, "-hosts", _listed(hosts)),
        {
            "HYDRA_LAUNCHER": "rsh",
            "HYDRA_LAUNCHER_EXEC": str(remote_shell),
            # Each worker gives its ranks their variables, with its own paths and devices.
            "HYDRA_ENV": "none",
        },
    )


def _open_mpi(hosts: Sequence[Host], remote_shell: Path) -> Launch:
    named = [hosts[0]._replace(name="localhost"), *hosts[1:]]
    # Where it may oversubscribe, it puts more ranks on the first host than that has slots.
    variables = {
        "OMPI_MCA_rmaps_base_oversubscribe": "0",
        "OMPI_MCA_rmaps_base_mapping_policy": "slot",
        "PRTE_MCA_rmaps_default_mapping_policy": "slot",
    }
    # Versions 4 and 5. Only the lead can reach the mates, so daemons may not start each other.
    for prefix in ("OMPI_MCA_plm_rsh", "PRTE_MCA_plm_ssh"):
        variables |= {f"{prefix}_agent": str(remote_shell), f"{prefix}_no_tree_spawn": "1"}
    # A daemon that left its shell would be killed as a stray.
    return Launch(("--host", _listed(named), "--leave-session-attached"), variables)


def warn_open_mpi_ranks(roots: Iterable[int]) -> bool:
    """Whether there are any. Told by its mpiexec, they would be killed within a second."""
    ranks = {
        pid
        for pid in procfs.with_descendants(roots)
        if b"\0OMPI_COMM_WORLD_RANK=" in b"\0" + procfs.read(pid, "environ")
    }
    for pid in ranks:
        # Each rank leads a group, which holds what it has started.
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGTERM)
    return bool(ranks)


def warn(mpiexec: Process) -> bool:
    """Give its ranks notice. Returns whether those on other workers still need it."""
    if warn_open_mpi_ranks([mpiexec.popen.pid]):
        return True
    mpiexec.signal(signal.SIGTERM)
    return False


def refuse_shell_text(arguments: Sequence[str], variables: Mapping[str, str]) -> None:
    """Open MPI puts its settings, in double quotes, on a line that a mate's shell then runs."""
    given = (
        value
        for flag, _, value in zip(arguments, arguments[1:], arguments[2:], strict=False)
        if flag.endswith("mca")
    )
    names = (name for flag, name in pairwise(arguments) if flag.endswith("mca"))
    inherited = (text for each in variables.items() if "_MCA_" in each[0] for text in each)
    for text in (*given, *names, *inherited):
        if not _SHELL_TEXT.isdisjoint(text):
            raise AttemptError(
                "BadInput",
                f"the MCA setting {text[:80]!r} would be run by a shell on the other workers. "
                "Leave out $, `, quotes, backslashes and line breaks.",
            )


def _listed(hosts: Sequence[Host]) -> str:
    return ",".join(f"{host.name}:{host.ranks}" for host in hosts)
