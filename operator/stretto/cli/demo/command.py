"""The demo's options."""

import math
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from stretto.api import units


def demo(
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
    directory: Annotated[
        Path, typer.Option("--dir", help="Where to put the manifests, pictures and cluster.")
    ] = Path("stretto-demo"),
) -> None:
    """Run a reservoir ensemble to a deadline on a local cluster.

    Both pools are this machine's cores, and no money is spent. Exits 1 if the stage fails or is
    late.
    """
    if deadline is not None and deadline_share is not None:
        raise typer.BadParameter("Give either --deadline or --deadline-share, not both.")
    if deadline_share is not None and not 0 < deadline_share <= 1000:
        raise typer.BadParameter(
            "Give more than 0 and at most 1000.", param_hint="--deadline-share"
        )
    try:
        seconds = None if deadline is None else math.ceil(units.seconds(deadline))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--deadline") from None

    from stretto.cli.demo import story

    # So that the cluster is down by the time that we have exited, and not a moment later.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    story.run(directory, members, seconds, deadline_share)
