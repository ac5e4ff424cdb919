"""CustomResourceDefinitions, generated from the models."""

from typing import Any

from stretto.api.base import GROUP, VERSION, Resource
from stretto.api.ledger import Ledger
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow

Schema = dict[str, Any]

_AGE = ("Age", "date", ".metadata.creationTimestamp")
_POOL_COLUMNS = [
    ("Site", "string", ".spec.site"),
    ("Workers", "integer", ".status.workers"),
    ("Max", "integer", ".spec.maxWorkers"),
    ("CPU", "string", ".spec.worker.cpu"),
    ("Price", "number", ".spec.price.perWorkerHour"),
    _AGE,
    ("Signals", "string", '.status.conditions[?(@.type=="SignalsHealthy")].reason'),
]
# Times in the future are strings: kubectl shows a date column as an age, and those as <invalid>.
_STAGE_COLUMNS = [
    ("Phase", "string", ".status.phase"),
    ("Done", "integer", ".status.members.succeeded"),
    ("Members", "integer", ".status.members.total"),
    ("Workers", "integer", ".status.workers"),
    ("Forecast", "string", ".status.forecast.finishTime"),
    ("Deadline", "string", ".status.deadline"),
    ("Cost", "number", ".status.cost"),
    _AGE,
]
_WORKFLOW_COLUMNS = [_STAGE_COLUMNS[0], ("Step", "string", ".status.current"), *_STAGE_COLUMNS[3:]]


def definitions() -> list[Schema]:
    return [
        _definition(WorkerPool, "Cluster", ["wp", "pool", "pools"], _POOL_COLUMNS),
        _definition(EnsembleStage, "Namespaced", ["ens", "stage", "stages"], _STAGE_COLUMNS),
        _definition(EnsembleWorkflow, "Namespaced", ["ewf"], _WORKFLOW_COLUMNS),
        _definition(Ledger, "Namespaced", [], [_AGE]),
    ]


def plural(resource: type[Resource]) -> str:
    return f"{resource.__name__.lower()}s"


def _definition(
    resource: type[Resource],
    scope: str,
    short_names: list[str],
    columns: list[tuple[str, str, str]],
) -> Schema:
    kind = resource.__name__
    names: Schema = {"kind": kind, "plural": plural(resource), "singular": kind.lower()}
    if short_names:
        names |= {"shortNames": short_names, "categories": ["stretto"]}
    version: Schema = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "additionalPrinterColumns": [{"name": n, "type": t, "jsonPath": p} for n, t, p in columns],
        "schema": {"openAPIV3Schema": _root_schema(resource)},
    }
    if "status" in resource.model_fields:
        version["subresources"] = {"status": {}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural(resource)}.{GROUP}"},
        "spec": {"group": GROUP, "names": names, "scope": scope, "versions": [version]},
    }


def _root_schema(resource: type[Resource]) -> Schema:
    full = resource.model_json_schema()
    root = _structural(full, full.pop("$defs"))
    root["properties"] |= {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
    }
    root["required"] = ["spec"]
    return root


def _structural(schema: Schema, named: Schema) -> Schema:
    """Turn JSON Schema into the subset that Kubernetes takes: no references, nulls or unions."""
    schema = dict(schema)
    if "anyOf" in schema:
        (only,) = (option for option in schema.pop("anyOf") if option.get("type") != "null")
        return _structural(only | schema, named)
    if "$ref" in schema:
        return _structural(named[schema.pop("$ref").rpartition("/")[2]] | schema, named)
    schema.pop("title", None)
    if schema.get("default") in (None, [], {}):
        schema.pop("default", None)
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive in schema:
            schema[bound], schema[exclusive] = schema[exclusive], True
    if "properties" in schema:
        schema.pop("additionalProperties", None)
        schema["properties"] = {k: _structural(v, named) for k, v in schema["properties"].items()}
    for key in ("items", "additionalProperties"):
        if key in schema:
            schema[key] = _structural(schema[key], named)
    return schema
