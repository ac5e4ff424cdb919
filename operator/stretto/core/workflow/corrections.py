"""Amendments to `when` and `until`: a slip in one may show only after days of computing."""

from stretto.api.workflow import EnsembleWorkflowSpec
from stretto.core.workflow import scopes
from stretto.core.workflow.expressions import Expression, ExpressionError
from stretto.core.workflow.nodes import FieldPath, GraphError, Node
from stretto.parameters import names

FIELDS = ("when", "until")


def apply(spec: EnsembleWorkflowSpec, root: Node) -> list[GraphError]:
    """Returns what is wrong with those that it leaves out."""
    errors = []
    for node in root.walk():
        node.corrected = {}
    for name, amendment in spec.amendments.items():
        for field in FIELDS:
            if text := getattr(amendment, field):
                try:
                    _correct(root, name, field, text, ("spec", "amendments", name, field))
                except GraphError as error:
                    errors.append(error)
    return errors


def _correct(root: Node, name: str, field: str, text: str, where: FieldPath) -> None:
    having = [node for node in root.walk() if getattr(node, field)]
    found = [node for node in having if node.path == name]
    found = found or [node for node in having if node.path.endswith(f".{name}")]
    if len(found) != 1:
        hint = names.hint(name, [node.path for node in having])
        raise GraphError(where, f'There is not one step "{name}" with {field}. {hint}')
    node = found[0]
    try:
        expression = Expression(text)
    except ExpressionError as error:
        raise GraphError(where, str(error)) from None
    scope = node if field == "until" else node.parent or node
    scopes.check(expression, scope, node.in_sight(), where)
    node.corrected[field] = expression
