"""`stretto logs`."""

import sys
from typing import Annotated

import typer

from stretto.cli import options, terminal
from stretto.errors import StrettoError


def logs(
    name: options.StageName,
    member: Annotated[int, typer.Argument(metavar="MEMBER", help="The member's index, from 0.")],
    follow: Annotated[
        bool,
        typer.Option(
            "--follow", "-f", help="Wait for output, through retries, until it has ended."
        ),
    ] = False,
    attempt: Annotated[
        int | None, typer.Option("--attempt", min=0, metavar="N", help="This attempt, from 0.")
    ] = None,
    previous: Annotated[
        bool, typer.Option("--previous", "-p", help="The attempt before the usual one.")
    ] = False,
    record: Annotated[
        bool, typer.Option("--record", help="Print the attempt's JSON record, and not its log.")
    ] = False,
    step: options.Step = None,
    cycle: options.Cycle = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.Namespace = None,
) -> None:
    """Print what a member wrote to stdout and stderr.

    It is that of the attempt whose outputs count, or else of the latest. In a workflow, the
    member is that of --step in its latest cycle, or in --cycle.
    """
    import asyncio

    from stretto.client import history, naming, remote
    from stretto.client.logs import Request, show

    if previous and attempt is not None:
        raise StrettoError("--attempt and --previous both choose an attempt. Give one of them.")

    def write(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    async def run() -> None:
        async with (
            remote.connect(name, kubeconfig, context, namespace) as connection,
            history.one_run(
                await naming.resolve(connection), step, cycle, terminal.note, wait=follow
            ) as stage,
        ):
            request = Request(member, attempt, previous, follow, record)
            await show(stage, request, write, terminal.note)

    asyncio.run(run())
