"""Takes a workflow's events to the steps that they are about, and then looks at the whole."""

import math
from dataclasses import replace

from stretto.core import events, provisioning, recovery, repricing
from stretto.core.planning.plan import Request
from stretto.core.pool import Pool
from stretto.core.stages import Stages
from stretto.core.workflow import (
    corrections,
    edits,
    graph,
    ledger,
    lessons,
    line,
    outlook,
    pairing,
    progress,
    shares,
    status,
    terms,
    warmth,
)
from stretto.core.workflow.holders import Bench, Step
from stretto.core.workflow.state import Workflow

# Steps that run side by side each make plans, and the whole need not be looked at after each.
# Looking takes the longer the more steps there are, so this many seconds pass for each of them.
_SHARING_SPACING = 0.05
# A step ends, the next begins, and its bench is tended. Whatever is left asks for a tick.
_PASSES = 3


class Conductor:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages

    def take_up(self, event: events.WorkflowAdded, pools: dict[str, Pool]) -> Workflow:
        """Raises GraphError, or UnreadableLedgerError."""
        root, now = graph.build(event.resource.spec), event.time
        workflow = Workflow(event.resource, event.stage, root, pools, now)
        workflow.namespace_labels = event.namespace_labels
        corrections.apply(workflow.spec, root)
        progress.reset(workflow, root)
        if event.ledger:
            ledger.restore(workflow, event.ledger, now)
            edits.consider_rerun(workflow, now)
            terms.pass_on(workflow, now)
        for node in root.leaves():
            if design := event.designs.get(node.path):
                workflow.designs.setdefault(node, design)
        self._enrol(workflow, now)
        return workflow

    def handle(self, workflow: Workflow, event: events.StageEvent) -> None:
        now, concerned = event.time, None
        if isinstance(event, events.WorkerEvent):
            concerned = self._on_worker_event(workflow, event)
        elif isinstance(event, events.PlanMade) and (concerned := workflow.steps.get(event.stage)):
            _on_plan_made(workflow, concerned, event)
        elif isinstance(event, events.WorkflowEdited):
            edits.apply(workflow, event.resource, now)
        elif isinstance(event, events.TableRead):
            progress.on_table_read(workflow, event)
        elif isinstance(event, events.StepShown) and (step := workflow.steps.get(event.step)):
            step.shown = step.done
        elif isinstance(event, events.NamespaceSeen) and event.labels != workflow.namespace_labels:
            workflow.namespace_labels = event.labels
            workflow.stir(now)
            for holder in workflow.holders():
                holder.namespace_labels = event.labels
                self._stages.replan(holder, now)
        self._settle(workflow, concerned, now)

    def _on_worker_event(self, workflow: Workflow, event: events.WorkerEvent) -> Step | None:
        holder = workflow.holder(event.worker)
        if isinstance(holder, Bench):
            self._stages.tell(holder, holder.workers[event.worker], event)
            holder.wake_by(event.time)
        elif isinstance(holder, Step):
            publishing = []
            if isinstance(event, events.PublishEnded):
                answered = event.member, *(each.member for each in event.also)
                publishing = [member for member in answered if member in holder.unpublished]
            self._stages.on_worker_event(holder, event)
            for member in publishing:
                pairing.on_published(workflow, holder, member, event.time)
            return holder
        return None

    def _settle(self, workflow: Workflow, concerned: Step | None, now: float) -> None:
        for _ in range(_PASSES):
            if now >= workflow.move_at:
                progress.advance(workflow, now)
            if now >= workflow.share_at:
                _share_out(workflow, now)
            self._enrol(workflow, now)
            line.review(workflow, now)
            for step in list(workflow.steps.values()):
                if step is concerned or line.is_due(workflow, step, now):
                    self._stages.settle(step, now)
                    if step.settled and workflow.active and workflow.running.get(step.node) is step:
                        workflow.move_at = now
            concerned = None
            # Not before the next step has had its pick of the workers.
            if now < workflow.move_at:
                for bench in workflow.benches.values():
                    if now >= bench.wake_at:
                        self._tend(workflow, bench, now)
            if now < workflow.wake_at:
                break
        for step in progress.forget_finished(workflow):
            self._stages.remove(step, now)

    def _enrol(self, workflow: Workflow, now: float) -> None:
        for holder in workflow.holders():
            if holder.uid not in self._stages.by_uid:
                self._stages.add(holder, now)

    def _tend(self, workflow: Workflow, bench: Bench, now: float) -> None:
        bench.wake_at = math.inf
        recovery.stop_waiting(bench, now)
        repricing.follow(bench, now)
        self._stages.inspect(bench, now)
        self._claim(workflow, bench, now)
        warmth.thin_out(workflow, bench, now)
        warmth.prepare(workflow, bench, now)
        self._claim(workflow, bench, now)

    def _claim(self, workflow: Workflow, bench: Bench, now: float) -> None:
        missing = warmth.missing(workflow, bench, now)
        bench.requests = [Request(pool, count) for pool, (_, count) in missing.items()]
        self._stages.claim(bench, now)


def _on_plan_made(workflow: Workflow, step: Step, event: events.PlanMade) -> None:
    provisioning.on_plan_made(step, replace(event, plan=lessons.emboldened(event.plan)))
    if step.active:
        place = workflow.places[step.node]
        place.lesson = lessons.of_running(step, place.lesson)
        due = max(event.time, workflow.shared_at + _SHARING_SPACING * len(workflow.places))
        workflow.share_at = min(workflow.share_at, due)


def _share_out(workflow: Workflow, now: float) -> None:
    workflow.share_at, workflow.shared_at = math.inf, now
    if workflow.active and not workflow.unopened:
        course = shares.Course(workflow, now)
        shares.share_out(course)
        outlook.look_ahead(course)
        status.announce_changes(workflow, now)
