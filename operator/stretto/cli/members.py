"""`stretto members`."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stretto.cli import options, terminal
from stretto.cli.terminal import Column

if TYPE_CHECKING:
    from stretto.api.stage import EnsembleStage
    from stretto.client.members import Census, Member


def members(
    name: options.StageName,
    step: options.Step = None,
    cycle: options.Cycle = None,
    state: options.States = None,
    indexes: options.Members = None,
    wide: options.Wide = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.Namespace = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """List a stage's members: each one's state, attempts, parameters, and why it failed.

    Of a workflow, those of --step in its latest cycle, or in --cycle.
    """
    with terminal.in_bulk():
        import asyncio

        from stretto.client import exports, history, naming, remote
        from stretto.client.members import Selection, describe

        async def fetch() -> "tuple[EnsembleStage, Census]":
            async with (
                remote.connect(name, kubeconfig, context, namespace) as connection,
                history.one_run(
                    await naming.resolve(connection), step, cycle, terminal.note
                ) as stage,
            ):
                return await stage.roster()

        selection = Selection.of(state, indexes)
        _, roster = asyncio.run(fetch())
        found = describe(roster, selection, time.time())
        if output is options.Format.JSON:
            terminal.write(exports.json_lines(member.as_json() for member in found))
        elif listed := list(found):
            terminal.show(*columns(roster.design.names, listed), wide=wide)
        else:
            terminal.note(f"No member is {' or '.join(sorted(selection.states))}.")


def columns(names: Sequence[str], found: "Sequence[Member]") -> tuple[list[Column], Column]:
    from functools import cache

    from stretto.api import units

    span = cache(units.span)
    times = ["" if m.seconds is None else span(round(m.seconds, 1)) for m in found]
    memories = [terminal.size(m.peak_memory) if m.peak_memory else "" for m in found]
    fixed = [
        Column("MEMBER", [str(m.member) for m in found], right=True),
        Column("STATE", [m.state for m in found]),
        Column("ATTEMPTS", [str(m.attempts) for m in found], 2, right=True),
        Column("POOL", [m.pool or "" for m in found], 3),
        Column("TIME", times, 2, right=True),
        Column("MEMORY", memories, 3, right=True),
        Column("REASON", [m.reason or "" for m in found]),
    ]
    # Two parameters say more about a member than where it ran.
    values = [[m.parameters[name] for m in found] for name in names]
    parameters = [
        Column(name, cells, rank if rank <= 2 else rank + 1)
        for name, cells, rank in zip(names, values, terminal.ranks(values), strict=True)
    ]
    filled = [column for column in fixed if any(column.cells)]
    return filled + parameters, Column("MESSAGE", list(map(_message, found)))


def _message(member: "Member") -> str:
    if member.message:
        return " ".join(member.message.split())
    return f"Bad summary: {member.summary_error}" if member.summary_error else ""
