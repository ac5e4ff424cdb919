"""What is wrong with a workflow's steps in themselves, found before any of them runs."""

from collections.abc import Iterator, Mapping

from stretto.api.workflow import EnsembleWorkflowSpec
from stretto.core import vetting
from stretto.core.admission import Problem
from stretto.core.design import Design
from stretto.core.workflow import corrections, scopes
from stretto.core.workflow.nodes import FieldPath, GraphError, Node
from stretto.parameters.table import Table


def designs(root: Node, tables: Mapping[Node, Table]) -> dict[Node, Design] | Problem:
    """Of the steps whose members are known already: all but those with a table not at hand."""
    found = {}
    for node in root.leaves():
        if node.spec.members.table is None or node in tables:
            design = vetting.design(node.spec, tables.get(node))
            if isinstance(design, Problem):
                return located(node, design)
            found[node] = design
    return found


def problems(spec: EnsembleWorkflowSpec, root: Node, known: Mapping[Node, Design]) -> list[Problem]:
    found = list(amendment_problems(spec, root))
    sizes = {node: design.size for node, design in known.items()}
    for node in root.leaves():
        found += [located(node, each) for each in vetting.problems(node.spec, known.get(node))]
        for index, source in node.inputs.items():
            for other in filter(None, (source.node, source.first)):
                if not source.everyone and node in sizes and other in sizes:
                    where = (*node.where, "spec", "inputs", index)
                    found += _problem(where, own_mismatch(node, sizes[node], other, sizes[other]))
        if node.each and node in sizes and node.each in sizes:
            message = each_mismatch(node, sizes[node], sizes[node.each])
            found += _problem((*node.where, "afterEach"), message)
        for other in filter(None, (node.table.node, node.table.first) if node.table else ()):
            where = (*node.where, "spec", "members", "table")
            found += _problem(where, table_mismatch(other, sizes.get(other, 1)))
    return found


def amendment_problems(spec: EnsembleWorkflowSpec, root: Node) -> Iterator[Problem]:
    errors = corrections.apply(spec, root)
    for name, amendment in spec.amendments.items():
        try:
            if amendment.model_dump(exclude_none=True, exclude=set(corrections.FIELDS)):
                scopes.leaf(root, name, ("spec", "amendments", name))
        except GraphError as error:
            errors.append(error)
    return (Problem(error.path, "InvalidSteps", str(error)) for error in errors)


def located(node: Node, problem: Problem) -> Problem:
    """A stage's problem as a step's."""
    return problem._replace(path=(*node.where, *problem.path))


def each_mismatch(node: Node, size: int, upstream: int) -> str | None:
    if size == upstream or node.each is None:
        return None
    return (
        f"afterEach pairs members off, but {node.path} has {size:,} and {node.each.path} has "
        f"{upstream:,}. Give both the same members, or use after."
    )


def own_mismatch(node: Node, size: int, other: Node, theirs: int) -> str | None:
    if theirs in (1, size):
        return None
    return (
        f"Each of the {size:,} members of {node.path} is to take its own outputs from "
        f"{other.path}, which has {theirs:,}. Give both the same members, or write members: All."
    )


def table_mismatch(other: Node, size: int) -> str | None:
    if size == 1:
        return None
    return f"A table comes from a step with one member, and {other.path} has {size:,}."


def _problem(where: FieldPath, message: str | None) -> list[Problem]:
    return [Problem(where, "InvalidSteps", message)] if message else []
