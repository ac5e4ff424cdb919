"""Each worker's part of a member that spans several."""

import math
from dataclasses import replace
from typing import Final

from stretto.agent import launch
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import Terms, Work

DIRECTORY_VARIABLE: Final = "STRETTO_DIRECTORY"
_WITHIN_A_POD: Final = {"self", "sm", "shm", "mm", "posix", "sysv", "cma", "knem", "xpmem"}


def ranks(work: Work, workers: int) -> list[int]:
    """For each worker, the lead first. Those that would get none are left out."""
    each, extra = divmod(launch.ranks(work), workers)
    return [count for index in range(workers) if (count := each + (index < extra))]


def terms(whole: Terms, own_ranks: int, all_ranks: int) -> Terms:
    """The disk is not shared out, since each worker has a copy of the directory."""
    return replace(whole, memory=whole.memory and math.ceil(whole.memory * own_ranks / all_ranks))


def work(whole: Work, workers: int) -> Work:
    """The member has each worker to itself."""
    resources = {name: math.ceil(count / workers) for name, count in whole.member_resources.items()}
    return replace(whole, slots=1, member_resources=resources)


def environment(usual: dict[str, str], workspace: Workspace) -> dict[str, str]:
    # Open MPI's daemon crashes without a home.
    variables = {"HOME": str(workspace.root)} | usual
    # An image that was made for one pod may allow UCX no way to another.
    if set(variables.get("UCX_TLS", "").split(",")) <= _WITHIN_A_POD:
        variables["UCX_TLS"] += ",tcp"
    return variables | {DIRECTORY_VARIABLE: str(workspace.directory)}
