"""No budget is passed, and the cost that is reported is the checker's."""

import math
from collections import Counter

from tests.chaos.checker import bill

TOLERANCE = 0.01
_ROUNDING = 1e-6
# How long a worker may take, once it is thawed, to find that its grant has ended.
_WAKING = 2.0


class Money:
    def __init__(self, seen, lives):
        self._seen = seen
        self._budgets = {e.name: e.budget for e in seen["submitted"] if e.budget is not None}
        self._reported = Counter({each.name: each.status.get("cost", 0) for each in seen["status"]})
        self._costs, self._awake = Counter(), Counter()
        for pod, life in lives.items():
            self._costs[life.owner] += bill.cost(life, seen)
            self._awake[life.owner] += bill.cost(life, seen, self._frozen_from(pod, life))

    def violations(self):
        for name, budget in self._budgets.items():
            if self._awake[name] > budget + _ROUNDING:
                yield "budget", f"{name} cost {self._costs[name]:.2f}, with a budget of {budget}."
        for each in self._seen["status"]:
            if (cost := each.status.get("cost", 0)) > self._budgets.get(each.name, math.inf):
                yield "budget", f"{each.name} reported {cost}, which is over its budget."
        if self._difference() > TOLERANCE * self._costs.total():
            yield "cost", self.cost_line()

    def cost_line(self):
        reported, total = self._reported.total(), self._costs.total()
        return (
            f"{reported:.2f} reported, {total:.2f} by the checker "
            f"({(reported - total) / (total or 1):+.2%}); stage by stage and without signs, "
            f"{self._difference() / (total or 1):.2%}"
        )

    def budget_line(self):
        shares = {name: self._costs[name] / budget for name, budget in self._budgets.items()}
        passed = [name for name, share in shares.items() if share > 1 + _ROUNDING]
        frozen = [name for name in passed if self._awake[name] <= self._budgets[name] + _ROUNDING]
        return (
            f"{len(shares)}, of which {len(self._seen['exhausted'])} ran out; the fullest was "
            f"{max(shares.values(), default=0):.1%} spent; passed by a frozen worker alone: "
            f"{', '.join(frozen) or 'none'}"
        )

    def _difference(self):
        """Without signs, so that one stage's error cannot make up for another's."""
        names = self._reported.keys() | self._costs.keys()
        return sum(abs(self._reported[name] - self._costs[name]) for name in names)

    def _frozen_from(self, pod, life):
        """When a freeze began that it did not outlive. A frozen worker cannot end by itself."""
        for fault in self._seen["fault"]:
            its = fault.how == "freeze" and getattr(fault, "pod", None) == pod
            if its and (life.end or math.inf) <= fault.time + fault.seconds + _WAKING:
                return fault.time
        return math.inf
