"""A container's environment variables, worked out as a kubelet does it."""

import re
from collections.abc import Mapping

from stretto.local import references
from stretto.local.client import Client, Object

_KINDS = {"configMap": "configmap", "secret": "secret"}


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Fill in `$(NAME)` where NAME is known, and turn `$$` into `$`."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)",
        lambda match: "$" if match[1] is None else variables.get(match[1], match[0]),
        text,
    )


async def resolve(
    client: Client, pod: Object, container: Object, services: Mapping[str, str]
) -> dict[str, str]:
    variables = dict(services)
    for source in container.get("envFrom", []):
        for field, kind in _KINDS.items():
            if reference := source.get(f"{field}Ref"):
                for key, value in (await references.data(client, pod, kind, reference)).items():
                    variables[source.get("prefix", "") + key] = _text(value)
    for entry in container.get("env", []):
        if "valueFrom" not in entry:
            variables[entry["name"]] = expand(entry.get("value", ""), variables)
        elif (found := await _value(client, pod, container, entry["valueFrom"])) is not None:
            variables[entry["name"]] = found
    return variables


async def _value(client: Client, pod: Object, container: Object, source: Object) -> str | None:
    for field, kind in _KINDS.items():
        if reference := source.get(f"{field}KeyRef"):
            data = await references.data(client, pod, kind, reference)
            if reference["key"] in data:
                return _text(data[reference["key"]])
            if reference.get("optional"):
                return None
            raise references.Unresolved(
                f"couldn't find key {reference['key']} in {field[0].upper()}{field[1:]} "
                f"{pod['metadata']['namespace']}/{reference['name']}"
            )
    return references.downward(pod, source, container["name"])


def _text(value: bytes) -> str:
    return value.decode(errors="surrogateescape")
