"""Puts a stage's or a workflow's `local` files in its store, and their paths in its manifest."""

import asyncio
import copy
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from operator import getitem
from pathlib import Path

from stretto.api.files import Input
from stretto.api.stage import EnsembleStage, EnsembleStageSpec
from stretto.client.access import open_files
from stretto.client.submission import Loaded
from stretto.controller.client import Client, Object
from stretto.errors import StrettoError
from stretto.manifests.stages import LoadedStage
from stretto.store import trees
from stretto.store.interface import StoreError

Place = tuple[str | int, ...]
Progress = Callable[[str, int, int], None]
"""Gets a `local` as it is written, the bytes done and the bytes in all, in another thread."""


def sources(manifest: Object) -> dict[Place, str]:
    """Each `local`, by the place in the manifest of the input or table that has it."""
    found: dict[Place, Object] = {}
    for where, spec in _specs(manifest["spec"], ("spec",)):
        found[*where, "members", "table"] = spec["members"].get("table", {})
        found |= {(*where, "inputs", i): each for i, each in enumerate(spec.get("inputs", []))}
    return {place: source["local"] for place, source in found.items() if "local" in source}


def _specs(part: Object, where: Place) -> Iterator[tuple[Place, Object]]:
    """A stage's own, or those of a workflow's steps."""
    if "steps" in part:
        for index, step in enumerate(part["steps"]):
            yield from _specs(step, (*where, "steps", index))
    elif "spec" in part:
        yield (*where, "spec"), part["spec"]
    else:
        yield where, part


def foreseen(stage: Loaded, manifest: Object, exactly: bool) -> Object:
    """What `sent` will return. The exact paths take a reading of all the files."""
    prefix = _prefix(manifest)
    try:
        paths = {
            local: trees.destination(stage.local(local), prefix) if exactly else prefix
            for local in set(sources(manifest).values())
        }
    except StoreError as error:
        raise StrettoError(str(error)) from error
    return _with_paths(manifest, paths)


def as_stored(stage: EnsembleStage) -> EnsembleStage:
    """With the inputs that submitting would give it, by which pools remember its runtimes."""
    prefix = _prefix({"metadata": {"namespace": stage.metadata.namespace}})

    def stored(given: Input) -> Input:
        if given.local is None:
            return given
        path = trees.destination(Path(given.local), prefix)
        return given.model_copy(update={"local": None, "path": path})

    try:
        spec = stage.spec.model_copy(update={"inputs": list(map(stored, stage.spec.inputs))})
    except StoreError as error:
        raise StrettoError(str(error)) from error
    return stage.model_copy(update={"spec": spec})


async def sent(
    client: Client,
    stage: Loaded,
    manifest: Object,
    progress: Progress,
    notify: Callable[[str], None],
) -> Object:
    if not (wanted := dict.fromkeys(sources(manifest).values())):
        return manifest
    namespace, spec = manifest["metadata"]["namespace"], _uploader(stage)
    given_up, paths = threading.Event(), {}

    def advance(local: str, done: int, size: int) -> None:
        # Cancelling does not stop a thread, and Ctrl-C must not wait for the whole upload.
        if given_up.is_set():
            raise StoreError("The upload was interrupted.")
        progress(local, done, size)

    async with open_files(client, namespace, spec, write=True, notify=notify) as files:
        for local in wanted:
            try:
                upload = await asyncio.to_thread(
                    trees.upload,
                    files,
                    stage.local(local),
                    _prefix(manifest),
                    partial(advance, local),
                )
            except StoreError as error:
                raise StrettoError(f"Cannot upload {local}: {error}") from error
            except asyncio.CancelledError:
                given_up.set()
                raise
            count = f"{upload.files:,} file{'s' * (upload.files != 1)}"
            notify(
                f"Uploaded {local}: {count}." if upload.sent else f"{local} is already uploaded."
            )
            paths[local] = upload.path
    return _with_paths(manifest, paths)


def _uploader(loaded: Loaded) -> EnsembleStageSpec:
    """Whose service account and user the files are written with: the first to need one."""
    if isinstance(loaded, LoadedStage):
        return loaded.resource.spec
    first = next(iter(sources(loaded.data)))
    return next(node.spec for node in loaded.steps if first[: len(node.where)] == node.where)


def _prefix(manifest: Object) -> str:
    return f"{manifest['metadata']['namespace']}/_uploads"


def _with_paths(manifest: Object, paths: Mapping[str, str]) -> Object:
    places, manifest = sources(manifest), copy.deepcopy(manifest)
    for place, local in places.items():
        source: Object = reduce(getitem, place, manifest)  # type: ignore[arg-type]
        # With a YAML alias, two places are one object.
        source.pop("local", None)
        source["path"] = paths[local]
    return manifest
