"""What someone will submit next. Each earlier submission votes for its kind, by how like the
present the moment was at which it came."""

import math
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Final

import numpy as np

REMEMBERED: Final = 128
_DAY = 86400.0
# The logarithms of what a vote is multiplied by: if the submission before it was of the kind of
# the latest, the one before that likewise, and so on;
_SEQUENCE = np.array([1.9, 0.7, 0.5])
# for each further one of an unbroken such run;
_RUN, _LONGEST_RUN = 0.2, 12
# if the last to have ended was of one kind; and if its own kind was, as now, running or not.
_ENDED, _RUNNING = 0.8, 1.5
# The powers with which a vote falls: with age, with an unlike pause, with an unlike time of day.
_AGE, _PAUSE, _CLOCK = 0.5, 0.45, 0.2


@dataclass(slots=True, eq=False)
class Submission:
    time: float
    kind: Hashable
    ended: float = math.inf
    workers: int = 0


class Habits:
    def __init__(self) -> None:
        self.submissions: deque[Submission] = deque()
        self._numbers: dict[Hashable, int] = {}
        # For each: its time, its kind's number, the pause before it, the kind that had last ended,
        # and whether its own was running.
        self._cases = np.zeros((0, 5))

    def add(self, submission: Submission) -> None:
        """In the order of their times."""
        number = self._numbers.get(submission.kind, max(self._numbers.values(), default=0) + 1)
        self._numbers[submission.kind] = number
        pause, ended, running = self._moment(submission.time)
        case = submission.time, number, pause, ended, number in running
        self._cases = np.vstack([self._cases, case])
        self.submissions.append(submission)
        if len(self.submissions) > REMEMBERED:
            self.forget_oldest()

    def forget_oldest(self) -> None:
        kind, self._cases = self.submissions.popleft().kind, self._cases[1:]
        if self._numbers[kind] not in self._cases[:, 1]:
            del self._numbers[kind]

    def likely(self, time: float) -> tuple[Hashable, float] | None:
        """The kind of a submission at this time, and its share of the votes."""
        if not self.submissions:
            return None
        times, kinds, pauses, endings, ran = self._cases.T
        pause, ended, running = self._moment(time)
        ages, count = np.maximum(time - times, 0), len(kinds)
        votes = _ENDED * (endings == ended) + _RUNNING * (np.isin(kinds, running) == ran)
        votes -= _AGE * np.log1p(ages / 60) + _PAUSE * np.log1p((pauses - pause) ** 2)
        votes -= _CLOCK * np.log1p(np.abs((ages + _DAY / 2) % _DAY - _DAY / 2) / 600)

        depth = min(_LONGEST_RUN, count)
        padded = np.concatenate([np.zeros(depth), kinds])
        before = padded[np.arange(count + 1)[:, None] + np.arange(depth - 1, -1, -1)]
        same = before[:-1] == before[-1]
        votes += same[:, : len(_SEQUENCE)] @ _SEQUENCE[:depth]
        votes += _RUN * same.cumprod(axis=1)[:, len(_SEQUENCE) :].sum(axis=1)

        _, first, which = np.unique(kinds, return_index=True, return_inverse=True)
        totals = np.bincount(which, np.exp(votes - votes.max()))
        return self.submissions[first[totals.argmax()]].kind, float(totals.max() / totals.sum())

    def _moment(self, time: float) -> tuple[float, int, list[int]]:
        latest, ended, running = -math.inf, 0, []
        for each in self.submissions:
            if each.ended >= time:
                running.append(self._numbers[each.kind])
            elif each.ended >= latest:
                latest, ended = each.ended, self._numbers[each.kind]
        pause = time - self.submissions[-1].time if self.submissions else _DAY
        return math.log(max(pause, 0) + 5), ended, running
