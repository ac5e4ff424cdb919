"""Simulated attempts: when they end, and what they save on the way."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from stretto.core import events
from stretto.core.events import AttemptEnded, AttemptId, AttemptSaved
from stretto.simulator.machines import Key

# As in the agent.
_FIRST_SAVE = 5.0


class _Run(NamedTuple):
    end: AttemptEnded
    # The UID of its stage or step, and its member.
    member: tuple[str, int]
    done: float
    work: float
    interval: float | None


class Attempts:
    def __init__(self) -> None:
        self._running: dict[Key, dict[AttemptId, _Run]] = defaultdict(dict)
        self._saved: dict[tuple[str, int], float] = {}

    def saved(self, stage: str, attempt: AttemptId) -> float:
        """The work that it finds done."""
        return 0.0 if attempt.benchmark else self._saved.get((stage, attempt.member), 0.0)

    def start(
        self, stage: str, end: AttemptEnded, work: float, interval: float | None
    ) -> list[events.Event]:
        """`work` is what is left to do. It saves only if it has an `interval`."""
        done = self.saved(stage, end.attempt)
        end = replace(end, resumed=True) if done else end
        run = _Run(end, (stage, end.attempt.member), done, work, interval)
        self._running[end.stage, end.worker][end.attempt] = run
        return [end, *self._save_at(run, min(_FIRST_SAVE, interval or 0))]

    def cancel(self, key: Key, attempt: AttemptId, now: float, *, save: bool) -> list[events.Event]:
        if (run := self._running[key].get(attempt)) is None or run.end.time <= now:
            return []
        seconds = now - (run.end.time - run.end.seconds)
        saved = seconds if save and run.interval else None
        if saved is not None:
            self._keep(run, saved)
        end = replace(
            run.end, time=now, outcome="cancelled", seconds=seconds, failure=None, saved=saved
        )
        self._running[key][attempt] = run._replace(end=end, interval=None)
        return [end]

    def happen(self, event: AttemptEnded | AttemptSaved) -> list[events.Event] | None:
        """What follows from it. None if it does not happen after all."""
        running = self._running[event.stage, event.worker]
        if (run := running.get(event.attempt)) is None:
            return None
        if isinstance(event, AttemptEnded):
            if event is not run.end:
                return None
            del running[event.attempt]
            if event.outcome == "succeeded" and not event.attempt.benchmark:
                self._saved.pop(run.member, None)
            return []
        if event.at is None or not run.interval:
            return None
        self._keep(run, event.at)
        return self._save_at(run, event.at + run.interval)

    def count(self, key: Key) -> int:
        return len(self._running[key])

    def forget(self, key: Key) -> None:
        self._running.pop(key, None)

    def _save_at(self, run: _Run, at: float) -> list[events.Event]:
        end = run.end
        if not run.interval or at >= end.seconds:
            return []
        return [AttemptSaved(end.time - end.seconds + at, end.stage, end.worker, end.attempt, at)]

    def _keep(self, run: _Run, at: float) -> None:
        done = run.done + run.work * at / run.end.seconds
        self._saved[run.member] = max(self._saved.get(run.member, 0.0), done)
