"""`kubectl apply`, without kubectl."""

import json
from typing import Final, Literal, NamedTuple
from urllib.parse import quote

from stretto.controller.client import STAGES, WORKFLOWS, ApiError, Client, Kind, Object
from stretto.errors import StrettoError
from stretto.manifests.explanations import nearest

FIXED: Final = ("members", "inputs", "outputs", "store", "template", "steps")
"""What defines a stage's or a workflow's results, but for a stage's `memory` and `disk`."""

_LAST_APPLIED: Final = "kubectl.kubernetes.io/last-applied-configuration"
_LONGEST_ANNOTATION: Final = 2**17
# Without Strict, a cluster with an older release would drop the fields that it does not know.
_OPTIONS: Final = {"fieldManager": "stretto", "fieldValidation": "Strict"}
_SET_BY_SERVER: Final = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
)


class Applied(NamedTuple):
    action: Literal["created", "configured", "unchanged"]
    object: Object
    """As the cluster now has it."""

    @property
    def kind(self) -> str:
        return str(self.object["kind"])

    @property
    def name(self) -> str:
        return str(self.object["metadata"]["name"])

    @property
    def namespace(self) -> str | None:
        namespace: str | None = self.object["metadata"].get("namespace")
        return namespace


async def discover(client: Client, manifest: Object) -> tuple[Kind, bool]:
    """The object's kind, and whether it lives in a namespace."""
    version, kind = str(manifest["apiVersion"]), manifest["kind"]
    found = await client.find(f"/{'apis' if '/' in version else 'api'}/{quote(version)}")
    served = {r["kind"]: r for r in (found or {}).get("resources", []) if "/" not in r["name"]}
    if kind not in served:
        guess = nearest(kind, served)
        hint = f'Did you mean "{guess}"?' if guess else "Check the apiVersion, or install its CRD."
        raise StrettoError(f"The cluster at {client.server} has no {kind} in {version}. {hint}")
    return Kind(version, served[kind]["name"]), served[kind]["namespaced"]


async def apply(client: Client, kind: Kind, manifest: Object) -> Applied:
    """Server-side apply, since only the server knows how each kind's lists are merged."""
    manifest = _declared(manifest)
    namespace, name = manifest["metadata"].get("namespace"), manifest["metadata"].get("name")
    if not name:
        return Applied("created", await client.create(kind.path(namespace), manifest, _OPTIONS))
    path = kind.path(namespace, quote(str(name), safe=""))
    before = await client.find(path)
    return _applied(before, await client.apply(path, manifest, _OPTIONS | {"force": "true"}))


def noun(manifest: Object) -> str:
    return str(manifest["kind"]).removeprefix("Ensemble").lower()


def kind_of(manifest: Object) -> Kind:
    return STAGES if manifest["kind"] == "EnsembleStage" else WORKFLOWS


async def apply_stage(client: Client, manifest: Object, *, dry_run: bool = False) -> Applied:
    """Client-side apply of a stage or a workflow, with kubectl's annotation.

    So either tool removes a field that the other had set and the file no longer has. With
    server-side apply, a deadline that kubectl once applied could never be taken away.
    """
    manifest, options = _declared(manifest), _OPTIONS | ({"dryRun": "All"} if dry_run else {})
    metadata, kind = manifest["metadata"], kind_of(manifest)
    metadata["annotations"] = metadata.get("annotations", {}).copy()
    metadata["annotations"].pop(_LAST_APPLIED, None)
    metadata["annotations"][_LAST_APPLIED] = _remembered(manifest)
    before = await client.find(kind.path_of(manifest)) if "name" in metadata else None
    if before is None:
        created = await client.create(kind.path(metadata["namespace"]), manifest, options)
        return Applied("created", created)
    if before["metadata"].get("deletionTimestamp"):
        raise StrettoError(
            f'The {noun(manifest)} "{metadata["name"]}" is being deleted. '
            "Wait for that, or use --name."
        )
    patch = changes(manifest, before)
    return _applied(before, await client.patch(kind.path_of(manifest), patch, options))


def changes(manifest: Object, stage: Object) -> Object:
    """The merge patch that makes the stage what the manifest says."""
    try:
        last = json.loads(stage["metadata"]["annotations"][_LAST_APPLIED])
    except (KeyError, ValueError):
        last = {}
    patch = _with_removals(manifest, last)
    patch["metadata"] = {
        key: patch["metadata"][key] for key in patch["metadata"].keys() - set(_SET_BY_SERVER)
    }
    patch.pop("status", None)
    # What defines the results is compared whole: a field that is left out is a change.
    for field in FIXED:
        if field in stage["spec"]:
            patch["spec"] |= _with_removals(
                {field: manifest["spec"].get(field)}, {field: stage["spec"][field]}
            )
    for field in ("memory", "disk") if "template" in manifest["spec"] else ():
        if field not in manifest["spec"]["template"] | last.get("spec", {}).get("template", {}):
            patch["spec"]["template"].pop(field, None)
    # `stretto retry` counts up, and a manifest that has not kept up must not count back.
    if (patch["spec"].get("rerun") or 0) < stage["spec"].get("rerun", 0):
        patch["spec"].pop("rerun", None)
    return patch


def name_of(manifest: Object) -> str | None:
    name: str | None = manifest["metadata"].get("name") or manifest["metadata"].get("generateName")
    return name


def refusal(manifest: Object, error: ApiError) -> Exception:
    if error.transient:
        return error
    advice = {
        403: " Ask an administrator for that right, or leave the object out.",
        404: " Create the namespace, or choose another with -n.",
    }
    return StrettoError(
        f'The cluster refused the {manifest["kind"]} "{name_of(manifest)}": '
        f"{str(error).rstrip('.')}.{advice.get(error.status, '')}"
    )


def _with_removals(wanted: Object, last: Object) -> Object:
    patch: Object = dict.fromkeys(last)
    for key, value in wanted.items():
        both = isinstance(value, dict) and isinstance(last.get(key), dict)
        patch[key] = _with_removals(value, last[key]) if both else value
    return patch


def _remembered(manifest: Object) -> str:
    """A long list of members does not fit an annotation, and cannot change anyway."""
    text = json.dumps(manifest, separators=(",", ":"), sort_keys=True)
    if len(text) <= _LONGEST_ANNOTATION:
        return text
    if template := manifest["spec"].get("template"):
        sizes = {field: template[field] for field in ("memory", "disk") if field in template}
        spec = manifest["spec"] | {"members": {}, "template": sizes}
    else:
        spec = manifest["spec"] | {"steps": []}
    return json.dumps(manifest | {"spec": spec}, separators=(",", ":"), sort_keys=True)


def _declared(manifest: Object) -> Object:
    """Without what a server writes, as in the output of `kubectl get`."""
    metadata = {k: v for k, v in manifest.get("metadata", {}).items() if k not in _SET_BY_SERVER}
    return {k: v for k, v in manifest.items() if k != "status"} | {"metadata": metadata}


def _applied(before: Object | None, after: Object) -> Applied:
    if before is None:
        return Applied("created", after)
    return Applied("unchanged" if _content(before) == _content(after) else "configured", after)


def _content(resource: Object) -> Object:
    content = _declared(resource)
    annotations = content["metadata"].get("annotations", {})
    content["metadata"]["annotations"] = annotations | {_LAST_APPLIED: ""}
    return content
