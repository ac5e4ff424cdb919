"""Asks the cluster whether it would take a stage or a workflow, before anything is changed."""

import asyncio
from collections.abc import Iterator
from typing import Any

from stretto.client import applying, uploads
from stretto.client.submission import Loaded
from stretto.controller.client import ApiError, Client, Object
from stretto.errors import StrettoError
from stretto.manifests.explanations import dotted


async def rehearse(client: Client, stage: Loaded, manifest: Object, new_namespace: bool) -> None:
    """`new_namespace`: its namespace is among the manifests, and may not be there yet."""
    try:
        named = "name" in manifest["metadata"]
        existing = (
            await client.find(applying.kind_of(manifest).path_of(manifest)) if named else None
        )
        foreseen = await asyncio.to_thread(uploads.foreseen, stage, manifest, bool(existing))
        try:
            await applying.apply_stage(client, foreseen, dry_run=True)
        except ApiError as error:
            # The API server knows what is fixed, and tells that it was touched in words only.
            if existing and error.status == 422 and "cannot change" in str(error):
                raise _changed(stage, foreseen, existing) from error
            raise
    except ApiError as error:
        if error.status == 404:
            await applying.discover(client, manifest)
        if not (new_namespace and error.status in (403, 404)):
            raise applying.refusal(manifest, error) from error


def _changed(stage: Loaded, manifest: Object, existing: Object) -> StrettoError:
    name, namespace = manifest["metadata"]["name"], manifest["metadata"]["namespace"]
    new, old = (
        stage.resource.model_validate(each, extra="ignore").spec.manifest()
        for each in (manifest, existing)
    )
    for spec in (new, old):
        spec["template"] = spec.get("template", {}) | {"memory": None, "disk": None}
    local, noun = uploads.sources(stage.data), applying.noun(manifest)
    amend = (
        " spec.amendments changes a step's memory, disk, timeout, retries, quorum, when or until."
    )
    changes = [
        f"the content of {local[path[:-1]]}"
        if path[-1] == "path" and path[:-1] in local
        else dotted(path)
        for field in applying.FIXED
        for path in _differences(new.get(field), old.get(field), ("spec", field))
    ]
    return StrettoError(
        f'The {noun} "{name}" exists, and this would change what defines its results'
        f"{': ' if changes else ''}{', '.join(list(dict.fromkeys(changes))[:3])}. "
        f"Nothing was changed.{amend * (noun == 'workflow')}\n"
        f"Submit it under a new name with --name, or delete the {noun} first: "
        f"kubectl delete {'stage' if noun == 'stage' else 'ensembleworkflow'} {name} -n {namespace}"
    )


def _differences(new: Any, old: Any, path: uploads.Place) -> Iterator[uploads.Place]:
    if new == old:
        return
    if isinstance(new, dict) and isinstance(old, dict):
        for key in new | old:
            yield from _differences(new.get(key), old.get(key), (*path, key))
    elif path[-1] in ("inputs", "steps") and len(new or ()) == len(old or ()):
        for index, pair in enumerate(zip(new or (), old or (), strict=True)):
            yield from _differences(pair[0], pair[1], (*path, index))
    else:
        yield path
