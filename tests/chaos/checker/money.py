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
            frozen = self._costs[name] - self._awake[name]
            for who, cost in ("checker", self._costs[name]), ("status", self._reported[name]):
                if cost - frozen > budget + _ROUNDING:
                    yield "budget", f"{name} cost {cost:.2f} by the {who}, of a budget of {budget}."
        total = self._costs.total()
        if max(abs(self._reported.total() - total), self._shortfall()) > TOLERANCE * total:
            yield "cost", self.cost_line()

    def cost_line(self):
        reported, total = self._reported.total(), self._costs.total()
        return (
            f"{reported:.2f} reported, {total:.2f} by the checker "
            f"({(reported - total) / (total or 1):+.2%}); stages that reported too little fell "
            f"short by {self._shortfall() / (total or 1):.2%}"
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

    def _shortfall(self):
        """Counted apart, so that one stage's excess cannot make up for another's."""
        return (self._costs - self._reported).total()

    def _frozen_from(self, pod, life):
        """When a freeze began that it did not outlive. A frozen worker cannot end by itself."""
        for fault in self._seen["fault"]:
            its = fault.how == "freeze" and getattr(fault, "pod", None) == pod
            if its and (life.end or math.inf) <= fault.time + fault.seconds + _WAKING:
                return fault.time
        return math.inf
