"""`stretto submit`."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from stretto.cli import options, terminal
from stretto.cli.watch import to_the_end
from stretto.errors import StrettoError

if TYPE_CHECKING:
    from stretto.client.applying import Applied
    from stretto.client.uploads import Progress


def submit(
    files: options.Files,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="The stage's or workflow's name, if not the file's."
        ),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", "-w", help="Then show its progress, as `watch` does.")
    ] = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.Namespace = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Check manifests, upload their `local` files, and apply them.

    Other objects in the files, such as claims and ConfigMaps, are applied before the stages and
    workflows. Files that the store has already are not sent again.
    """
    from stretto.client import submission

    prepared, text = submission.prepare(files), output is options.Format.TEXT
    if watch and len(prepared.stages) != 1:
        raise StrettoError(
            f"--watch needs one stage or workflow, and there are {len(prepared.stages)}."
        )

    import asyncio
    import shlex

    from stretto.client import remote, submitting

    given = {"--kubeconfig": kubeconfig, "--context": context}
    flags = "".join(f" {flag} {shlex.quote(str(value))}" for flag, value in given.items() if value)

    async def run() -> None:
        async with remote.connect("", kubeconfig, context, namespace) as connection:
            with _uploading() as progress:
                done = await submitting.submit(
                    connection.client,
                    prepared,
                    namespace=namespace,
                    default_namespace=connection.namespace,
                    name=name,
                    progress=progress,
                    notify=terminal.note,
                    applied=_tell if text else lambda _: None,
                )
            last = done[-1]
            if not text:
                print(json.dumps(_as_json(done), indent=None if watch else 2), flush=True)
            if watch:
                kind = remote.RemoteStage if last.kind == "EnsembleStage" else remote.RemoteWorkflow
                await to_the_end(kind(connection.client, str(last.namespace), last.name), output)
            elif text and prepared.stages:
                where = f"{last.name} -n {last.namespace}{flags}"
                print(f"Follow it: stretto watch {where}\nThen:      stretto results {where}")

    asyncio.run(run())


def _tell(applied: "Applied") -> None:
    group = applied.object["apiVersion"].rpartition("/")[0]
    kind = applied.kind.lower() + (group and f".{group}")
    print(f"{kind}/{applied.name} {applied.action}", flush=True)


def _as_json(done: "Sequence[Applied]") -> object:
    """As kubectl prints it: the object, or a List of several."""
    items = [
        each.object
        | {"metadata": {k: v for k, v in each.object["metadata"].items() if k != "managedFields"}}
        for each in done
    ]
    return items[0] if len(items) == 1 else {"apiVersion": "v1", "kind": "List", "items": items}


@contextlib.contextmanager
def _uploading() -> Iterator["Progress"]:
    """A bar for as long as something is left to send."""
    from stretto.cli import transfer

    with contextlib.ExitStack() as stack:
        bar = None

        def advance(_local: str, done: int, size: int) -> None:
            nonlocal bar
            if done == size:
                stack.close()
                bar = None
            else:
                bar = bar or stack.enter_context(transfer.shown("Uploading"))
                bar(done, size)

        yield advance
