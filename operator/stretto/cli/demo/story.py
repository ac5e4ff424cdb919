"""The demo, from its first step to its last."""

import asyncio
import contextlib
import io
import math
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

import typer
from matplotlib.figure import Figure

from stretto.api import units
from stretto.api.stage import EnsembleStage
from stretto.cli import following, options, progress, summary, timeline
from stretto.cli.demo import contention, production, sizing, specs
from stretto.cli.demo.folder import Folder
from stretto.client import remote
from stretto.core.design import Design
from stretto.core.journal import Decision, Trace
from stretto.errors import StrettoError
from stretto.local import cluster, reservoir
from stretto.local.cluster import Cluster

_NAMESPACE = "default"
_STAGE = "waterflood"
_TRIAL_ROUNDS = 12
_PATIENCE_SECONDS = 120


def run(directory: Path, members: int, deadline: int | None, share: float | None) -> None:
    folder, cores = Folder(directory), sizing.usable_cores()
    pools = sizing.pools(cores, members)
    _heading("Starting a local Kubernetes cluster, the operator and Prometheus")
    programs = reservoir.install()
    local = cluster.up(
        directory / "cluster", prometheus=True, extra_path=programs, tied_to=os.getpid()
    )
    try:
        _say(f"While it runs: export KUBECONFIG={shlex.quote(str(local.kubeconfig))}")
        query = f"{local.prometheus_url()}/api/v1/query?query=stretto_stage_members"
        _say(f"Prometheus scrapes the operator: curl {shlex.quote(query)}")
        # The cluster remembers the last run, and the pools what it measured.
        _kubectl(local, "delete", "stretto", "-l", specs.SELECTOR, "--cascade=foreground")
        _heading(f"Making two pools from this machine's {_count(cores, 'core')}")
        _say(f"onprem is free and has {_count(pools.onprem, 'worker')}.")
        _say(f"cloud has a made-up price and up to {_count(pools.cloud, 'worker')}.")
        if cores <= sum(pools):
            _say("No core is left over, so members compete for CPU with the control plane.")
        _apply(local, folder.write("pools.yaml", specs.pools(pools).encode()))
        if deadline is None:
            deadline = _measure(local, folder, programs, pools, members, share)
        _heading(f"Running {_count(members, 'member')}, due in {units.span(deadline)}")
        _apply(local, folder.write("stage.yaml", specs.stage(_STAGE, members, deadline).encode()))
        with progress.display(options.Format.TEXT, transient=True) as display:
            stage, trace = asyncio.run(_follow(local, _STAGE, display))
    finally:
        cluster.down(local.directory)
    _conclude(Cluster(directory / "cluster"), folder, stage, trace)


def _measure(
    local: Cluster,
    folder: Folder,
    programs: Sequence[Path],
    pools: sizing.Pools,
    members: int,
    share: float | None,
) -> int:
    count = min(members, _TRIAL_ROUNDS * pools.onprem)
    _heading(f"Timing {_count(count, 'member')} on-prem alone")
    _apply(local, folder.write("trial.yaml", specs.stage("trial", count, None).encode()))
    trial, trace = asyncio.run(_follow(local, "trial", _Warnings()))
    if following.failed(trial):
        raise StrettoError(f"The trial failed. {following.ending(trial)}")
    timing = sizing.Timing.of(trace)
    alone = timing.alone(members, pools)
    _say(f"A member takes {units.span(timing.period)}, so {members:,} take {units.span(alone)}.")
    if share is not None:
        return math.ceil(share * alone)
    slowdown = contention.slowdown(pools, programs)
    together = timing.together(members, pools, slowdown)
    _say(
        f"With both pools busy a member takes {slowdown:.2f} times as long, "
        f"so the best that both can do is about {units.span(together)}."
    )
    deadline = sizing.deadline(alone, together)
    if deadline >= alone:
        _say("The cloud can save too little here, so the deadline is one that on-prem can meet.")
    else:
        _say(f"The deadline is {deadline / alone:.0%} of on-prem's time, so the cloud is needed.")
    return deadline


class _Warnings:
    """Shows only what goes wrong."""

    def stage(self, stage: EnsembleStage) -> None:
        pass

    def decision(self, decision: Decision, created: float) -> None:
        if decision.warning:
            _say(summary.decision_line(decision, created))


async def _follow(
    local: Cluster, name: str, display: progress.Display
) -> tuple[EnsembleStage, Trace]:
    async with remote.connect(name, local.kubeconfig, None, _NAMESPACE) as connection:
        ending = asyncio.create_task(following.follow(connection, display))
        done = 0
        # Unlike `watch`, the demo must not wait for ever on a cluster that has died or stalled.
        while not (await asyncio.wait([ending], timeout=_PATIENCE_SECONDS))[0]:
            status = (await connection.get()).status
            before, done = done, status.members.succeeded if status and status.members else 0
            if done == before:
                cause = progress.trouble(status) if status else []
                stuck = f"No member has finished for {units.span(_PATIENCE_SECONDS)}."
                raise StrettoError(" ".join([stuck, *cause, f"See {local.log('operator')}."]))
        stage = ending.result()
        return stage, (await connection.ledger(stage.metadata.uid)).trace()


def _conclude(local: Cluster, folder: Folder, stage: EnsembleStage, trace: Trace) -> None:
    failed = following.failed(stage)
    _heading("Result")
    _say(summary.text(trace, failed=failed, decisions=False) + "\n")
    title = f"{_STAGE}: {_count(Design(stage.spec.members).total, 'reservoir simulation')}"
    picture = timeline.figure(trace, title, failed=failed)
    _say(f"Timeline:    {folder.write('timeline.png', _png(picture))}")
    store = stage.status.store_path if stage.status else None
    outputs = local.volume(_NAMESPACE, specs.CLAIM) / str(store) / "members"
    if curves := [production.read(file) for file in sorted(outputs.glob("*/wells.csv"))]:
        _say(f"Production:  {folder.write('production.png', _png(production.figure(curves)))}")
        _say(f"Outputs:     {outputs}")
    again = f"stretto cluster up --prometheus --dir {shlex.quote(str(local.directory))}"
    _say(f"Metrics:     {local.prometheus_url()}, after `{again}`")
    if failed:
        raise StrettoError(f"The stage failed. {following.ending(stage)}")
    if (trace.finished or math.inf) > (trace.deadline or math.inf):
        raise StrettoError(
            "The stage missed its deadline. If other programs were using the CPU, stop them; "
            "or allow more time with --deadline-share or --deadline."
        )


def _apply(local: Cluster, file: Path) -> None:
    _say(f"$ kubectl apply -f {shlex.quote(str(file))}")
    # By standard input, since kubectl would split a file's name at its commas.
    _say(_kubectl(local, "apply", "-f", "-", text=file.read_text()))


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


def _png(picture: Figure) -> bytes:
    buffer = io.BytesIO()
    picture.savefig(buffer, format="png")
    return buffer.getvalue()


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _heading(text: str) -> None:
    typer.secho(f"\n== {text}", bold=True)


def _say(text: str) -> None:
    print(text, flush=True)
