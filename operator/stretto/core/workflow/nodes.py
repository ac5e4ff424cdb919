"""A workflow's steps as a tree, with what each waits for and takes from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import ValidationError

from stretto.api.files import Input
from stretto.api.stage import EnsembleStageSpec
from stretto.api.workflow import Repeat
from stretto.core.workflow.expressions import Expression

FieldPath = tuple[str | int, ...]


class GraphError(ValueError):
    """`path` leads from the workflow to the field at fault, or to what `cause` is about."""

    def __init__(self, path: FieldPath, message: str, cause: ValidationError | None = None) -> None:
        super().__init__(message)
        self.path, self.cause = path, cause


class Source(NamedTuple):
    """Outputs of another step."""

    node: "Node"
    # The loop whose previous cycle is meant, and the step that stands in for it at first.
    loop: "Node | None"
    first: "Node | None"
    everyone: bool
    path: str | None


@dataclass(eq=False, repr=False)
class Node:
    """A step. The root is the workflow itself, and has no name."""

    name: str
    where: FieldPath
    parent: "Node | None"
    repeat: Repeat | None = None
    when: Expression | None = None
    until: Expression | None = None
    corrected: dict[str, Expression] = field(default_factory=dict)
    """What amendments put in place of `when` and `until`."""
    children: list["Node"] = field(default_factory=list)
    """Each stands after those that it waits for."""
    needs: list["Node"] = field(default_factory=list)
    each: "Node | None" = None
    closing: list["Node"] = field(default_factory=list)
    """The children that run in the last cycle."""

    # The rest is for a leaf. In its spec, what comes from other steps has a stand-in path.
    declared: EnsembleStageSpec | None = None
    written: frozenset[str] = frozenset()
    """The fields that its spec names. For some of the others, the workflow's hold."""
    inputs: dict[int, Source] = field(default_factory=dict)
    table: Source | None = None
    pod: int = 0
    """Leaves with the same number can use each other's workers."""
    mounted: list[Input] = field(default_factory=list)
    """What their pods mount, for all of them."""
    watched: bool = False
    """Whether some expression may read its summaries."""

    def __post_init__(self) -> None:
        above = self.parent.path if self.parent else ""
        self.path: str = f"{above}.{self.name}" if above else self.name

    @property
    def spec(self) -> EnsembleStageSpec:
        assert self.declared is not None
        return self.declared

    def expression(self, field: Literal["when", "until"]) -> Expression | None:
        return self.corrected.get(field) or (self.when if field == "when" else self.until)

    @property
    def conditional(self) -> bool:
        return any(link.when or link.until for link in self.chain())

    @property
    def awaited(self) -> list["Node"]:
        return [*self.needs, self.each] if self.each else self.needs

    def closes_with(self, child: "Node") -> bool:
        return self.closing is self.children or child in self.closing

    def chain(self) -> list["Node"]:
        """Itself, then the groups around it, then the root."""
        return [self, *self.parent.chain()] if self.parent else [self]

    def loops(self) -> list["Node"]:
        """Those that it runs in, outermost first."""
        return [node for node in reversed(self.chain()) if node.repeat]

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if not node.children]

    def finished_before(self) -> set["Node"]:
        """The steps that are over, in this cycle, when this one starts."""
        direct = []
        for node in self.chain():
            link: Node | None = node
            while link:
                direct += link.needs
                link = link.each
        return {inner for node in closure(direct) for inner in node.walk()}

    def in_sight(self) -> set["Node"]:
        """The steps that may have run before it: those, and all that share a loop with it."""
        return self.finished_before() | {node for loop in self.loops()[:1] for node in loop.walk()}


def closure(nodes: list[Node]) -> set[Node]:
    """These, and all that they wait for."""
    found, rest = set[Node](), list(nodes)
    while rest:
        if (node := rest.pop()) not in found:
            found.add(node)
            rest += node.awaited
    return found
