"""What remains of a workflow, laid out along its critical path. Times are seconds from now."""

from collections.abc import Mapping

from stretto.core.workflow.nodes import Node
from stretto.core.workflow.state import Workflow

# A loop with no `times` is expected to go on for as long again as it has, and at least this long.
_UNBOUNDED = 4


def runs_ahead(workflow: Workflow) -> dict[Node, int]:
    """By step: its runs that have yet to begin."""
    runs = {}

    def count(node: Node, whole: int, current: bool) -> None:
        later = _cycles_after(workflow, node) if current else 0
        full, closing = whole * (_cycles(node) - 1) + max(later - 1, 0), whole + (later > 0)
        if not node.children:
            runs[node] = full + closing + (current and node not in workflow.running)
        for child in node.children:
            unfinished = current and workflow.is_in_cycle(child) and not workflow.places[child].over
            count(child, full + closing * node.closes_with(child), unfinished)

    count(workflow.root, 0, True)
    return runs


def _cycles(node: Node) -> int:
    return (node.repeat.times or _UNBOUNDED) if node.repeat else 1


def _cycles_after(workflow: Workflow, node: Node) -> int:
    place = workflow.places[node]
    if node.repeat is None or place.last or place.over:
        return 0
    return (node.repeat.times or max(2 * place.cycle + 1, _UNBOUNDED)) - place.cycle - 1


class Schedule:
    """A step that follows another member by member is laid out after it, to be safe."""

    def __init__(
        self, workflow: Workflow, whole: Mapping[Node, float], rest: Mapping[Node, float]
    ) -> None:
        """`whole` is the time of one run of each step; `rest`, what is left of those that run."""
        self._workflow, self._whole, self._rest = workflow, whole, rest
        self._fresh: dict[Node, float] = {}
        self._cycle: dict[Node, tuple[float, float]] = {}
        self._left: dict[Node, float] = {}
        self._current: dict[Node, float] = {}
        self._starts: dict[Node, float] = {}
        self._fresh_starts: dict[Node, float] = {}
        self._tails: dict[Node, dict[Node, float]] = {}
        self._lay_out(workflow.root)
        self.length = self._left[workflow.root]

    def _lay_out(self, node: Node) -> None:
        for child in node.children:
            self._lay_out(child)
        if node.children:
            full = closing = 0.0
            # Only a loop, and what is in one, ever starts afresh.
            if node.loops():
                full = closing = _longest(node.children, self._fresh, self._fresh_starts)
            if node.closing is not node.children:
                closing = _longest(node.closing, self._fresh, {})
            now = self._workflow.children_now(node)
            current = _longest(now, self._left, self._starts)
        else:
            full = closing = self._whole.get(node, 0.0)
            current = self._rest.get(node, full)
        self._cycle[node] = full, closing
        self._fresh[node] = closing
        self._left[node] = self._current[node] = (
            0.0 if self._workflow.places[node].over else current
        )
        if node.repeat:
            self._fresh[node] += (_cycles(node) - 1) * full
            self._left[node] += self._later(node)

    def _later(self, node: Node) -> float:
        cycles, (full, closing) = _cycles_after(self._workflow, node), self._cycle[node]
        return (cycles - 1) * full + closing if cycles else 0.0

    def end(self, node: Node) -> float:
        """Of its run in the current cycle."""
        return self._start(node) + self._current[node]

    def _start(self, node: Node) -> float:
        return sum(self._starts.get(link, 0.0) for link in node.chain())

    def tail(self, node: Node) -> float:
        """The longest that anything takes which has to wait for that end."""
        if node.parent is None:
            return 0.0
        if node.parent not in self._tails:
            tails = self._tails[node.parent] = {}
            for other in reversed(self._workflow.children_now(node.parent)):
                through = self._left[other] + tails.get(other, 0.0)
                for each in other.awaited:
                    tails[each] = max(tails.get(each, 0.0), through)
        return self._later(node) + self._tails[node.parent].get(node, 0.0) + self.tail(node.parent)

    def next_start(self, leaf: Node) -> float:
        """Of a run that has yet to begin."""
        workflow, chain = self._workflow, leaf.chain()
        due = all(workflow.is_in_cycle(link) for link in chain)
        if due and not workflow.places[leaf].over and leaf not in workflow.running:
            return self._start(leaf)
        offset = 0.0
        for link in chain:
            if _cycles_after(workflow, link):
                return self.end(link) + offset
            offset += self._fresh_starts.get(link, 0.0)
        return self.length


def _longest(nodes: list[Node], seconds: Mapping[Node, float], starts: dict[Node, float]) -> float:
    ends: dict[Node, float] = {}
    for node in nodes:
        awaited = node.awaited
        starts[node] = start = max(map(ends.__getitem__, awaited)) if awaited else 0.0
        ends[node] = start + seconds[node]
    return max(ends.values())
