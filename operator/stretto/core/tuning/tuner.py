"""All that a stage has learned of its candidates. The journal's records restore it."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from stretto.core.events import Choice
from stretto.core.journal import AttemptRecord

# A candidate that so many workers have been lost under is taken to be the cause.
_MOST_LOSSES = 4
# One is given up if this share of its members fail, and other options then finish them.
_UNRELIABLE = 0.2
_NOT_ITS_FAULT = {"StoreError"}


class Trial(NamedTuple):
    """A benchmark of a candidate. The trials of one pool at one fraction make a heat."""

    pool: str
    worker: str
    choice: Choice
    fraction: float
    seconds: float
    outcome: Literal["finished", "cut", "failed"]
    summary: Any = None
    message: str = ""


class Aim(NamedTuple):
    """What a pool's members run with, unless they are the last few."""

    choice: Choice
    ample: float = 0.0
    """The share of a worker that a member may take at no loss. At 0 only throughput counts."""


@dataclass
class Tuner:
    member: int | None = None
    """That which all trials run."""
    trials: list[Trial] = field(default_factory=list)
    losses: Counter[Choice] = field(default_factory=Counter)
    failures: dict[int, dict[Choice, str]] = field(default_factory=dict)
    """Of members that have yet to succeed."""
    convicted: dict[Choice, str] = field(default_factory=dict)
    finished: Counter[Choice] = field(default_factory=Counter)
    rescued: Counter[Choice] = field(default_factory=Counter)
    """How many members it has failed that other options then finished."""
    pardoned: bool = False
    version: int = 0
    """Rises with everything that a pool's standing depends on."""

    # The rest is worked out again after a restart, most of it by pool.
    considered: int = -1
    """The version for which the aims were set."""
    defeat: str | None = None
    """Why no candidate will do, on any pool."""
    aims: dict[str, Aim] = field(default_factory=dict)
    inherited: dict[str, dict[str, float]] = field(default_factory=dict)
    drifted: set[str] = field(default_factory=set)
    barren: set[str] = field(default_factory=set)
    hosts: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The worker that makes room for the next trial, and how many workers that takes."""
    too_wide: dict[str, tuple[int, float]] = field(default_factory=dict)
    """So many workers could not be had together, and are not asked for until this time."""
    shortages: Counter[str] = field(default_factory=Counter)
    standings: dict[str, tuple[object, Any]] = field(default_factory=dict)

    def count_trial(self, record: AttemptRecord) -> None:
        assert record.choice and record.fraction
        self.member, failure = record.member, record.failure
        about = record.pool, record.worker, record.choice, record.fraction
        seconds = max(record.end - record.start, 1e-3)
        if record.outcome == "succeeded":
            self._add(Trial(*about, seconds, "finished", _parsed(record.summary)))
        elif record.overtaken:
            self._add(Trial(*about, seconds, "cut"))
        elif failure and failure.reason not in _NOT_ITS_FAULT:
            self._add(
                Trial(*about, seconds, "failed", None, f"{failure.reason}: {failure.message}")
            )
        elif record.outcome != "cancelled":
            self.losses[record.choice] += 1
            if self.losses[record.choice] >= _MOST_LOSSES:
                cause = failure.message if failure else "its workers were lost each time."
                self._add(Trial(*about, seconds, "failed", None, f"No trial has ended: {cause}"))

    def count_member(self, record: AttemptRecord) -> None:
        assert record.choice
        if (failure := record.failure) and failure.reason not in _NOT_ITS_FAULT:
            message = f"{failure.reason} on member {record.member}: {failure.message}"
            self.failures.setdefault(record.member, {})[record.choice] = message
            self.version += any(self.inherited.values())
        elif record.outcome == "succeeded":
            self.finished[record.choice] += 1
            for choice, message in self.failures.pop(record.member, {}).items():
                if choice.options != record.choice.options and choice not in self.convicted:
                    self._count_rescue(choice, message)

    def _count_rescue(self, choice: Choice, message: str) -> None:
        """Members also fail now and then whatever their options."""
        self.rescued[choice] += 1
        failed, finished = self.rescued[choice], self.finished[choice]
        if not finished or failed >= max(_UNRELIABLE * (failed + finished), 2):
            self.convicted[choice] = message
            self.version += 1

    def forgive(self, worker: str | None = None) -> None:
        """The failed trials of one worker, or of all."""
        kept = (t for t in self.trials if t.outcome != "failed" or worker not in (None, t.worker))
        self.trials, self.pardoned = list(kept), worker is not None
        for counts in (self.losses, self.convicted, self.rescued):
            counts.clear()
        self.barren, self.defeat = set(), None
        self.version += 1

    def start_over(self) -> None:
        """After an edit. What trials have shown still holds."""
        self.aims, self.inherited, self.hosts, self.too_wide, self.defeat = {}, {}, {}, {}, None
        self.version += 1

    def _add(self, trial: Trial) -> None:
        self.trials.append(trial)
        self.version += 1


def _parsed(summary: str | None) -> Any:
    try:
        return json.loads(summary or "{}")
    except (ValueError, RecursionError):
        return {}


def digest(*parts: object) -> str:
    """A pool's status is for all to read, so it holds no names or values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
