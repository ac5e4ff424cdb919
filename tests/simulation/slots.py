"""The attempts of one step on one worker, after `agent/slots.py` and `agent/attempt.py`."""

from dataclasses import dataclass

from stretto.core import events
from stretto.core.events import Failure, Findings

_SUMMED_UP = Findings(summary='{"ok": true}')
_PROGRESS_SPACING = 7.0


@dataclass(slots=True, eq=False)
class Process:
    attempt: events.AttemptId
    began: float
    # The seconds that the whole member takes here, and the share of it that a checkpoint held.
    whole: float
    inherited: float
    # The pods of which the operator that ordered it had given up waiting for news.
    unheard: frozenset
    saved: float | None = None
    stopped_as: str | None = None


class Slots:
    def __init__(self, agent, path, count):
        self.agent, self.world, self.path, self._count = agent, agent.world, path, count
        self.waiting, self.running, self.ended = {}, {}, {}
        self._ahead = set()

    def start(self, attempt, unheard, *, ahead):
        if attempt not in self.running and attempt not in self.ended:
            self.waiting[attempt] = unheard
            (self._ahead.add if ahead else self._ahead.discard)(attempt)
            if ahead:
                self.world.note("member sent ahead")
            self._fill()

    def recall(self, attempt):
        if attempt in self._ahead and self.waiting.pop(attempt, None) is not None:
            self.world.note("member recalled")
            self.agent.report(self, events.AttemptsReturned, (attempt,))

    def _drop_those_ahead(self):
        self.waiting = {key: each for key, each in self.waiting.items() if key not in self._ahead}

    def stop(self, attempt, outcome, notice):
        if self.waiting.pop(attempt, None) is not None:
            self._report(attempt, outcome, 0.0)
        elif process := self.running.get(attempt):
            process.stopped_as = process.stopped_as or outcome
            takes = self.world.draw.choice([notice / 10, notice]) + 0.01
            self.world.later(takes, self._exit, process, outcome, None, bool(notice))

    def stop_all(self, outcome, notice):
        self._drop_those_ahead()
        for attempt in [*self.waiting, *self.running]:
            self.stop(attempt, outcome, notice)

    def forget(self, attempt):
        """Returns whether it had staged outputs."""
        _, (outcome, *_), _ = self.ended.pop(attempt, (None, (None,), None))
        return outcome == "succeeded" and not attempt.benchmark

    def inventory(self):
        self._drop_those_ahead()
        now = self.world.now
        running = [(key, now - each.began) for key, each in self.running.items()]
        ended = [(key, *told, now - at, *more) for key, (at, told, more) in self.ended.items()]
        return (*running, *((key, 0.0) for key in self.waiting)), ended

    def _fill(self):
        while self.waiting and len(self.running) < self._count:
            attempt = next(iter(self.waiting))
            self._run(attempt, self.waiting.pop(attempt))

    def _run(self, attempt, unheard):
        world, pod = self.world, self.agent.pod
        whole = world.draw.uniform(1, 14) * (8 if world.happens("straggler") else 1)
        inherited = world.store.checkpoints.get((self.path, attempt.member), 0.0)
        if attempt.benchmark:
            whole, inherited = whole / 10, 0.0
        process = self.running[attempt] = Process(attempt, world.now, whole, inherited, unheard)
        world.promises.on_running(self.path)
        left = whole * (1 - inherited)
        if inherited:
            world.note("resumed from a checkpoint")
        if pod.defect:
            world.later(0.1, self._exit, process, "failed", pod.defect)
        elif world.happens("member fails"):
            world.later(left / 2, self._exit, process, "failed", Failure("ExitCode", 1))
        elif world.happens("member takes its pod down"):
            world.later(left / 2, self._exhaust_memory, process)
        else:
            world.later(left, self._exit, process, "succeeded", None)
        if world.scenario.saves and not attempt.benchmark and left > _PROGRESS_SPACING:
            world.later(_PROGRESS_SPACING, self._progress, process, _PROGRESS_SPACING)

    def _runs(self, process):
        return self.running.get(process.attempt) is process

    def _save(self, process):
        process.saved = self.world.now - process.began
        share = min(process.inherited + process.saved / process.whole, 0.99)
        self.world.store.checkpoints[self.path, process.attempt.member] = share
        return share

    def _progress(self, process, spacing):
        if self._runs(process):
            self.agent.report(self, events.AttemptProgressed, process.attempt, self._save(process))
            self.agent.report(self, events.AttemptSaved, process.attempt, process.saved, 0.1)
            self.world.later(2 * spacing, self._progress, process, 2 * spacing)

    def _exhaust_memory(self, process):
        if self._runs(process):
            self.world.promises.on_own_failure(self.path, process.attempt.member, "OutOfMemory")
            self.agent.pod.die("it ran out of memory", Failure("OutOfMemory", 137))

    def _exit(self, process, outcome, failure, may_save=False):
        if not self._runs(process):
            return
        world, attempt = self.world, process.attempt
        del self.running[attempt]
        if outcome != "succeeded" and process.stopped_as:
            outcome, failure = process.stopped_as, None
        if not attempt.benchmark:
            if outcome == "succeeded":
                world.store.stage(self.path, attempt, self.agent.pod.name)
            elif failure:
                world.promises.on_own_failure(self.path, attempt.member, failure.reason)
            elif may_save and world.scenario.saves:
                self._save(process)
        seconds, resumed = world.now - process.began, bool(process.inherited)
        self._report(attempt, outcome, seconds, failure, resumed, process.saved)
        self._fill()
        self.agent.exit_if_tidy()

    def _report(self, attempt, outcome, seconds, failure=None, resumed=False, saved=None):
        told, more = (outcome, seconds, failure), (_SUMMED_UP, resumed, saved)
        self.ended[attempt] = self.world.now, told, more
        self.agent.report(self, events.AttemptEnded, attempt, *told, 0.0, *more)
