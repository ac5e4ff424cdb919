"""Starts a run of a step: finds its inputs and its members, and gives it the waiting workers."""

import numpy as np

from stretto.core import events, handover, results, vetting
from stretto.core.admission import Problem
from stretto.core.design import Design
from stretto.core.instructions import ReadTable
from stretto.core.planning.plan import Note
from stretto.core.workflow import amendments, habits, holders, lineage, pairing, terms
from stretto.core.workflow import vetting as fitting
from stretto.core.workflow.holders import Bench, Run, Step
from stretto.core.workflow.nodes import Node, Source
from stretto.core.workflow.state import Outcome, Workflow


class StepError(Exception):
    """A step cannot go on, for a cause that no check could have found beforehand."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def open_step(workflow: Workflow, node: Node, now: float) -> bool:
    """False if it has to wait for its table. Raises StepError."""
    table = _table_path(workflow, node)
    if (design := _design(workflow, node, table)) is None:
        return False
    _check_pairing(workflow, node, design)
    found = [_find(workflow, node, source, design.size, now) for source in node.inputs.values()]
    run = Run(
        workflow.steps_opened,
        workflow.cycles(node),
        sources=tuple(directory for directory, _ in found),
        singles=tuple(outcome is not None and outcome.size == 1 for _, outcome in found),
        table=table,
        ensemble=lineage.ensemble(workflow, node, design.size, table),
    )
    workflow.steps_opened += 1
    step = workflow.running[node] = admit(workflow, node, run, design, now)
    for name, last in workflow.settled.items():
        if last.trouble:
            use = step.uses[name]
            use.setbacks, use.avoid_until, use.trouble = (
                last.setbacks,
                last.avoid_until,
                last.trouble,
            )
    paired = zip(node.inputs.values(), found, strict=True)
    own = [outcome for source, (_, outcome) in paired if outcome and not source.everyone]
    chosen = step.members.chosen
    results.leave_out(step, chosen[np.flatnonzero(lineage.absent(workflow, step, own)[chosen])])
    habits.apply(workflow.habits.get(node), step)
    pairing.align(workflow, step, now)
    handover.take_enough(step, now)
    return True


def admit(workflow: Workflow, node: Node, run: Run, design: Design, now: float) -> Step:
    step = Step(workflow, node, run, terms.of_step(workflow, node, run), design, now)
    step.bench = bench_for(workflow, node, now)
    workflow.steps[step.uid] = step
    return step


def bench_for(workflow: Workflow, node: Node, now: float) -> Bench:
    if node.pod not in workflow.benches:
        workflow.benches[node.pod] = Bench(workflow, node, terms.of_bench(workflow, node), now)
    return workflow.benches[node.pod]


def _latest(workflow: Workflow, node: Node, source: Source) -> tuple[Node, Outcome | None]:
    if source.loop is None:
        return source.node, _current(workflow, node, source.node)
    if earlier := workflow.places[source.loop].earlier.get(source.node.path):
        return source.node, earlier
    if source.first is None:
        return source.node, None
    return source.first, _current(workflow, node, source.first)


def _current(workflow: Workflow, node: Node, other: Node) -> Outcome | None:
    """A step that is skipped in this cycle must not pass an earlier cycle's outputs off as new."""
    latest, shared = workflow.places[other].latest, len({*node.loops()} & {*other.loops()})
    return latest if latest and latest.cycles[:shared] == workflow.cycles(node)[:shared] else None


def _find(
    workflow: Workflow, node: Node, source: Source, size: int, now: float
) -> tuple[str | None, Outcome | None]:
    """The directory of the run that an input is from, and its outcome if it has ended."""
    if source.loop is None and (upstream := workflow.running.get(source.node)):
        return upstream.store_path, None
    other, outcome = _latest(workflow, node, source)
    if outcome is None:
        if source.loop is None or source.first:
            message = f"{other.path} was skipped, so {node.path} runs without its outputs."
            workflow.announce_of(node, now, "InputLeftOut", message, warning=True)
        return None, None
    if not source.everyone and (cause := fitting.own_mismatch(node, size, other, outcome.size)):
        raise StepError("InvalidSteps", cause)
    return holders.run_path(workflow.store_path, other, outcome.cycles), outcome


def _check_pairing(workflow: Workflow, node: Node, design: Design) -> None:
    if node.each is None:
        return
    upstream, latest = workflow.running.get(node.each), workflow.places[node.each].latest
    size = upstream.members.size if upstream else latest.size if latest else 0
    if cause := fitting.each_mismatch(node, design.size, size):
        raise StepError("InvalidSteps", cause)


def _table_path(workflow: Workflow, node: Node) -> str | None:
    if node.table is None:
        return None
    other, outcome = _latest(workflow, node, node.table)
    if outcome is None:
        raise StepError("InvalidTable", f"Its table is from {other.path}, which was skipped.")
    if cause := fitting.table_mismatch(other, outcome.size):
        raise StepError("InvalidTable", cause)
    directory = holders.run_path(workflow.store_path, other, outcome.cycles)
    return f"{directory}/members/0/{node.table.path}"


def _design(workflow: Workflow, node: Node, table: str | None) -> Design | None:
    source = node.spec.members.table
    if source is None and node not in workflow.designs:
        workflow.designs[node] = Design(node.spec.members)
    if source is None or (node in workflow.designs and workflow.tables.get(node) == table):
        return workflow.designs[node]
    if node not in workflow.reading:
        workflow.reading[node] = None
        source = source.model_copy(update={"path": table}) if table else source
        workflow.out.append(ReadTable(workflow.uid, node.path, source))
    return None


def on_table_read(workflow: Workflow, node: Node, event: events.TableRead) -> None:
    """Raises StepError."""
    if isinstance(event.table, Note):
        if not event.final:
            workflow.reading[node] = event.table
            return
        del workflow.reading[node]
        raise StepError(*event.table)
    del workflow.reading[node]
    spec = amendments.amended(workflow.spec, node)
    design = vetting.design(spec, event.table)
    # A quorum that a smaller table cannot meet is for the stage to fail on, and can be amended.
    lenient = spec.model_copy(update={"quorum": None})
    found = [design] if isinstance(design, Problem) else vetting.problems(lenient, design)
    if found or isinstance(design, Problem):
        raise StepError(found[0].reason, found[0].message)
    workflow.designs[node] = design
    if table := _table_path(workflow, node):
        workflow.tables[node] = table
