"""`stretto report`."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stretto.cli import options

if TYPE_CHECKING:
    from stretto.core.journal import AttemptRecord
    from stretto.core.ledger import Stored

Picture = Annotated[
    Path | None,
    typer.Option(
        help="Where to draw the timeline: a .png, .svg or .pdf file, or an .html file for the "
        "whole report as one page. By default NAME-timeline.png, or nowhere with -o json."
    ),
]


def report(
    name: options.StageName,
    picture: Picture = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.Namespace = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Sum up a stage or a workflow, finished or not, and draw its timeline."""
    import asyncio

    from stretto.api.stage import EnsembleStage
    from stretto.api.workflow import EnsembleWorkflow
    from stretto.cli import races, summary, terminal
    from stretto.client import ending, naming, remote
    from stretto.core.journal import AttemptRecord, Trace

    async def fetch() -> tuple[EnsembleStage | EnsembleWorkflow, Trace, list[AttemptRecord]]:
        async with remote.connect(name, kubeconfig, context, namespace) as connection:
            found = await naming.resolve(connection)
            if isinstance(found, remote.RemoteWorkflow):
                workflow = await found.get()
                return workflow, await found.trace(workflow.metadata.uid), []
            stage = await found.get()
            ledger = await found.ledger_of(stage)
            return stage, ledger.trace(), _running(ledger)

    stage, trace, running = asyncio.run(fetch())
    failed, name = ending.failed(stage), stage.metadata.name
    workflow = stage.status if isinstance(stage, EnsembleWorkflow) else None
    if output is options.Format.JSON:
        status = stage.status.manifest() if stage.status else None
        print(json.dumps({"name": name, "status": status} | summary.as_json(trace, workflow)))
    else:
        counts = stage.status.members if isinstance(stage, EnsembleStage) and stage.status else None
        ended = ending.message(stage)
        if ended and (failed or (counts and counts.succeeded < counts.total)):
            print(terminal.harmless(ended, keep="\n\t"))
        print(summary.text(trace, failed=failed, workflow=workflow), flush=True)
        if isinstance(stage, EnsembleStage) and stage.status and stage.status.tuning:
            print(f"\n{races.text(stage.status.tuning)}")
        if stage.spec.store and stage.status and stage.status.store_path:
            directory = f"{stage.status.store_path}/{'' if workflow else 'members/'}"
            print(f"\nOutputs: {stage.spec.store.locate(directory)}")
        picture = picture or Path(f"{name[:200]}-timeline.png")
    if picture:
        from stretto.cli.picture import write

        where = write(picture, stage, trace, running=running, clock=time.time())
        if output is options.Format.TEXT:
            print(f"\n{where}")


def _running(ledger: "Stored") -> "list[AttemptRecord]":
    from stretto.core.journal import AttemptRecord

    now = max(time.time(), ledger.head["time"])
    return [
        AttemptRecord(*key, worker.name, worker.pool, attempt.start, now, "cancelled")._replace(
            choice=attempt.choice, fraction=attempt.fraction, mates=attempt.mates
        )
        for worker in ledger.workers()
        for key, attempt in worker.running.items()
    ]
