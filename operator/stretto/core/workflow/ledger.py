"""A workflow's ledger. Its head holds the heads of the steps that are live, so that one write
commits a step's end, the next one's start and the workers that go from one to the other.

Each step's head is also copied to a Ledger of its own, for the commands that read a stage.
"""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from stretto.api.ledger import LedgerSpec, head_name
from stretto.core import ledger, recovery, results
from stretto.core.design import Design
from stretto.core.journal import Journal, StepRecord, Trace, WorkerRecord
from stretto.core.ledger import Stored, UnreadableLedgerError, Write
from stretto.core.stage import Ending, Stage
from stretto.core.tally import Tally
from stretto.core.workflow import holders, opening, pairing, progress
from stretto.core.workflow.holders import Run
from stretto.core.workflow.state import Lesson, Outcome, Place, Workflow


def prepare(workflow: Workflow, now: float) -> Write:
    # However many steps run side by side, their newest records have to fit in one object.
    share = 1 / (1 + len(workflow.steps) // 3)
    own = ledger.draft(workflow.uid, workflow.journal, [], 0.5)
    parts = {
        uid: ledger.draft_stage(step, now, None, share) for uid, step in workflow.steps.items()
    }
    running = set(workflow.running.values())
    head = own.head | {
        "time": now,
        **{name: getattr(workflow, name) for name in _AS_THEY_ARE},
        "digest": _digest(workflow),
        "said": sorted(workflow.said),
        "tally": workflow.tally.pack(),
        "workers": [],
        "places": {node.path: vars(place) for node, place in workflow.places.items()},
        "settled": _uses(workflow.settled),
        "steps": [
            (step.node.path, step.run, step in running, parts[uid].head)
            for uid, step in workflow.steps.items()
        ],
        "benches": [
            (bench.node.path, _uses(bench.uses), ledger.worker_rows(bench))
            for bench in workflow.benches.values()
        ],
        # For reports, which do not replay the steps.
        "live": [progress.record(step, now) for step in workflow.running.values()],
        "lives": [worker.life(now, ended=False) for worker in workflow.workers.values()],
    }
    return Write(workflow.revision, ledger.pack(head), [own, *parts.values()])


_AS_THEY_ARE = (
    *("created", "opened", "started", "rerun", "deadline", "ending"),
    *("unopened", "steps_opened", "workers_requested"),
)


def _uses(uses: Mapping[str, Any]) -> dict[str, tuple[int, float]]:
    return {name: (use.succeeded, use.cost_of_ended) for name, use in uses.items()}


def _digest(workflow: Workflow) -> str:
    steps = [step.model_dump(exclude_defaults=True) for step in workflow.spec.steps]
    return hashlib.sha256(json.dumps(steps, sort_keys=True).encode()).hexdigest()[:16]


def restore(workflow: Workflow, objects: Mapping[str, LedgerSpec], now: float) -> None:
    """Raises UnreadableLedgerError."""
    stored = Stored(workflow.uid, objects)
    head, nodes = stored.head, {node.path: node for node in workflow.places}
    if head["digest"] != _digest(workflow):
        raise UnreadableLedgerError(
            f"Ledger {head_name(workflow.uid)} was written for other steps. Put spec.steps back as "
            "it was, or create a new workflow."
        )
    for name in _AS_THEY_ARE:
        setattr(workflow, name, head[name])
    workflow.ending = Ending(*head["ending"]) if head["ending"] else None
    workflow.deadline = workflow.spec.deadline_time(workflow.opened)
    workflow.said = set(head["said"])
    workflow.tally = Tally.unpack(head["tally"])
    workflow.journal = Journal(head["chunks"], stored.tail())
    workflow.places = {nodes[path]: _place(row) for path, row in head["places"].items()}
    _restore_uses(workflow.settled, head["settled"])
    for path, uses, rows in head["benches"]:
        bench = opening.bench_for(workflow, nodes[path], now)
        _restore_uses(bench.uses, uses)
        bench.committed = sum(cost for _, cost in uses.values())
        recovery.restore_workers(bench, ledger.workers(rows), now)
    for path, row, running, step_head in head["steps"]:
        node, run = nodes[path], Run(row[0], tuple(row[1]), tuple(row[2]), tuple(row[3]), *row[4:])
        own = Stored(holders.run_uid(workflow.uid, run.number), objects, step_head)
        design = Design(node.spec.members, own.table())
        step = opening.admit(workflow, node, run, design, now)
        step.created = own.head["created"]
        recovery.restore(step, own, own.records(), now)
        if running:
            workflow.running[node], workflow.designs[node] = step, design
            workflow.tables |= {node: run.table} if run.table else {}
    for node in workflow.root.leaves():
        if step_of_node := workflow.running.get(node):
            pairing.align(workflow, step_of_node, now)
        if node.watched and (latest := workflow.places[node].latest):
            workflow.summaries[node] = _summaries(workflow, latest, objects)


def _restore_uses(uses: Mapping[str, Any], rows: dict[str, tuple[int, float]]) -> None:
    for name, (succeeded, cost) in rows.items():
        uses[name].succeeded, uses[name].cost_of_ended = succeeded, cost


def _place(row: dict[str, Any]) -> Place:
    place = Place(**row)
    return dataclasses.replace(
        place,
        lesson=place.lesson and Lesson(*place.lesson),
        latest=place.latest and _outcome(place.latest),
        earlier={path: _outcome(each) for path, each in place.earlier.items()},
    )


def _outcome(row: Any) -> Outcome:
    return Outcome(row[0], tuple(row[1]), *row[2:])


def _summaries(
    workflow: Workflow, latest: Outcome, objects: Mapping[str, LedgerSpec]
) -> dict[int, str] | None:
    uid = holders.run_uid(workflow.uid, latest.number)
    step: Stage | None = workflow.steps.get(uid)
    return step.summaries if step else results.summaries(Stored(uid, objects).records())


def trace(stored: Stored) -> Trace:
    """The workflow's story. Its attempts are in the ledgers of its steps."""
    head = stored.head
    live = [StepRecord(*row) for row in head["live"]]
    lives = [WorkerRecord(*row) for row in head["lives"]]
    finished = head["ending"][0] if head["ending"] else None
    records = [*stored.records(), *live, *lives]
    return ledger.trace(head["created"], head["deadline"], finished, records)
