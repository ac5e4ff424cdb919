"""Shares the deadline and the budget out over what remains of a workflow.

A step that the free pools run all at once gets the time that it takes: more would leave them idle.
The rest goes to the wide steps, each in proportion to what it would gain by it.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist

from stretto.core.members import State
from stretto.core.workflow import loads, schedule
from stretto.core.workflow.holders import Step
from stretto.core.workflow.loads import Load
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.schedule import Schedule
from stretto.core.workflow.state import Workflow

# No more than this share of the time that is left is kept in reserve.
_MOST_RESERVE = 0.3
_OWN_RISK = 0.6
# A step's deadline moves only by more than this share of the time to it.
_STEADY = 0.03
# A search ends within this share of its limit, or after this many tries.
_CLOSE, _SEARCHES = 1e-3, 24


class Course:
    """`ease` runs from 0, with every step at its fastest, to 1, with each at its cheapest."""

    def __init__(self, workflow: Workflow, now: float) -> None:
        self.workflow, self.now = workflow, now
        self.runs = {node: count for node, count in schedule.runs_ahead(workflow).items() if count}
        self.steps = {node: s for node, s in workflow.running.items() if s.ending is None}
        self.loads = loads.loads(workflow, list(self.runs | dict.fromkeys(self.steps, 0)))
        # Their longest members start first, and are soon under way.
        self.left = {
            n: replace(self.loads[n], members=_left(s), peak=1.0) for n, s in self.steps.items()
        }
        self._since = {node: self._basis(step) for node, step in self.steps.items()}
        self.score = NormalDist().inv_cdf(workflow.spec.confidence)
        self.time = math.inf if workflow.deadline is None else workflow.deadline - now
        budget = workflow.spec.budget
        self.money = math.inf if budget is None else max(budget - workflow.cost(now), 0.0)

        self._wholes: dict[float, dict[Node, float]] = {}
        self._schedules: dict[float, Schedule] = {}
        self._costs_ahead: dict[float, float] = {}

        self.affordable = self.timely = 0.0
        if self.money < math.inf:
            self.affordable = _least(self.cost, self.money)
        if workflow.spec.objective != "Fastest":
            aim = self.time - self.reserve(None)
            self.timely = 1 - _least(lambda hurry: self.schedule(1 - hurry).length, aim)
        self.ease = max(self.timely, self.affordable)

    def _basis(self, step: Step) -> tuple[float, Load]:
        """Counted from a fixed moment, or a step's deadline would recede as it comes near."""
        if step.basis is None or step.members.count(State.BLOCKED) or not step.active:
            step.basis = self.now, _left(step)
        return step.basis[0], replace(self.loads[step.node], members=step.basis[1])

    def rest(self, node: Node, ease: float) -> float:
        since, load = self._since[node]
        least = self.left[node].fastest if self.steps[node].waiting else 0.0
        return max(load.seconds(ease) - (self.now - since), least, 1e-3)

    def whole(self, ease: float) -> dict[Node, float]:
        if ease not in self._wholes:
            self._wholes[ease] = {node: self.loads[node].seconds(ease) for node in self.runs}
        return self._wholes[ease]

    def schedule(self, ease: float) -> Schedule:
        if ease not in self._schedules:
            ended = dict.fromkeys(self.workflow.running, 0.0)
            rests = {node: self.rest(node, ease) for node in self.steps}
            self._schedules[ease] = Schedule(self.workflow, self.whole(ease), ended | rests)
        return self._schedules[ease]

    def cost_ahead(self, ease: float) -> float:
        if ease not in self._costs_ahead:
            costs = (self.loads[n].cost(s) * self.runs[n] for n, s in self.whole(ease).items())
            self._costs_ahead[ease] = sum(costs)
        return self._costs_ahead[ease]

    def cost(self, ease: float) -> float:
        running = sum(self.left[node].cost(self.rest(node, ease)) for node in self.steps)
        return self.cost_ahead(ease) + running

    def reserve(self, beside: Node | None) -> float:
        """For the last run of each step, which nothing can make up for."""
        later, running, overrun = self._risks
        ahead = later + [each for node, each in running.items() if beside not in (None, node)]
        spread = math.hypot(*ahead)
        if beside is not None and ahead and not self.loads[beside].narrow:
            # Its own plan allows for most of its risk, but it has few waves to steer by.
            spread += _OWN_RISK * self.loads[beside].deviation(self.loads[beside].fastest)
        # The model knows nothing of what makes runs outlast their shares, so that is measured.
        seen = overrun if ahead and self.score > 0 else 0.0
        return min(self.score * spread + seen, _MOST_RESERVE * max(self.time, 0.0))

    @cached_property
    def _risks(self) -> tuple[list[float], dict[Node, float], float]:
        """The deviations of later runs and of those under way; and the steps' overruns together."""
        later = [self.loads[node].deviation(self.loads[node].fastest) for node in self.runs]
        running = {node: load.deviation(load.fastest) for node, load in self.left.items()}
        lessons = (self.workflow.places[node].lesson for node in self.loads)
        return later, running, math.hypot(*(lesson.overrun for lesson in lessons if lesson))

    @cached_property
    def needs(self) -> tuple[dict[Node, float], float]:
        """For sharing money out: the weight of each step that runs, and that of all runs."""

        def weight(load: Load, seconds: float) -> float:
            return load.cost(seconds) + 0.05 * load.cost(0.0)

        running = {n: weight(self.left[n], self.rest(n, self.ease)) for n in self.steps}
        later = (weight(self.loads[n], s) * self.runs[n] for n, s in self.whole(self.ease).items())
        return running, sum(running.values()) + sum(later)


def _left(step: Step) -> float:
    count = step.members.count
    return sum(map(count, (State.WAITING, State.DELAYED, State.BLOCKED))) + step.running / 2


def _least(falling: Callable[[float], float], limit: float) -> float:
    """From 0 to 1: where the function comes down to the limit; 1 if it never does."""
    low, high = 0.0, 1.0
    if (over := falling(low) - limit) <= 0:
        return low
    under = falling(high) - limit
    # The functions are straight in stretches, so a chord mostly lands on the spot. Halving in
    # between is for those that are not.
    for turn in range(_SEARCHES):
        if under >= -_CLOSE * limit:
            break
        part = 0.5 if turn % 2 else min((over + _CLOSE * limit / 2) / (over - under), 1.0)
        middle = low + part * (high - low)
        if (excess := falling(middle) - limit) <= 0:
            high, under = middle, excess
        else:
            low, over = middle, excess
    return high


def share_out(course: Course) -> None:
    for step in course.steps.values():
        if course.workflow.deadline is not None:
            _share_time(course, step)
        _share_money(course, step)


def _share_time(course: Course, step: Step) -> None:
    planned, fastest = course.schedule(course.ease), course.schedule(course.affordable)
    node, now = step.node, course.now
    time, end, tail = course.time - course.reserve(node), planned.end(node), planned.tail(node)
    share = end * time / (end + tail)
    if course.affordable > course.timely:
        share = max(share, end)
    if course.loads[node].narrow:
        # It is not held up by having more time, and should rent only if the workflow needs it to.
        share = max(share, time - fastest.tail(node))
    share = max(share, 1e-3)
    step.planned = step.planned or max(share, course.loads[node].fastest)
    deadline = min(now + share, step.promised or math.inf)
    if not (tail or course.runs):
        deadline = _last_deadline(course, step)
    elif share <= 1e-3 and step.deadline is not None:
        # With no time left it would recede at each look, and have the steps beside it replan.
        deadline = min(deadline, step.deadline)
    if step.deadline is None or abs(deadline - step.deadline) > _STEADY * share or not tail:
        if step.deadline is None or deadline < step.deadline - 3 * _STEADY * share:
            step.replan_by(now)
            step.wake_by(now)
        step.deadline = deadline
    step.relaxed = tail - fastest.tail(node) > end / 2 and "confidence" not in node.written


def _last_deadline(course: Course, step: Step) -> float:
    """With nothing after it, it has the workflow's own; unless that is past, and it must hurry."""
    own = step.promised or math.inf
    return min(max(course.workflow.deadline or 0.0, step.started + 1e-3), own)


def _share_money(course: Course, step: Step) -> None:
    """By expected cost, but something for every step, and all for one that cannot go on without."""
    if course.money == math.inf:
        step.allotment = math.inf
        return
    obstacle = step.plan.obstacle
    stuck = obstacle is not None and obstacle.reason == "BudgetExhausted" and not step.running
    if stuck and not (step.workers or step.starved or step.planning):
        # That was said of its share. Whether it holds of the whole budget is for the next plan.
        step.starved, step.plan = True, replace(step.plan, obstacle=None)
        step.replan_by(course.now)
        step.wake_by(course.now)
    running, everyone = course.needs
    part = running[step.node] / everyone if everyone and not step.starved else 1.0
    step.allotment = step.cost(course.now) + part * course.money
