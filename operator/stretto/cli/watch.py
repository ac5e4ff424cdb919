"""`stretto watch`."""

from typing import TYPE_CHECKING

from stretto.cli import options
from stretto.errors import StrettoError

if TYPE_CHECKING:
    from stretto.api.stage import EnsembleStage
    from stretto.api.workflow import EnsembleWorkflow
    from stretto.client.remote import RemoteStage, RemoteWorkflow


def watch(
    name: options.StageName,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.Namespace = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Show a stage's or a workflow's progress and decisions until it ends.

    Exits 0 if it succeeds, even late, and 1 if it fails or is deleted. Ctrl-C leaves it running.
    """
    import asyncio

    from stretto.client import naming, remote

    async def run() -> None:
        async with remote.connect(name, kubeconfig, context, namespace) as connection:
            await to_the_end(await naming.resolve(connection), output)

    asyncio.run(run())


async def to_the_end(
    remote: "RemoteStage | RemoteWorkflow", output: options.Format, since: float = 0
) -> None:
    from stretto.cli import following, progress
    from stretto.client.remote import RemoteWorkflow

    ended: EnsembleStage | EnsembleWorkflow
    if isinstance(remote, RemoteWorkflow):
        with progress.display(output) as display:
            ended = await following.follow(remote, display, since)
        remark = await _of_workflow(remote, ended)
    else:
        with progress.display(output) as display:
            ended = await following.follow(remote, display, since)
        remark = _of_stage(ended)
    assert ended.status is not None
    if output is options.Format.TEXT:
        met = [each.message for each in ended.status.conditions if each.type == "DeadlineMet"]
        for line in (remark, *met) if remark else met:
            print(line)


async def _of_workflow(remote: "RemoteWorkflow", workflow: "EnsembleWorkflow") -> str | None:
    """Raises StrettoError if it has failed."""
    from stretto.client import ending, workflow_retry
    from stretto.client.retry import REMEDIES

    assert workflow.status is not None
    where = f"workflow/{remote.name} -n {remote.namespace}"
    if not ending.failed(workflow):
        steps = workflow.status.steps
        short = [s.name for s in steps if s.members and s.members.succeeded < s.members.total]
        if not short:
            return None
        return f"Not every member of {', '.join(short)} succeeded. See: stretto results {where}"
    lines = [f'The workflow "{remote.name}" failed. {ending.message(workflow)}'.rstrip()]
    troubled = await workflow_retry.troubled(remote, workflow)
    lines += [f"See each member: stretto members {where} --step {name}" for name in troubled]
    reasons = {failure.reason for failures in troubled.values() for failure in failures}
    flags = "".join(f" --{REMEDIES[each]} ..." for each in sorted(reasons & REMEDIES.keys()))
    if any(step.phase == "Failed" for step in workflow.status.steps):
        lines.append(f"Go on from the step that failed: stretto retry {where}{flags}")
    raise StrettoError("\n".join(lines))


def _of_stage(stage: "EnsembleStage") -> str | None:
    """Raises StrettoError if it has failed."""
    from stretto.client import ending
    from stretto.client.remote import ShownRun
    from stretto.client.retry import REMEDIES

    assert stage.status is not None
    name, namespace = stage.metadata.name, stage.metadata.namespace
    counts, where = stage.status.members, f"{name} -n {namespace}"
    again = (
        f"workflow/{stage.workflow.name} -n {namespace}" if isinstance(stage, ShownRun) else where
    )
    short = counts.total - counts.succeeded if counts else 0
    reasons = {failure.reason for failure in stage.status.failures}
    flags = "".join(f" --{REMEDIES[each]} ..." for each in sorted(reasons & REMEDIES.keys()))
    advice = f"See each: stretto members {where}\nRun the rest again: stretto retry {again}{flags}"
    if not reasons <= REMEDIES.keys():
        advice += (
            "\nIf the deck, table or command is at fault, mend it and submit under a new --name."
        )
    if ending.failed(stage):
        said = f'The stage "{name}" failed. {ending.message(stage)}'.rstrip()
        raise StrettoError(f"{said}\n{advice}" if counts and counts.failed else said)
    if not (counts and short):
        return None
    if counts.skipped:
        return f"{ending.message(stage)}\n{advice} --deadline ... --budget ..."
    parts = [(counts.failed, "failed"), (short - counts.failed, "did not finish")]
    lacking = " and ".join(f"{number:,} {what}" for number, what in parts if number)
    return f"The quorum is met, but of {counts.total:,} members {lacking}.\n{advice}"
