"""`stretto completion`, and what the shell offers for a name, a step and a member's state."""

from collections.abc import Awaitable, Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

if TYPE_CHECKING:
    from stretto.client.remote import RemoteStage

STATES: Final = ("waiting", "running", "succeeded", "failed", "skipped")
_PATIENCE_SECONDS: Final = 3


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"
    POWERSHELL = "powershell"


def completion(
    invocation: typer.Context, shell: Annotated[Shell, typer.Argument(help="Which shell.")]
) -> None:
    """Print the script with which a shell completes commands and names.

    In ~/.bashrc: eval "$(stretto completion bash)"
    """
    from typer.completion import shell_complete

    root = invocation.find_root()
    # A shell cannot complete for `python -m stretto`.
    program = "kubectl-stretto" if root.info_name == "kubectl-stretto" else "stretto"
    variable = f"_{program.replace('-', '_').upper()}_COMPLETE"
    shell_complete(root.command, {}, program, variable, f"source_{shell}")


def states(incomplete: str) -> list[str]:
    return [state for state in STATES if state.startswith(incomplete)]


def stages(invocation: typer.Context, incomplete: str) -> list[str]:
    """And workflows."""
    from stretto.client import naming

    return _ask(invocation, "", lambda connection: naming.offered(connection, incomplete))


def steps(invocation: typer.Context, incomplete: str) -> list[str]:
    from stretto.client import naming, remote

    async def paths(connection: "RemoteStage") -> list[str]:
        found = await naming.resolve(connection)
        status = (await found.get()).status if isinstance(found, remote.RemoteWorkflow) else None
        return [step.name for step in status.steps] if status else []

    # While an option still lacks its value, the arguments have not been given their names.
    name = invocation.params.get("name") or next(iter(invocation.args), None)
    return [p for p in _ask(invocation, name, paths) if p.startswith(incomplete)] if name else []


def _ask(
    invocation: typer.Context, name: str, question: "Callable[[RemoteStage], Awaitable[list[str]]]"
) -> list[str]:
    import asyncio

    from stretto.client import remote
    from stretto.errors import StrettoError

    def given(name: str) -> str | None:
        return invocation.params.get(name) or invocation.find_root().params.get(name)

    async def fetch() -> list[str]:
        # The shell has not expanded the line yet.
        kubeconfig = Path(file).expanduser() if (file := given("kubeconfig")) else None
        async with (
            asyncio.timeout(_PATIENCE_SECONDS),
            remote.connect(name, kubeconfig, given("context"), given("namespace")) as connection,
        ):
            return await question(connection)

    try:
        return asyncio.run(fetch())
    except (StrettoError, TimeoutError):
        # An error would land in the middle of the line that is being typed.
        return []
