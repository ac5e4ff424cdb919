"""Judges a run from its observations alone."""

from collections import Counter

from tests.chaos.checker import bill, members
from tests.chaos.checker.money import Money
from tests.chaos.checker.record import by_kind

# After its stage has ended: a pod's grace period, and outages in which it cannot be deleted.
LONGEST_STAY = 120.0


class Verdict:
    def __init__(self, observations):
        seen = self._seen = by_kind(observations)
        self._lives = bill.lives(seen)
        self._money = Money(seen, self._lives)
        self.violations = [
            *self._run(),
            *members.violations(seen),
            *self._money.violations(),
            *self._leftovers(),
        ]
        """Pairs of a word for the promise that is broken, and how."""

    def _run(self):
        seen = self._seen
        for each in seen["blind"]:
            yield "run", f"A part of the test itself died:\n{each.cause}"
        for pod in sorted({each.pod for each in seen["started"]} - self._lives.keys()):
            yield "run", f"The pod {pod} ran, and the API server never showed it."
        if not seen["submitted"]:
            yield "run", "Nothing was submitted."
        if len(seen["fault"]) < (least := seen["begin"][0].least_faults):
            yield "run", f"Only {len(seen['fault'])} faults struck, of at least {least}."
        for each in seen["traceback"]:
            yield "bug", f"{each.log} has a traceback, which ends: {each.last}"

    def _leftovers(self):
        for each in self._seen["left"]:
            yield "left", f"A {each.what} is left: {each.name}"
        ended = {}
        for each in self._seen["status"]:
            if each.status.get("phase") in ("Succeeded", "Failed"):
                ended.setdefault(each.name, each.time)
        gone = {each.pod: each.time for each in self._seen["gone"]}
        for pod, life in self._lives.items():
            last = max(gone.get(pod, 0), life.end or 0)
            if life.owner in ended and (stay := last - ended[life.owner]) > LONGEST_STAY:
                yield "left", f"The pod {life.name} stayed {stay:.0f} s after {life.owner} ended."

    def summary(self):
        seen = self._seen
        faults = Counter(each.target for each in seen["fault"])
        workflows = sum(len(each.runs) > 1 for each in seen["submitted"])
        finished = Counter(each.member for each in seen["attempt"] if each.finished)
        return {
            "faults": f"{faults.total()}: "
            + ", ".join(f"{k} {n}" for k, n in faults.most_common()),
            "work": f"{len(seen['submitted']) - workflows} stages, {workflows} workflows, "
            f"{len(self._lives)} pods",
            "members": f"{len(members.publications(seen))} published, "
            f"{sum(len(each.doomed) for each in seen['submitted'])} doomed",
            "attempts": f"{len(seen['attempt'])}, of which "
            f"{sum(bool(each.resumed) for each in seen['attempt'])} from a checkpoint; "
            f"{sum(n > 1 for n in finished.values())} members finished more than once",
            "budgets": self._money.budget_line(),
            "cost": self._money.cost_line(),
        }
