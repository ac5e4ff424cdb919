"""Makes of a YAML block, which is often a fragment, whole objects or the chart's values."""

from typing import NamedTuple

import yaml

from stretto.api.base import API_VERSION
from stretto.api.pool import WorkerPoolSpec
from stretto.api.stage import EnsembleStageSpec
from stretto.api.template import Template
from stretto.api.workflow import EnsembleWorkflowSpec
from stretto.manifests import documents
from tests.cluster.chart.helm import CHART

_SPECS = {
    "EnsembleStage": EnsembleStageSpec,
    "WorkerPool": WorkerPoolSpec,
    "EnsembleWorkflow": EnsembleWorkflowSpec,
}
_VALUES = yaml.safe_load((CHART / "values.yaml").read_text()).keys()


class Values(NamedTuple):
    given: dict


def contents(block):
    """For each of its documents: Values, or a manifest with all that is required filled in."""
    flaws = []
    found = [tree.data(flaws) for tree in documents.trees(block.text.encode())]
    assert found and not flaws, f"{block}: {flaws}"
    return [_completed(data, block) for data in found]


def _completed(data, block):
    match data:
        # Flux's and Argo CD's CRDs are not at hand, so only what they pass to Helm is checked.
        case {"kind": "HelmRelease", "spec": {"values": values}}:
            return Values(values)
        case {"spec": {"source": {"helm": {"valuesObject": values}}}}:
            return Values(values)
        case {"apiVersion": _}:
            return data
        case {"kind": kind, "spec": spec}:
            return _manifest(kind, spec) | {k: v for k, v in data.items() if k != "spec"}
        case {"data": _}:
            return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "part"}} | data
        case _ if data.keys() <= _VALUES:
            return Values(data)
        case _ if data.keys() <= _fields(Template):
            return _manifest("EnsembleStage", {"template": data})
    spec = data["spec"] if data.keys() == {"spec"} else data
    for kind, model in _SPECS.items():
        if spec.keys() <= _fields(model):
            return _manifest(kind, spec)
    raise AssertionError(f"{block}: neither a spec nor the chart's values have {list(spec)}.")


def _fields(model):
    return {field.alias for field in model.model_fields.values()}


def _manifest(kind, spec):
    if kind == "WorkerPool":
        spec = {"site": "Cloud", "worker": {"cpu": 1, "memory": "1Gi"}, "maxWorkers": 1} | spec
    elif kind == "EnsembleWorkflow":
        spec = _group({"steps": [{"name": "only", "spec": {}}]} | spec)
    else:
        spec = _stage(spec)
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "part"}, "spec": spec}


def _stage(spec):
    template = {"image": "any", "command": ["true"]} | spec.get("template", {})
    given = {key: value for key, value in spec.items() if key != "..."}
    return {"members": {"count": 1}} | given | {"template": template}


def _group(group):
    steps = [
        _group(step) if "steps" in step else step | {"spec": _stage(step["spec"])}
        for step in group["steps"]
    ]
    return group | {"steps": steps}
