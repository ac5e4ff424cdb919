"""Writes the status after the ledger: `controller/reporter.py` and `projector.py`."""

from stretto.api.ledger import head_name
from stretto.core import events, ledger


class Reporter:
    def __init__(self, run):
        self.run, self.world = run, run.world
        self._workflow = bool(run.world.scenario.steps)
        self._due, self._revision = None, -1

    def on_change(self):
        """Only the end is of interest here, but each status has the ledger written first."""
        owner, world = self.run.owner, self.world
        spacing = world.scenario.status_spacing if owner.ending is None else 0.5
        if self._due is None or self._due > world.now + spacing:
            self._due = world.now + spacing
            self.run.at(self._due, self._look, self._due)

    def _look(self, due):
        if due != self._due:
            return
        self._due, owner = None, self.run.owner
        steps = owner.steps.values() if self._workflow else ()
        over = [(step, step.revision) for step in steps if step.done and not step.shown]
        done = owner.revision if owner.done else None
        self.run.writer.after(self.run.call_api, self._show, over, done, self.run.generation)

    def _show(self, over, done, generation):
        api = self.world.api
        for step, revision in over:
            api.ledger[head_name(step.uid)] = ledger.pack(api.step_heads[step.uid])
            if step.revision == revision:
                self.run.tell(events.StepShown, step.uid)
        if done == self.run.owner.revision and self.run.owner.done and not api.deleted:
            api.finished = generation
            self.world.on_finished(self.run.owner)
