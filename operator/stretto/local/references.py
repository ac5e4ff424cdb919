"""What a pod refers to: ConfigMaps, Secrets, and its own fields by the downward API."""

import base64
import json
import math
import os
import re

import psutil

from stretto.api.units import quantity
from stretto.local.client import ApiError, Client, Object


class Unresolved(Exception):
    """Something that the pod needs is not there, or not yet."""


async def data(client: Client, pod: Object, kind: str, reference: Object) -> dict[str, bytes]:
    """The content of the `configmap` or `secret` that `reference` names."""
    name = reference.get("name") or reference.get("secretName")
    try:
        found = await client.get(
            f"/api/v1/namespaces/{pod['metadata']['namespace']}/{kind}s/{name}"
        )
    except ApiError as error:
        if error.status != 404:
            raise Unresolved(str(error)) from error
        if reference.get("optional"):
            return {}
        raise Unresolved(f'{kind} "{name}" not found') from error
    text = found.get("data", {}) if kind == "configmap" else {}
    binary = found.get("binaryData" if kind == "configmap" else "data", {})
    return {key: value.encode() for key, value in text.items()} | {
        key: base64.b64decode(value or "") for key, value in binary.items()
    }


def downward(pod: Object, source: Object, container: str | None = None) -> str:
    if "fieldRef" in source:
        return _field(pod, source["fieldRef"]["fieldPath"])
    if "resourceFieldRef" in source:
        return _resource(pod, source["resourceFieldRef"], container)
    raise Unresolved(f"the local cluster does not support {', '.join(source)}")


def _field(pod: Object, path: str) -> str:
    if keyed := re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path):
        return str(pod["metadata"].get(keyed[1], {}).get(keyed[2], ""))
    section, _, name = path.partition(".")
    if section == "status":  # all that it offers are addresses
        return "127.0.0.1"
    if name in ("labels", "annotations"):
        pairs = sorted(pod["metadata"].get(name, {}).items())
        return "\n".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in pairs)
    return str(pod[section].get(name, ""))


def _resource(pod: Object, reference: Object, container: str | None) -> str:
    name = reference.get("containerName") or container
    containers = pod["spec"].get("initContainers", []) + pod["spec"]["containers"]
    spec = next((spec for spec in containers if spec["name"] == name), None)
    if spec is None:
        raise Unresolved(f'container "{name}" not found')
    bound, _, resource = reference["resource"].partition(".")
    machine = {"cpu": os.cpu_count() or 1, "memory": psutil.virtual_memory().total}
    absent = machine.get(resource, 0) if bound == "limits" else 0
    try:
        amount = quantity(spec.get("resources", {}).get(bound, {}).get(resource, absent))
        divisor = quantity(reference.get("divisor", "1")) or 1
    except ValueError as error:
        raise Unresolved(str(error)) from error
    return str(math.ceil(round(amount / divisor, 9)))
