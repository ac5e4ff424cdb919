"""`stretto plan`."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from stretto.cli import options, threads
from stretto.cli.check import StandIn
from stretto.errors import StrettoError

_WIDEST_SPREAD = 3.0


def plan(
    files: options.Files,
    runtime: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[POOL=|STEP=|STEP:POOL=]DURATION",
            help="How long a member takes on average: on one pool or in one step, or wherever "
            "none is named. May be repeated. By default, what earlier runs took.",
        ),
    ] = None,
    spread: Annotated[
        float | None,
        typer.Option(
            help="How much members differ, beyond their weights: at 0.3, two in three are within "
            "about 30% of the typical one. By default as in earlier runs, or 0.3."
        ),
    ] = None,
    deadline: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DURATION",
            help="A deadline to compare with the file's. May be repeated. By default, several "
            "between the fastest run and the free one.",
        ),
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option(
            help="Where to draw the curve: a .png, .svg or .pdf file. "
            "By default NAME-plan.png, or nowhere with -o json."
        ),
    ] = None,
    table: StandIn = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.Namespace = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Show what each deadline would cost, and how likely it is to be met. Nothing is run.

    The files hold one EnsembleStage or EnsembleWorkflow. If they hold no WorkerPools, the cluster's
    are used.
    """
    threads.use_one()
    from stretto.cli import choices, planning, runtimes

    if spread is not None and not 0 <= spread <= _WIDEST_SPREAD:
        raise StrettoError(f"--spread must be from 0 to {_WIDEST_SPREAD:g}. For 30%, write 0.3.")
    deadlines = [float(math.ceil(runtimes.length("--deadline", text))) for text in deadline or []]
    question = planning.Question(
        table or [], runtime or [], spread, deadlines, kubeconfig, context, namespace
    )
    found = planning.choices(files, question)
    if output is options.Format.JSON:
        print(json.dumps(choices.as_json(found)))
    else:
        print(choices.text(found), flush=True)
        if any(option.outlook for option in found.options):
            picture = picture or Path(f"{found.resource.metadata.name[:200]}-plan.png")
    if picture:
        from stretto.cli import curve, drawing

        drawing.save(curve.figure(found), picture)
        if output is options.Format.TEXT:
            print(f"\nCurve: {picture}")
