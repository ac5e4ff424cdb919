"""`stretto demo history-match`, from its first step to its last."""

import asyncio
import dataclasses
import json
import math
from pathlib import Path

from stretto.api import units
from stretto.api.workflow import EnsembleWorkflow
from stretto.cli import following, options, progress, summary
from stretto.cli.demo import specs
from stretto.cli.demo.folder import Folder
from stretto.cli.demo.narration import heading, say
from stretto.cli.demo.venue import NAMESPACE, Headway, apply, opened, unless_stuck
from stretto.cli.history_match import picture, recipe
from stretto.cli.history_match.runs import read_runs
from stretto.cli.history_match.scoring import BAND, Score, score
from stretto.client import remote
from stretto.core.journal import Trace
from stretto.errors import StrettoError
from stretto.local.cluster import Cluster


def run(directory: Path, members: int, seed: int, deadline: int | None) -> None:
    folder = Folder(directory)
    with opened(folder, members) as venue:
        heading(f"Matching {units.counted(members, 'member')} to the wells of a hidden reservoir")
        manifest = recipe.manifest(members, seed, deadline)
        apply(venue.cluster, folder.write("workflow.yaml", manifest.encode()))
        with progress.display(options.Format.TEXT, transient=True) as display:
            workflow, trace = asyncio.run(_follow(venue.cluster, display))
    heading("Result")
    failed, status = following.failed(workflow), workflow.status
    say(summary.text(trace, failed=failed, decisions=False, workflow=status))
    if failed or status is None:
        raise StrettoError(f"The workflow failed. {following.ending(workflow)}")
    volume = Cluster(directory / "cluster").volume(NAMESPACE, specs.CLAIM)
    _conclude(folder, volume / str(status.store_path))
    if (trace.finished or math.inf) > (trace.deadline or math.inf):
        raise StrettoError(
            "The workflow missed its deadline. If other programs were using the CPU, stop them; "
            "or allow more time with --deadline."
        )


async def _follow(local: Cluster, display: progress.Display) -> tuple[EnsembleWorkflow, Trace]:
    async with remote.connect(recipe.NAME, local.kubeconfig, None, NAMESPACE) as stage:
        connection = remote.RemoteWorkflow(stage.client, NAMESPACE, recipe.NAME)

        async def headway() -> Headway:
            if (status := (await connection.get()).status) is None:
                return Headway(0, [])
            return Headway(sum(pool.succeeded for pool in status.pools), progress.trouble(status))

        workflow = await unless_stuck(local, following.follow(connection, display), headway)
        return workflow, await connection.trace(workflow.metadata.uid)


def _conclude(folder: Folder, outputs: Path) -> None:
    steps = ("truth", "baseline", "rerun", "prediction")
    runs = read_runs(*(outputs / step / "members" for step in steps))
    result = score(runs)
    heading("The match")
    say(_table(result))
    say("Differences are in units of the observations' errors.")
    say(f"The misfit fell {result.fall:.1f}-fold.")
    for shortfall in result.shortfalls():
        say(f"This match falls short: {shortfall}. More members make that rarer.")
    figures = json.dumps(dataclasses.asdict(result), indent=2) + "\n"
    say(f"\nPicture:  {folder.draw('history-match.png', picture.draw(runs, result))}")
    say(f"Figures:  {folder.write('history-match.json', figures.encode())}")
    say(f"Outputs:  {outputs}")


def _table(result: Score) -> str:
    both, band = (result.prior, result.posterior), f"{BAND[0]}–{BAND[1]}% band"
    return summary.table(
        [
            ["", "PRIOR", "POSTERIOR"],
            ["Observed years: mean squared misfit", *(f"{each.misfit:.1f}" for each in both)],
            ["Unseen years: error of the mean", *(f"{each.forecast_error:.2f}" for each in both)],
            [f"Unseen years: width of the {band}", *(f"{each.band_width:.1f}" for each in both)],
            ["Unseen years: truth inside the band", *(f"{each.coverage:.0%}" for each in both)],
        ]
    )
