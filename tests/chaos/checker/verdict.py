"""Judges a run from its observations alone."""

from collections import Counter

from tests.chaos.checker import bill, members
from tests.chaos.checker.record import by_kind

TOLERANCE = 0.01
# After its stage has ended: a pod's grace period, and outages in which it cannot be deleted.
LONGEST_STAY = 120.0


class Verdict:
    def __init__(self, observations):
        seen = self._seen = by_kind(observations)
        self._lives = bill.lives(seen)
        self._statuses = {each.name: each.status for each in seen["status"]}
        self.reported = {name: status.get("cost", 0) for name, status in self._statuses.items()}
        self.costs = Counter()
        for life in self._lives.values():
            self.costs[life.owner] += bill.cost(life, seen)
        self.violations = [
            *self._run(),
            *members.violations(seen),
            *self._budgets(),
            *self._leftovers(),
            *self._cost(),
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

    def _budgets(self):
        for owner in self._seen["submitted"]:
            if owner.budget is not None:
                claims = [
                    e.status.get("cost", 0) for e in self._seen["status"] if e.name == owner.name
                ]
                for who, cost in ("checker", self.costs[owner.name]), ("status", max([0, *claims])):
                    if cost > owner.budget + 1e-6:
                        yield (
                            "budget",
                            f"{owner.name} cost {cost:.2f} of {owner.budget}, by the {who}.",
                        )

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

    def _cost(self):
        if self.difference > TOLERANCE * self.costs.total():
            yield "cost", self._cost_line()

    @property
    def difference(self):
        """Without signs, so that one stage's error cannot make up for another's."""
        names = self.reported.keys() | self.costs.keys()
        return sum(abs(self.reported.get(name, 0) - self.costs[name]) for name in names)

    def _cost_line(self):
        total = self.costs.total()
        return (
            f"{sum(self.reported.values()):.2f} reported, {total:.2f} by the checker; the stages' "
            f"and workflows' differences add up to {self.difference / (total or 1):.2%}"
        )

    def summary(self):
        seen = self._seen
        faults = Counter(each.target for each in seen["fault"])
        budgets = {each.name: each.budget for each in seen["submitted"] if each.budget}
        fullest = max((self.costs[name] / budget for name, budget in budgets.items()), default=0)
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
            "budgets": f"{len(budgets)}, of which {len(seen['exhausted'])} ran out; "
            f"the fullest was {fullest:.1%} spent",
            "cost": self._cost_line(),
        }
