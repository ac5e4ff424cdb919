"""Who submitted what to a pool, and when: bounded, and kept in the pool's status."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterable

from stretto.api.prewarm import Habit, Kind
from stretto.api.template import Template
from stretto.core.prewarm.habits import Habits, Submission

_SUBMISSIONS, _KINDS = 512, 64
_ENTRY = re.compile(r"(\d+):(\w+):(\d*):(\d+)")


def kind_of(template: Template) -> Kind:
    """Today's forecast is of yesterday's kind, though its date and its image's tag are others."""
    words = [re.sub(r"\d+", "", word) for word in (template.image, *template.command)]
    secrets = template.pod_template.image_pull_secrets if template.pod_template else []
    return Kind(
        kind=hashlib.sha256(json.dumps(words).encode()).hexdigest()[:8],
        image=template.image,
        pull_secrets=[secret.name for secret in secrets],
    )


def _key(namespace: str, kind: object) -> str:
    """One namespace must not get to choose another's image."""
    return f"{namespace}/{kind}"


class Memory:
    def __init__(self, habits: Iterable[Habit] = (), kinds: Iterable[Kind] = ()) -> None:
        self.habits: dict[str, Habits] = {}
        self._kinds = {each.kind: each for each in kinds}
        for habit in habits:
            restored = self.habits[habit.namespace] = Habits()
            for time, kind, length, workers in _ENTRY.findall(habit.submissions):
                ended = int(time) + int(length) if length else math.inf
                restored.add(Submission(int(time), kind, ended, int(workers)))

    def kind(self, namespace: str, kind: object) -> Kind | None:
        return self._kinds.get(_key(namespace, kind))

    def find(self, namespace: str, kind: Kind, time: float) -> list[Submission]:
        past = self.habits[namespace].submissions if namespace in self.habits else ()
        return [each for each in past if (each.time, each.kind) == (time, kind.kind)]

    def add(self, namespace: str, kind: Kind, time: float) -> Submission:
        habits = self.habits.setdefault(namespace, Habits())
        latest = habits.submissions[-1].time if habits.submissions else time
        habits.add(submission := Submission(max(time, latest), kind.kind))
        key = _key(namespace, kind.kind)
        self._kinds.pop(key, None)
        self._kinds[key] = kind.model_copy(update={"kind": key})
        if len(self._kinds) > _KINDS:
            [(most, _)] = Counter(key.partition("/")[0] for key in self._kinds).most_common(1)
            del self._kinds[next(key for key in self._kinds if key.startswith(f"{most}/"))]
        if sum(len(each.submissions) for each in self.habits.values()) > _SUBMISSIONS:
            self._forget_one()
        return submission

    def _forget_one(self) -> None:
        """Of the busiest namespace, so that a flood from one leaves the others' habits."""
        name = max(self.habits, key=lambda each: len(self.habits[each].submissions))
        self.habits[name].forget_oldest()
        if not self.habits[name].submissions:
            del self.habits[name]

    def stored(self) -> tuple[list[Habit], list[Kind]]:
        def entry(each: Submission) -> str:
            length = "" if each.ended == math.inf else max(round(each.ended - each.time), 0)
            return f"{each.time:.0f}:{each.kind}:{length}:{each.workers}"

        habits = [
            Habit(namespace=name, submissions=" ".join(map(entry, each.submissions)))
            for name, each in self.habits.items()
        ]
        return habits, list(self._kinds.values())
