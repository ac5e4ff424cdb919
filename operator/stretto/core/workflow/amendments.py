"""A step's spec with the workflow's defaults and amendments in it."""

from typing import Any

from stretto.api.stage import EnsembleStageSpec
from stretto.api.workflow import Amendment, EnsembleWorkflowSpec
from stretto.core.workflow import corrections, scopes
from stretto.core.workflow.expressions import identifier
from stretto.core.workflow.nodes import GraphError, Node


def amended(workflow: EnsembleWorkflowSpec, node: Node) -> EnsembleStageSpec:
    """The step's spec as it stands now. What comes from other steps still has stand-in paths."""
    spec, written = node.spec, node.written
    changes: dict[str, Any] = {
        name: getattr(workflow, name)
        for name in ("objective", "pools", "confidence")
        if name not in written
    }
    amendment = _amendment(workflow, node).model_dump(
        exclude=set(corrections.FIELDS), exclude_none=True, by_alias=False
    )
    sizes: dict[str, Any] = {n: amendment.pop(n) for n in ("memory", "disk") if n in amendment}
    if sizes:
        changes["template"] = spec.template.model_copy(update=sizes)
    return spec.model_copy(update=changes | amendment)


def _amendment(workflow: EnsembleWorkflowSpec, node: Node) -> Amendment:
    own = identifier(node.name)
    for name, amendment in workflow.amendments.items():
        # Looking a name up walks the whole workflow.
        if not identifier(name).endswith(own):
            continue
        try:
            if scopes.leaf(node.chain()[-1], name) is node:
                return amendment
        except GraphError:
            continue
    return Amendment()
