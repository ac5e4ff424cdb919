"""The schema of the Helm chart's values. That of a pool follows from its model."""

from typing import Any, Final

from stretto.api import crds
from stretto.api.crds import Schema

_LABEL: Final = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_PORT: Final = (
    "([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
)
# From 1s to 1h.
_SPAN: Final = "([1-9][0-9]{0,2}s|([1-9]|[1-5][0-9]|60)m|1h)"
_TEXT: Final = {"type": "string"}
_FLAG: Final = {"type": "boolean"}
_NAME: Final = _TEXT | {"pattern": rf"^{_LABEL}(\.{_LABEL})*$", "maxLength": 253}
_TEXTS: Final = {"type": "object", "additionalProperties": _TEXT}
# Helm cannot evaluate CEL. A rule that is not here is left to the API server.
_RULES: Final[dict[str, Schema]] = {
    "must be more than zero": {"pattern": "[1-9]", "minimum": 1},
    "must be longer than zero": {"pattern": "[1-9]"},
    "must name extended resources, like nvidia.com/gpu": {"propertyNames": {"pattern": "/"}},
}


def schema() -> Schema:
    pool = _pool()
    namespaces = _list(_TEXT | {"pattern": f"^{_LABEL}$", "maxLength": 63})
    # The operator has no right to bind a lower one.
    port = _whole(1024, 65535)
    amount = {"type": ["string", "number"], "minimum": 0}
    amounts = _fields(
        **dict.fromkeys(
            ("cpu", "memory", "ephemeral-storage"),
            _or_null(amount | {"pattern": r"^[0-9]+(\.[0-9]+)?(m|k|[MGTPE]|[KMGTPE]i)?$"}),
        )
    )
    timings = _fields(
        initialDelaySeconds=_whole(0),
        periodSeconds=_whole(1),
        timeoutSeconds=_whole(1),
        failureThreshold=_whole(1),
    )
    anything = {"type": "object"}
    selector = _fields(matchLabels=_TEXTS, matchExpressions=_list(anything))
    peer = _fields(namespaceSelector=selector, podSelector=selector, ipBlock=anything)
    subject = _fields(
        kind={"enum": ["User", "Group", "ServiceAccount"]}, name=_TEXT, namespace=_TEXT
    )
    values = _fields(
        image=_all(
            # A tag or a digest in it would be followed by a second.
            repository=_matching(r"([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*"),
            tag=_matching(r"([A-Za-z0-9_][A-Za-z0-9_.-]{0,127})?"),
            digest=_matching("(sha256:[0-9a-f]{64})?"),
            pullPolicy={"enum": ["Always", "IfNotPresent", "Never"]},
        ),
        imagePullSecrets=_list(_all(name=_NAME)),
        # Null takes away a pool that another file of values has.
        pools={"type": "object", "propertyNames": _NAME, "additionalProperties": _or_null(pool)},
        poolReaders=_list(subject | {"required": ["kind", "name"]}),
        namespaces=namespaces,
        replicas=_whole(0, 5),
        resources=_fields(requests=amounts, limits=amounts),
        probes=_all(startup=timings, readiness=timings, liveness=timings),
        dispatch=_all(
            port=port,
            advertiseAddress=_matching(rf"(([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\]):{_PORT})?")
            | {"not": {"pattern": r"^(0\.0\.0\.0|\[::\]):"}},
        ),
        metrics=_all(port=port),
        logFormat={"enum": ["text", "json"]},
        prometheus=_prometheus(),
        monitoring=_monitoring(),
        networkPolicy=_all(
            enabled=_FLAG,
            metricsFrom=_list(peer | {"minProperties": 1}),
            workerNamespaces=namespaces,
        ),
        crds=_all(install=_FLAG),
        lease=_all(install=_FLAG),
        runAsUser=_or_null(_whole(1, 2**31 - 1)),
        nodeSelector=_TEXTS,
        tolerations=pool["properties"]["tolerations"],
        affinity=_fields(nodeAffinity=anything, podAffinity=anything, podAntiAffinity=anything),
        priorityClassName=_TEXT,
        podLabels=_TEXTS | {"propertyNames": {"not": {"const": "stretto.dev/leader"}}},
        podAnnotations=_TEXTS,
        test=_all(timeoutSeconds=_whole(0)),
    )
    # Helm adds the first to a subchart's values, and a parent chart's condition reads the second.
    values["properties"] |= {"global": anything, "enabled": _FLAG}
    # Not those that an earlier release lacked, as it still does after `--reuse-values`.
    values["required"] = [
        *("image", "pools", "namespaces", "replicas", "probes", "dispatch", "metrics"),
        *("networkPolicy", "crds", "lease", "test"),
    ]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Written by `make generate` from operator/stretto/api/values.py. Do not edit.",
    } | values


def _prometheus() -> Schema:
    name = _TEXT | {"pattern": rf"^({_LABEL}(\.{_LABEL})*)?$", "maxLength": 253}
    key = _matching("[-._A-Za-z0-9]+")
    return _fields(
        # A password in it would show in the pod's arguments.
        url=_matching(r"(https?://[^\s/?#@]+(/[^\s?#]*)?)?"),
        token=_fields(secret=name, key=key),
        ca=_fields(secret=name, configMap=name, key=key),
        headers={
            "type": "object",
            "propertyNames": {"pattern": "^[-!#$%&'*+.^_`|~A-Za-z0-9]+$"},
            "additionalProperties": _matching("[!-~]([ -~]*[!-~])?"),
        },
        signalInterval=_matching(_SPAN),
    )


def _monitoring() -> Schema:
    return _fields(
        scrapeAnnotations=_FLAG,
        serviceMonitor=_fields(enabled=_FLAG, interval=_matching(f"({_SPAN})?"), labels=_TEXTS),
        rules=_fields(enabled=_FLAG, labels=_TEXTS),
        dashboards=_fields(
            enabled=_FLAG,
            namespace=_matching(f"({_LABEL})?") | {"maxLength": 63},
            labels=_TEXTS,
            annotations=_TEXTS,
        ),
    )


def _pool() -> Schema:
    (pool,) = (each for each in crds.definitions() if each["spec"]["names"]["kind"] == "WorkerPool")
    return _plain(pool["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"])


def _plain(structural: Schema) -> Schema:
    """A CRD's schema as JSON Schema, which refuses the fields that the API server would drop."""
    plain = {key: value for key, value in structural.items() if not key.startswith("x-kubernetes")}
    if structural.get("x-kubernetes-int-or-string"):
        plain["type"] = ["integer", "string"]
    messages = [rule["message"] for rule in structural.get("x-kubernetes-validations", [])]
    if known := [_RULES[message] for message in messages if message in _RULES]:
        plain["allOf"] = known
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if plain.get(exclusive):
            plain[exclusive] = plain.pop(bound)
    for key in ("items", "additionalProperties"):
        if key in plain:
            plain[key] = _plain(plain[key])
    if "properties" in plain:
        plain |= _fields(**{name: _plain(field) for name, field in plain["properties"].items()})
    return plain


def _fields(**fields: Any) -> Schema:
    return {"type": "object", "additionalProperties": False, "properties": fields}


def _all(**fields: Any) -> Schema:
    return _fields(**fields) | {"required": list(fields)}


def _list(item: Schema) -> Schema:
    return {"type": "array", "uniqueItems": True, "items": item}


def _whole(least: int, most: int | None = None) -> Schema:
    return {"type": "integer", "minimum": least} | ({} if most is None else {"maximum": most})


def _matching(pattern: str) -> Schema:
    return _TEXT | {"pattern": f"^{pattern}$"}


def _or_null(schema: Schema) -> Schema:
    kinds = schema["type"]
    return schema | {"type": [*([kinds] if isinstance(kinds, str) else kinds), "null"]}
