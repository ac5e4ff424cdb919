"""Works out what each step waits for and takes from, and refuses what cannot be."""

import graphlib
from typing import NamedTuple

from stretto.api.workflow import FromStep, Step, StepInput, StepTable
from stretto.core.workflow import scopes
from stretto.core.workflow.nodes import FieldPath, GraphError, Node, Source, closure


class Written(NamedTuple):
    step: Step
    inputs: dict[int, StepInput]
    table: StepTable | None


def link(root: Node, written: dict[Node, Written]) -> None:
    for node, (step, _, _) in written.items():
        _link_order(node, step)
    for group in root.walk():
        _sort(group)
    for node, (_, inputs, table) in written.items():
        where = (*node.where, "spec")
        for index, given in inputs.items():
            node.inputs[index] = _input(node, given, (*where, "inputs", index))
        if table:
            node.table = _source(node, table, (*where, "members", "table"), False, table.path)
    for group in list(root.walk()):
        _sort(group)
    for node in root.walk():
        _link_ending(node)
        _check_expressions(node)


def _link_order(node: Node, step: Step) -> None:
    assert node.parent
    for index, name in enumerate(step.after):
        node.needs.append(scopes.sibling(node.parent, name, (*node.where, "after", index)))
    if step.after_each:
        where = (*node.where, "afterEach")
        node.each = scopes.sibling(node.parent, step.after_each, where)
        for end in (node, node.each):
            if end.children or end.repeat:
                message = f"{end.path} is a group or a loop, so it has no members of its own."
                raise GraphError(where, f"{message} Use after.")


def _sort(group: Node) -> None:
    sorter = graphlib.TopologicalSorter({child: child.awaited for child in group.children})
    try:
        order = {node: rank for rank, node in enumerate(sorter.static_order())}
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        raise GraphError(
            circle[0].where,
            f"{' waits for '.join(node.name for node in circle)}, so none of them could start. "
            "Break the circle; for the outputs of the cycle before, write cycle: Previous.",
        ) from None
    # The order in which they are written is kept as far as it can be.
    if any(group.children.index(a) > i for i, c in enumerate(group.children) for a in c.awaited):
        group.children.sort(key=order.__getitem__)


def _input(node: Node, given: StepInput, where: FieldPath) -> Source:
    other = scopes.leaf(node, given.step, (*where, "step"))
    gathers = _is_single(node) and not _is_single(other)
    everyone = given.members == "All" or (given.members is None and gathers)
    if everyone and given.path:
        raise GraphError(
            (*where, "path"), "path picks from one member's outputs. It needs members: Own."
        )
    return _source(node, given, where, everyone, given.path)


def _is_single(node: Node) -> bool:
    members = node.spec.members
    return members.rows == 1 and (members.count or 1) == 1


def _source(
    node: Node, given: FromStep, where: FieldPath, everyone: bool, path: str | None
) -> Source:
    if node.spec.store is None:
        raise GraphError(where, "Outputs go through the store, and there is none. Add spec.store.")
    other = _giver(node, given.step, (*where, "step"))
    if given.cycle == "Current":
        if given.first_cycle:
            raise GraphError((*where, "firstCycle"), "firstCycle goes with cycle: Previous.")
        # Members that start one by one can have their own inputs only.
        one_by_one = isinstance(given, StepInput) and not everyone
        if not (one_by_one and other in _upstream(node)):
            _wait_for(node, other, (*where, "step"))
        return Source(other, None, None, everyone, path)
    shared = [loop for loop in node.loops() if loop in other.chain()]
    if not shared:
        message = (
            f"{node.path} and {other.path} are not in one loop, so there is no previous cycle."
        )
        raise GraphError((*where, "cycle"), f"{message} Remove cycle, or add repeat.")
    first = _giver(node, given.first_cycle, (*where, "firstCycle")) if given.first_cycle else None
    if first is None and isinstance(given, StepTable):
        raise GraphError(where, "The first cycle needs a table too. Name its step in firstCycle.")
    if first:
        _wait_for(node, first, (*where, "firstCycle"))
    return Source(other, shared[-1], first, everyone, path)


def _giver(node: Node, name: str, where: FieldPath) -> Node:
    other = scopes.leaf(node, name, where)
    if not other.spec.outputs:
        message = f"{other.path} keeps no files. Name those that it passes on in its outputs."
        raise GraphError(where, message)
    return other


def _upstream(node: Node) -> list[Node]:
    return [node.each, *_upstream(node.each)] if node.each else []


def _wait_for(node: Node, other: Node, where: FieldPath) -> None:
    if other is node:
        message = "A step cannot take its own outputs, but for those of cycle: Previous."
        raise GraphError(where, message)
    for mine, theirs in zip(reversed(node.chain()), reversed(other.chain()), strict=False):
        if mine is not theirs:
            mine.needs += [theirs] * (theirs not in mine.needs)
            return


def _link_ending(node: Node) -> None:
    node.closing = node.children
    if node.repeat and node.repeat.end_after:
        where = (*node.where, "repeat", "endAfter")
        if not node.children:
            raise GraphError(where, "endAfter names one of a loop's steps, and this has none.")
        kept = closure([scopes.sibling(node, node.repeat.end_after, where)])
        node.closing = [child for child in node.children if child in kept]


def _check_expressions(node: Node) -> None:
    if node.when and node.parent:
        scopes.check(node.when, node.parent, node.in_sight(), (*node.where, "when"))
    if node.until:
        scopes.check(node.until, node, node.in_sight(), (*node.where, "repeat", "until"))
