"""Applies manifests, after uploading the files that their stages and steps name as `local`."""

import copy
from collections.abc import Callable, Iterator, Sequence

from stretto.client import applying, uploads
from stretto.client.applying import Applied
from stretto.client.rehearsal import rehearse
from stretto.client.submission import Loaded, Submission
from stretto.controller.client import ApiError, Client, Kind, Object
from stretto.errors import StrettoError
from stretto.manifests import metadata
from stretto.manifests.stages import LoadedStage


async def submit(
    client: Client,
    submission: Submission,
    *,
    namespace: str | None,
    default_namespace: str,
    name: str | None = None,
    progress: uploads.Progress = lambda *_: None,
    notify: Callable[[str], None] = lambda _: None,
    applied: Callable[[Applied], None] = lambda _: None,
) -> list[Applied]:
    """Returns what became of each object, the stages last. `applied` is told as each is done.

    `namespace` is as kubectl's -n: an object that names another is refused.
    """
    for warning in submission.warnings:
        notify(warning)
    if name is not None and len(submission.stages) != 1:
        raise StrettoError(
            f"A new name needs one stage or workflow, and there are {len(submission.stages)}."
        )
    others: list[tuple[Kind, Object]] = []
    for other in sorted(submission.others, key=lambda other: other["kind"] != "Namespace"):
        kind, namespaced = await applying.discover(client, other)
        others.append((kind, _placed(other, namespace, default_namespace if namespaced else None)))
    manifests = [
        _renamed(_placed(stage.data, namespace, default_namespace), name)
        for stage in submission.stages
    ]
    # Nothing is changed or sent until the cluster has said that it would take every stage.
    coming = {o["metadata"].get("name") for _, o in others if o["kind"] == "Namespace"}
    for stage, manifest in zip(submission.stages, manifests, strict=True):
        await rehearse(client, stage, manifest, manifest["metadata"]["namespace"] in coming)

    done: list[Applied] = []
    for kind, other in others:
        try:
            done.append(await applying.apply(client, kind, other))
        except ApiError as error:
            raise applying.refusal(other, error) from error
        applied(done[-1])
    for stage, manifest in zip(submission.stages, manifests, strict=True):
        uploaded = await uploads.sent(client, stage, manifest, progress, notify)
        try:
            done.append(await applying.apply_stage(client, uploaded))
        except ApiError as error:
            raise applying.refusal(manifest, error) from error
        applied(done[-1])
        for warning in _stale(stage, done):
            notify(warning)
    return done


def _placed(manifest: Object, asked: str | None, default: str | None) -> Object:
    """A copy in its namespace. With no default, its kind has none."""
    manifest = copy.deepcopy(manifest)
    if not isinstance(given := manifest.get("metadata"), dict) or not applying.name_of(manifest):
        raise StrettoError(f"A {manifest['kind']} has no metadata.name. Give it one.")
    own = given.pop("namespace", None)
    if default is not None:
        if own and asked and own != asked:
            raise StrettoError(
                f'The {manifest["kind"]} "{applying.name_of(manifest)}" is for the namespace '
                f"{own}, not {asked}. Leave out -n, or remove its metadata.namespace."
            )
        given["namespace"] = own or asked or default
    return manifest


def _renamed(manifest: Object, name: str | None) -> Object:
    if name is not None:
        for _, flaw in metadata.flaws({"name": name}):
            raise StrettoError(f'A {applying.noun(manifest)} cannot be called "{name}". {flaw}')
        manifest["metadata"].pop("generateName", None)
        manifest["metadata"]["name"] = name
    return manifest


def _stale(loaded: Loaded, done: Sequence[Applied]) -> Iterator[str]:
    """A deck or a table in a ConfigMap can change without the stage, which is seldom meant."""
    parts = [loaded] if isinstance(loaded, LoadedStage) else loaded.steps.values()
    specs, result = [part.resource.spec for part in parts], done[-1]
    used = {
        each.config_map for spec in specs for each in (*spec.inputs, spec.members.table) if each
    }
    for other in done if result.action != "created" else ():
        here = other.kind == "ConfigMap" and other.namespace == result.namespace
        if here and other.action == "configured" and other.name in used:
            yield (
                f'The ConfigMap "{other.name}" has changed, but the {applying.noun(result.object)} '
                f'"{result.name}" does not start again for that. To run all members with it, '
                "submit with --name."
            )
