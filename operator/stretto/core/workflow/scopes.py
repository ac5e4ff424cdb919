"""What a step's name means where it is written."""

from stretto.core.workflow.expressions import CYCLE, Expression, identifier
from stretto.core.workflow.nodes import FieldPath, GraphError, Node
from stretto.parameters import names

_OF_LEAF = ("summary", "summaries", "members", "phase", "cycles")
_OF_MEMBERS = ("total", "succeeded", "failed")
_OF_GROUP = ("phase", "cycles")


def visible(scope: Node) -> dict[str, Node]:
    """The steps in a group and in those around it. The nearest with a name hides the others."""
    groups = reversed(scope.chain())
    return {identifier(child.name): child for group in groups for child in group.children}


def leaf(scope: Node, name: str, where: FieldPath = ()) -> Node:
    """The step with a spec that a name or a path means. Raises GraphError."""
    first, *rest = map(identifier, name.split("."))
    found = visible(scope).get(first)
    for part in rest:
        found = (
            next((c for c in found.children if identifier(c.name) == part), None) if found else None
        )
    leaves = scope.chain()[-1].leaves()
    namesakes = [node for node in leaves if f".{node.path}".endswith(f".{name}")]
    if found is None and len(namesakes) == 1:
        return namesakes[0]
    if found is not None and not found.children:
        return found
    if found or namesakes:
        what = "is a group" if found else "could be several steps"
        paths = ", ".join(node.path for node in (found.leaves() if found else namesakes)[:20])
        raise GraphError(where, f'"{name}" {what}. Choose from {paths}.')
    hint = names.hint(name, [node.path if "." in name else node.name for node in leaves])
    raise GraphError(where, f'There is no step "{name}". {hint}')


def sibling(group: Node, name: str, where: FieldPath) -> Node:
    for child in group.children:
        if child.name == name:
            return child
    if elsewhere := next((n for n in group.chain()[-1].walk() if n.name == name), None):
        raise GraphError(
            where,
            f"{elsewhere.path} is not in the same list of steps. Name a step of this list, such "
            "as the group that holds it; or let this step's group wait for it.",
        )
    hint = names.hint(name, [child.name for child in group.children])
    raise GraphError(where, f'There is no step "{name}". {hint}')


def check(expression: Expression, scope: Node, allowed: set[Node], where: FieldPath) -> None:
    """Refuse what it could never read, and mark the steps whose summaries it may."""
    known = visible(scope)
    for variable in expression.variables:
        if variable == CYCLE:
            continue
        if variable not in known:
            inner = [n.path for n in scope.chain()[-1].walk() if identifier(n.name) == variable]
            hint = f'Write "{inner[0]}".' if inner else names.hint(variable, [*known, CYCLE])
            dash = " In CEL, write _ for the - in a name." * any("_" in name for name in known)
            raise GraphError(where, f'There is no step "{variable}" here. {hint}{dash}')
        for fields in expression.selections(variable):
            node = _selected(known[variable], fields, where)
            if node not in allowed:
                message = f"{node.path} need not have finished by then. Name it in after."
                raise GraphError(where, message)
            for each in node.leaves():
                each.watched |= "summar" in expression.text


def _selected(node: Node, fields: list[str], where: FieldPath) -> Node:
    children = {identifier(child.name): child for child in node.children}
    if fields and fields[0] in children:
        return _selected(children[fields[0]], fields[1:], where)
    owner, offered = node.path, (*children, *_OF_GROUP) if children else _OF_LEAF
    if fields[:1] == ["members"] and not children:
        owner, offered, fields = f"{node.path}.members", _OF_MEMBERS, fields[1:]
    if fields and fields[0] not in offered:
        raise GraphError(where, f'{owner} has no "{fields[0]}". {names.hint(fields[0], offered)}')
    return node
