"""The demos' options."""

import math
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from stretto.api import units

app = typer.Typer(subcommand_metavar="[history-match]")

Directory = Annotated[
    Path, typer.Option("--dir", help="Where to put the manifests, pictures and cluster.")
]
_DIRECTORY = Path("stretto-demo")


@app.callback(invoke_without_command=True)
def demo(
    invocation: typer.Context,
    members: Annotated[
        int, typer.Option(min=1, max=1_000_000, metavar="N", help="How many members to run.")
    ] = 128,
    deadline_share: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The deadline, as a share of the measured time on-prem alone. By default 0.75, "
            "or more if this machine cannot go that fast.",
        ),
    ] = None,
    deadline: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="The deadline, like 90s or 10m. Nothing is timed."),
    ] = None,
    directory: Directory = _DIRECTORY,
) -> None:
    """Run a reservoir ensemble to a deadline on a local cluster.

    Both pools are this machine's cores, and no money is spent. Exits 1 if the stage fails or is
    late.
    """
    # So that the cluster is down by the time that we have exited, and not a moment later.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if other := invocation.invoked_subcommand:
        sources = map(invocation.get_parameter_source, invocation.params)
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise typer.BadParameter(f"Put the options after {other}.")
        return
    if deadline is not None and deadline_share is not None:
        raise typer.BadParameter("Give either --deadline or --deadline-share, not both.")
    if deadline_share is not None and not 0 < deadline_share <= 1000:
        raise typer.BadParameter(
            "Give more than 0 and at most 1000.", param_hint="--deadline-share"
        )
    seconds = _seconds(deadline)

    from stretto.cli.demo import story

    story.run(directory, members, seconds, deadline_share)


@app.command()
def history_match(
    members: Annotated[
        int,
        typer.Option(
            min=4, max=10_000, metavar="N", help="The ensemble's size. The paper has 128."
        ),
    ] = 64,
    seed: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Draws the true reservoir, the noise and the prior."),
    ] = 1,
    deadline: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION",
            help="Finish by then at the least cost. Without it: as soon as the budget allows.",
        ),
    ] = None,
    directory: Directory = _DIRECTORY,
) -> None:
    """Learn a hidden reservoir from its wells' data, as a workflow.

    An ensemble is forecast and updated six times on a local cluster, and then forecasts years that
    it has not seen. No money is spent. Exits 1 if the workflow fails or is late.
    """
    seconds = _seconds(deadline)

    from stretto.cli.history_match import story

    story.run(directory, members, seed, seconds)


def _seconds(deadline: str | None) -> int | None:
    try:
        return None if deadline is None else math.ceil(units.seconds(deadline))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--deadline") from None
