"""The demo, from its first step to its last."""

import asyncio
import math
import shlex
from pathlib import Path

from stretto.api import units
from stretto.api.stage import EnsembleStage
from stretto.cli import following, options, progress, summary, timeline
from stretto.cli.demo import contention, production, sizing, specs
from stretto.cli.demo.folder import Folder
from stretto.cli.demo.narration import heading, say
from stretto.cli.demo.venue import NAMESPACE, Headway, Venue, apply, opened, unless_stuck
from stretto.client import remote
from stretto.core.design import Design
from stretto.core.journal import Decision, Trace
from stretto.errors import StrettoError
from stretto.local.cluster import Cluster

_STAGE = "waterflood"
_TRIAL_ROUNDS = 12


def run(directory: Path, members: int, deadline: int | None, share: float | None) -> None:
    folder = Folder(directory)
    with opened(folder, members) as venue:
        if deadline is None:
            deadline = _measure(venue, folder, members, share)
        heading(f"Running {units.counted(members, 'member')}, due in {units.span(deadline)}")
        manifest = specs.stage(_STAGE, members, deadline)
        apply(venue.cluster, folder.write("stage.yaml", manifest.encode()))
        with progress.display(options.Format.TEXT, transient=True) as display:
            stage, trace = asyncio.run(_follow(venue.cluster, _STAGE, display))
    _conclude(Cluster(directory / "cluster"), folder, stage, trace)


def _measure(venue: Venue, folder: Folder, members: int, share: float | None) -> int:
    local, pools, programs = venue
    tried = min(members, _TRIAL_ROUNDS * pools.onprem)
    heading(f"Timing {units.counted(tried, 'member')} on-prem alone")
    apply(local, folder.write("trial.yaml", specs.stage("trial", tried, None).encode()))
    trial, trace = asyncio.run(_follow(local, "trial", _Warnings()))
    if following.failed(trial):
        raise StrettoError(f"The trial failed. {following.ending(trial)}")
    timing = sizing.Timing.of(trace)
    alone = timing.alone(members, pools)
    say(f"A member takes {units.span(timing.period)}, so {members:,} take {units.span(alone)}.")
    if share is not None:
        return math.ceil(share * alone)
    slowdown = contention.slowdown(pools, programs)
    together = timing.together(members, pools, slowdown)
    say(
        f"With both pools busy a member takes {slowdown:.2f} times as long, "
        f"so the best that both can do is about {units.span(together)}."
    )
    deadline = sizing.deadline(alone, together)
    if deadline >= alone:
        say("The cloud can save too little here, so the deadline is one that on-prem can meet.")
    else:
        say(f"The deadline is {deadline / alone:.0%} of on-prem's time, so the cloud is needed.")
    return deadline


class _Warnings:
    """Shows only what goes wrong."""

    def stage(self, stage: progress.Shown) -> None:
        pass

    def decision(self, decision: Decision, created: float) -> None:
        if decision.warning:
            say(summary.decision_line(decision, created))


async def _follow(
    local: Cluster, name: str, display: progress.Display
) -> tuple[EnsembleStage, Trace]:
    async with remote.connect(name, local.kubeconfig, None, NAMESPACE) as connection:

        async def headway() -> Headway:
            status = (await connection.get()).status
            done = status.members.succeeded if status and status.members else 0
            return Headway(done, progress.trouble(status) if status else [])

        stage = await unless_stuck(local, following.follow(connection, display), headway)
        return stage, (await connection.ledger(stage.metadata.uid)).trace()


def _conclude(local: Cluster, folder: Folder, stage: EnsembleStage, trace: Trace) -> None:
    failed = following.failed(stage)
    heading("Result")
    say(summary.text(trace, failed=failed, decisions=False) + "\n")
    title = f"{_STAGE}: {units.counted(Design(stage.spec.members).total, 'reservoir simulation')}"
    picture = timeline.figure(trace, title, failed=failed)
    say(f"Timeline:    {folder.draw('timeline.png', picture)}")
    store = stage.status.store_path if stage.status else None
    outputs = local.volume(NAMESPACE, specs.CLAIM) / str(store) / "members"
    if curves := [production.read(file) for file in sorted(outputs.glob("*/wells.csv"))]:
        say(f"Production:  {folder.draw('production.png', production.figure(curves))}")
        say(f"Outputs:     {outputs}")
    again = f"stretto cluster up --prometheus --dir {shlex.quote(str(local.directory))}"
    say(f"Metrics:     {local.prometheus_url()}, after `{again}`")
    if failed:
        raise StrettoError(f"The stage failed. {following.ending(stage)}")
    if (trace.finished or math.inf) > (trace.deadline or math.inf):
        raise StrettoError(
            "The stage missed its deadline. If other programs were using the CPU, stop them; "
            "or allow more time with --deadline-share or --deadline."
        )
