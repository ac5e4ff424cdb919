"""`stretto retry`."""

import json
import time
from typing import Annotated

import typer

from stretto.cli import options, terminal
from stretto.cli.watch import to_the_end


def retry(
    name: options.StageName,
    memory: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Memory for each member, like 8Gi.")
    ] = None,
    disk: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Disk for each member, like 50Gi.")
    ] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="DURATION", help="The longest attempt, like 1h30m.")
    ] = None,
    deadline: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="A duration from now, like 2h, or an RFC 3339 time."),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="AMOUNT", help="The cap on the cost, with what is spent already."),
    ] = None,
    retries: Annotated[
        int | None, typer.Option(metavar="N", help="How often a member may fail and run again.")
    ] = None,
    quorum: Annotated[
        str | None, typer.Option(metavar="N", help="How many members must succeed, like 60 or 90%.")
    ] = None,
    step: options.Step = None,
    watch: Annotated[
        bool, typer.Option("--watch", "-w", help="Then follow it, as stretto watch does.")
    ] = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.Namespace = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run again the members that have not succeeded, perhaps with more memory or time.

    Members that succeeded are kept, and so is the cost so far. A workflow goes on from the step
    that failed, and what is given for members holds for that step, or for --step, from now on.
    """
    import asyncio

    from stretto.client import naming, remote, workflow_retry
    from stretto.client import retry as retrying

    needed = int(quorum) if quorum and quorum.isdecimal() else quorum
    changes = retrying.Changes(memory, disk, timeout, deadline, budget, retries, needed)

    def warn(message: str) -> None:
        terminal.note(f"Warning: {message}")

    async def run() -> None:
        async with remote.connect(name, kubeconfig, context, namespace) as connection:
            began = int(time.time())
            found = await naming.resolve(connection)
            done = await workflow_retry.retry(found, changes, step, warn)
            as_json = output is options.Format.JSON
            print(json.dumps(done._asdict()) if as_json else done.message, flush=True)
            if watch:
                await to_the_end(found, output, since=began)

    asyncio.run(run())
