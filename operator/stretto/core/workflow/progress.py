"""Moves a workflow on: begins the steps that are due, ends those that are over, turns its loops."""

import math

from stretto.api import units
from stretto.api.workflow import MAX_CYCLES
from stretto.core import admission, events
from stretto.core.endings import ADMISSION_GRACE
from stretto.core.journal import StepRecord
from stretto.core.members import State
from stretto.core.stage import Ending
from stretto.core.workflow import (
    amendments,
    habits,
    holders,
    lessons,
    lineage,
    opening,
    pairing,
    terms,
    values,
)
from stretto.core.workflow.expressions import Expression, ExpressionError
from stretto.core.workflow.holders import Step
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.opening import StepError
from stretto.core.workflow.state import Workflow

# Loops whose steps are all skipped turn at once, and must not keep other workflows waiting.
_MOVES_AT_ONCE = 50


def advance(workflow: Workflow, now: float) -> None:
    workflow.move_at = math.inf
    if not workflow.active or (workflow.unopened and not _admit(workflow, now)):
        return
    for _ in range(_MOVES_AT_ONCE):
        if not (workflow.active and _move(workflow, workflow.root, now)):
            return
        workflow.changes += 1
        workflow.share_at = now
    workflow.move_at = now + 1e-3


def problems(workflow: Workflow) -> list[admission.Problem]:
    pools = {name: pool.resource.spec for name, pool in workflow.pools.items()}
    closed = [name for name, pool in pools.items() if not pool.admits(workflow.namespace_labels)]
    return [
        problem._replace(message=f"{node.path}: {problem.message}")
        for node in workflow.root.leaves()
        for problem in admission.problems(amendments.amended(workflow.spec, node), pools, closed)
    ]


def _admit(workflow: Workflow, now: float) -> bool:
    """A last step that fits no pool should not come to light after days."""
    if not (found := problems(workflow)):
        workflow.unopened = False
    elif now < workflow.resumed + ADMISSION_GRACE:
        workflow.move_at = workflow.resumed + ADMISSION_GRACE
    else:
        _end(workflow, Ending(now, False, *found[0][1:]))
    return not found


def reset(workflow: Workflow, top: Node) -> None:
    for node in top.walk():
        place = workflow.places[node]
        place.state, place.cycle, place.earlier = "pending", 0, {}
        place.last = node.repeat is not None and node.repeat.times == 1


def _move(workflow: Workflow, node: Node, now: float) -> bool:
    """Whether anything has changed, in the node or below it."""
    place = workflow.places[node]
    try:
        if place.state == "pending":
            _begin(workflow, node, now)
            return True
        if place.over:
            return False
        moved, finished = (_move_group if node.children else _move_leaf)(workflow, node, now)
        if finished:
            _end_cycle(workflow, node, now)
        return moved or finished
    except StepError as error:
        _fail(workflow, node, error, now)
        return False


def _begin(workflow: Workflow, node: Node, now: float) -> None:
    place = workflow.places[node]
    if node.each and workflow.places[node.each].state == "skipped":
        cause = f"so was {node.each.path}"
    elif (when := node.expression("when")) and not _holds(workflow, when, node, "when"):
        cause = f"`{when.text}` is false"
    else:
        place.state = "running"
        return
    for inner in node.walk():
        workflow.places[inner].state = "skipped"
    workflow.announce_of(node, now, "StepSkipped", f"{node.path} is skipped: {cause}.")


def _move_group(workflow: Workflow, node: Node, now: float) -> tuple[bool, bool]:
    moved, children = False, workflow.children_now(node)
    for child in children:
        if workflow.active and _is_due(workflow, child):
            moved |= _move(workflow, child, now)
    return moved, workflow.active and all(workflow.places[child].over for child in children)


def _is_due(workflow: Workflow, node: Node) -> bool:
    each = node.each
    fed = each is None or each in workflow.running or workflow.places[each].over
    return fed and all(workflow.places[other].over for other in node.needs)


def _move_leaf(workflow: Workflow, node: Node, now: float) -> tuple[bool, bool]:
    place = workflow.places[node]
    if (step := workflow.running.get(node)) is None:
        # Its `until` has failed, and is tried again.
        if place.latest and place.latest.cycles == workflow.cycles(node):
            return False, True
        return opening.open_step(workflow, node, now), False
    if step.ending is None or not step.settled:
        return False, False
    if not step.ending.succeeded:
        raise StepError(step.ending.reason, step.ending.message)
    if node.each and not workflow.places[node.each].over:
        return False, False
    _close(workflow, step, now)
    return True, True


def _close(workflow: Workflow, step: Step, now: float) -> None:
    node, place = step.node, workflow.places[step.node]
    del workflow.running[node]
    took = now - step.started if place.latest else 0.0
    place.lesson = lessons.of_finished(step, place.lesson, took)
    place.latest = lineage.outcome(step)
    if node.loops():
        lessons.add_up(step, now)
        workflow.habits[node] = habits.learn(step, workflow.habits.get(node))
    if node.watched:
        workflow.summaries[node] = step.summaries
    for name, use in step.uses.items():
        last = workflow.settled[name]
        if use.trouble or use.succeeded:
            last.setbacks, last.avoid_until = use.setbacks, use.avoid_until
            last.trouble = use.trouble
    workflow.record(record(step, now))
    for other in workflow.running.values():
        if other.node.each is node:
            pairing.align(workflow, other, now)


def record(step: Step, now: float) -> StepRecord:
    members, ending = step.members, step.ending
    return StepRecord(
        *(step.node.path, list(step.run.cycles), step.resource.metadata.name, step.store_path),
        start=step.created,
        end=ending.time if ending else None,
        share=step.deadline,
        total=members.total,
        succeeded=members.count(State.SUCCEEDED),
        failed=members.count(State.FAILED),
        cost=step.cost(now),
    )


def _end_cycle(workflow: Workflow, node: Node, now: float) -> None:
    place, repeat, until = workflow.places[node], node.repeat, node.expression("until")
    place.runs += 1
    try:
        enough = bool(until and not place.last and _holds(workflow, until, node, "until"))
        if repeat and not (enough or place.last) and place.runs >= MAX_CYCLES:
            raise StepError(
                "TooManyCycles", f"It has run {MAX_CYCLES:,} cycles, which is the limit."
            )
    except StepError:
        place.runs -= 1
        raise
    if enough and until:
        message = f"{node.path} has converged in cycle {place.cycle}: `{until.text}` is true."
        workflow.announce_of(node.parent or node, now, "Converged", message)
    if repeat is None or place.last or (enough and not repeat.end_after):
        place.state = "done"
        for child in set(node.children).difference(workflow.children_now(node)):
            for inner in child.walk():
                workflow.places[inner].state = "skipped"
        if node.parent is None:
            message = f"All steps are done, in {units.span(now - workflow.opened)}."
            _end(workflow, Ending(now, True, "StepsSucceeded", message))
        return
    leaves = node.leaves()
    sources = (s for leaf in leaves for s in (*leaf.inputs.values(), leaf.table) if s)
    wanted = {source.node for source in sources if source.loop is node}
    for other in wanted:
        latest = workflow.places[other].latest
        if latest and latest.cycles[: len(node.loops()) - 1] == workflow.cycles(node)[:-1]:
            place.earlier[other.path] = latest
    for child in node.children:
        reset(workflow, child)
    place.cycle += 1
    place.last = enough or place.cycle + 1 == repeat.times


def _holds(workflow: Workflow, expression: Expression, node: Node, field: str) -> bool:
    try:
        return values.holds(workflow, expression, node if field == "until" else node.parent or node)
    except ExpressionError as error:
        message = f"Its {field}, `{expression.text}`, cannot be evaluated: {error}."
        way_out = f'To correct it, set {field} in spec.amendments["{node.path}"], and retry.'
        raise StepError("ExpressionFailed", f"{message} {way_out}") from None


def on_table_read(workflow: Workflow, event: events.TableRead) -> None:
    for node in [node for node in workflow.reading if node.path == event.step]:
        workflow.move_at = event.time
        try:
            opening.on_table_read(workflow, node, event)
        except StepError as error:
            _fail(workflow, node, error, event.time)


def _fail(workflow: Workflow, node: Node, error: StepError, now: float) -> None:
    if workflow.ending is None:
        message = f"{holders.label(node, workflow.cycles(node))}: {error}"
        _end(workflow, Ending(now, False, error.reason, message))


def _end(workflow: Workflow, ending: Ending) -> None:
    """Steps that are still running are suspended, so that a rerun finds what they have done."""
    workflow.ending = ending
    workflow.announce(*ending[:1], ending.reason, ending.message, warning=not ending.succeeded)
    terms.pass_on(workflow, ending.time)


def forget_finished(workflow: Workflow) -> list[Step]:
    """Those whose end is shown and whose workers are gone. Only what they cost is kept."""
    running = set(workflow.running.values())
    gone = [s for s in workflow.steps.values() if s.shown and s.done and s not in running]
    for step in gone:
        del workflow.steps[step.uid]
        workflow.changes += step.revision + 1
        for name, use in step.uses.items():
            workflow.settled[name].cost_of_ended += use.cost_of_ended
            workflow.settled[name].succeeded += use.succeeded
            workflow.places[step.node].cost += use.cost_of_ended
    return gone
