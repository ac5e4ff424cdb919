"""Finds what a NAME means: `stage/NAME`, `workflow/NAME`, or else the stage if there is one."""

from typing import Final

from stretto.api.base import GROUP
from stretto.client.remote import RemoteStage, RemoteWorkflow
from stretto.controller.client import ApiError
from stretto.errors import StrettoError

_KINDS: Final[dict[str, type[RemoteStage | RemoteWorkflow]]] = {
    f"{first}{kind.noun}{plural}{group}": kind
    for kind in (RemoteStage, RemoteWorkflow)
    for first in ("", "ensemble")
    for plural in ("", "s")
    for group in ("", f".{GROUP}")
}


async def resolve(given: RemoteStage) -> RemoteStage | RemoteWorkflow:
    """`given` has the name as it was typed."""
    kind, slash, name = given.name.partition("/")
    if slash and kind.lower() not in _KINDS:
        raise StrettoError(
            f'Cannot tell what "{given.name}" is. Write stage/NAME or workflow/NAME.'
        )
    if slash:
        return _KINDS[kind.lower()](given.client, given.namespace, name)
    if await given.find():
        return given
    workflows = await _workflows(given)
    if given.name in workflows:
        return RemoteWorkflow(given.client, given.namespace, given.name)
    what = "EnsembleStage or EnsembleWorkflow" if workflows else "EnsembleStage"
    raise given.missing(what, [*workflows, *await given.names()])


async def refuse_steps(stage: RemoteStage, *given: object) -> None:
    """`given` are the values of `--step` and `--cycle`."""
    if all(value is None for value in given):
        return
    await stage.get()
    way = "Leave --step and --cycle out."
    if stage.name in await _workflows(stage):
        way = f"For the workflow of that name, write workflow/{stage.name}."
    raise StrettoError(f'"{stage.name}" is a stage, which has no steps or cycles. {way}')


async def offered(connection: RemoteStage, typed: str) -> list[str]:
    """The names that begin so. A workflow that a stage hides is offered with its kind."""
    stages, workflows = await connection.names(), await _workflows(connection)
    if "/" in typed:
        names = [*(f"stage/{name}" for name in stages), *(f"workflow/{name}" for name in workflows)]
    else:
        names = [*stages, *("workflow/" * (name in stages) + name for name in workflows)]
    return [name for name in names if name.startswith(typed)]


async def _workflows(connection: RemoteStage) -> list[str]:
    """None for a user who may see only stages, or where the CRD is not installed."""
    try:
        return await RemoteWorkflow(connection.client, connection.namespace, "").names()
    except StrettoError:
        return []
    except ApiError as error:
        if error.status != 403:
            raise
        return []
