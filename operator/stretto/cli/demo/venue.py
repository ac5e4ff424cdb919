"""The local cluster that a demo runs on, with its two pools."""

import asyncio
import contextlib
import os
import shlex
import subprocess
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from stretto.api import units
from stretto.cli.demo import sizing, specs
from stretto.cli.demo.folder import Folder
from stretto.cli.demo.narration import heading, say
from stretto.errors import StrettoError
from stretto.local import cluster, reservoir
from stretto.local.cluster import Cluster

NAMESPACE = "default"
_PATIENCE_SECONDS = 120

T = TypeVar("T")


class Venue(NamedTuple):
    cluster: Cluster
    pools: sizing.Pools
    programs: Sequence[Path]


class Headway(NamedTuple):
    mark: object
    """Changes whenever a member has succeeded."""
    trouble: list[str]


@contextlib.contextmanager
def opened(folder: Folder, members: int) -> Iterator[Venue]:
    cores = sizing.usable_cores()
    pools = sizing.pools(cores, members)
    heading("Starting a local Kubernetes cluster, the operator and Prometheus")
    programs = reservoir.install()
    local = cluster.up(
        folder.path / "cluster", prometheus=True, extra_path=programs, tied_to=os.getpid()
    )
    try:
        say(f"While it runs: export KUBECONFIG={shlex.quote(str(local.kubeconfig))}")
        query = f"{local.prometheus_url()}/api/v1/query?query=stretto_stage_members"
        say(f"Prometheus scrapes the operator: curl {shlex.quote(query)}")
        # The cluster remembers the last run, and the pools what it measured.
        _kubectl(local, "delete", "stretto", "-l", specs.SELECTOR, "--cascade=foreground")
        heading(f"Making two pools from this machine's {units.counted(cores, 'core')}")
        say(f"onprem is free and has {units.counted(pools.onprem, 'worker')}.")
        say(f"cloud has a made-up price and up to {units.counted(pools.cloud, 'worker')}.")
        if cores <= sum(pools):
            say("No core is left over, so members compete for CPU with the control plane.")
        apply(local, folder.write("pools.yaml", specs.pools(pools).encode()))
        yield Venue(local, pools, programs)
    finally:
        cluster.down(local.directory)


def apply(local: Cluster, file: Path) -> None:
    say(f"$ kubectl apply -f {shlex.quote(str(file))}")
    # By standard input, since kubectl would split a file's name at its commas.
    say(_kubectl(local, "apply", "-f", "-", text=file.read_text()))


async def unless_stuck(
    local: Cluster, following: Coroutine[Any, Any, T], headway: Callable[[], Awaitable[Headway]]
) -> T:
    """Unlike `watch`, a demo must not wait for ever on a cluster that has died or stalled."""
    ending, before = asyncio.create_task(following), (await headway()).mark
    while not (await asyncio.wait([ending], timeout=_PATIENCE_SECONDS))[0]:
        mark, trouble = await headway()
        if mark == before:
            stuck = f"No member has finished for {units.span(_PATIENCE_SECONDS)}."
            raise StrettoError(" ".join([stuck, *trouble, f"See {local.log('operator')}."]))
        before = mark
    return ending.result()


def _kubectl(local: Cluster, *arguments: str, text: str = "") -> str:
    flags = [f"--kubeconfig={local.kubeconfig}", f"--cache-dir={local.state / 'kubectl'}"]
    with contextlib.suppress(subprocess.TimeoutExpired):
        result = subprocess.run(
            [local.kubectl, *flags, *arguments],
            input=text,
            capture_output=True,
            text=True,
            timeout=_PATIENCE_SECONDS,
        )
        if result.returncode:
            raise StrettoError(f"kubectl {arguments[0]} failed: {result.stderr.strip()}")
        return result.stdout.strip()
    raise StrettoError(f"kubectl {arguments[0]} hung. See {local.log('kube-apiserver')}.")
