"""How a workflow is expected to end, and which workers its next steps will want."""

import math
from statistics import NormalDist

from stretto.api import units
from stretto.core.journal import ForecastRecord
from stretto.core.members import State
from stretto.core.planning.plan import Note, Outlook
from stretto.core.workflow import opening
from stretto.core.workflow.holders import Demand, Step
from stretto.core.workflow.loads import NEVER
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.schedule import Schedule
from stretto.core.workflow.shares import Course

# The model of steps that have yet to begin is off by about this much, all of them alike.
_MODEL_ERROR = 0.08
# No chance is given while more than this share of the time ahead is a guess.
_MOST_GUESSED = 0.1
_HURRIED = 0.05


def look_ahead(course: Course) -> None:
    workflow, now = course.workflow, course.now
    rests = dict.fromkeys(workflow.running, 0.0)
    rests |= {node: _rest(course, step) for node, step in course.steps.items()}
    expected = Schedule(workflow, course.whole(course.ease), rests)
    _announce_demands(course, expected, rests)
    outlook = _outlook(course, expected, rests)
    workflow.obstacle = outlook and _obstacle(course, rests)
    if outlook and _is_guesswork(course, expected):
        outlook, workflow.obstacle = outlook._replace(probability=None), None
    workflow.forecast = outlook and ForecastRecord(now, *outlook, workflow.cost(now))
    if workflow.forecast and now - workflow.forecast_recorded_at >= (now - workflow.started) / 200:
        workflow.forecast_recorded_at = now
        workflow.record(workflow.forecast)


def _is_guesswork(course: Course, expected: Schedule) -> bool:
    """Whether the deadline hangs on steps that have hardly been measured. It is too soon then to
    warn, unless the others would miss it by themselves."""
    workflow, whole = course.workflow, course.whole(course.ease)
    vague = {node: 0.0 for node, load in course.loads.items() if not load.known}
    for node, step in course.steps.items():
        if not workflow.places[node].latest and 4 * step.members.won < step.members.total:
            vague[node] = 0.0
    guessed = sum(whole[node] * course.runs[node] for node in vague if node in whole)
    if guessed <= _MOST_GUESSED * expected.length:
        return False
    rests = dict.fromkeys(workflow.running, 0.0)
    return Schedule(workflow, course.whole(0.0) | vague, rests).length <= course.time


def _own_forecast(step: Step) -> ForecastRecord | None:
    """A step's planner knows nothing of members that wait for their namesakes."""
    return None if step.members.count(State.BLOCKED) else step.forecast


def _rest(course: Course, step: Step) -> float:
    if forecast := _own_forecast(step):
        return max(forecast.finish - course.now, 0.0)
    return course.rest(step.node, course.ease)


def _outlook(course: Course, expected: Schedule, rests: dict[Node, float]) -> Outlook | None:
    workflow, now, score = course.workflow, course.now, course.score
    forecasts = {node: _own_forecast(step) for node, step in course.steps.items()}
    if not any(load.known for load in course.loads.values()) or expected.length >= NEVER:
        return None
    if any(not forecast and not course.loads[node].known for node, forecast in forecasts.items()):
        return None
    cost = workflow.cost(now) + course.cost_ahead(course.ease)
    variance = 0.0
    for node, forecast in forecasts.items():
        if forecast is None:
            cost += course.left[node].cost(rests[node])
            variance += course.left[node].deviation(rests[node]) ** 2
            continue
        cost += max(forecast.cost - course.steps[node].cost(now), 0.0)
        own_score = max(NormalDist().inv_cdf(course.steps[node].confidence), 0.5)
        variance += ((forecast.bound - forecast.finish) / own_score) ** 2
    cost = min(cost, workflow.cost(now) + course.money)
    if not course.runs and len(forecasts) == 1 and (last := next(iter(forecasts.values()))):
        probability = last.probability if workflow.deadline is not None else None
        return Outlook(last.finish, last.bound, probability, cost)

    # Later steps can still be hurried, so the deadline is missed only if even that would not do.
    whole = course.whole(course.affordable)
    unplanned = {n: course.rest(n, course.affordable) for n, f in forecasts.items() if not f}
    soonest = Schedule(workflow, whole, rests | unplanned).length
    for node, runs in course.runs.items():
        load = course.loads[node]
        variance += load.deviation(whole[node]) ** 2 * (runs if load.known else runs**2)
    deviation = math.sqrt(
        variance + (_MODEL_ERROR * (soonest - max(rests.values(), default=0))) ** 2
    )
    bound = expected.length + score * deviation
    if workflow.deadline is None:
        return Outlook(now + expected.length, now + bound, None, cost)
    probability = NormalDist(soonest, max(deviation, 1e-9)).cdf(course.time)
    bound = max(min(bound, course.time), soonest + score * deviation)
    return Outlook(now + min(expected.length, bound), now + bound, probability, cost)


def _obstacle(course: Course, rests: dict[Node, float]) -> Note | None:
    workflow, budget = course.workflow, course.workflow.spec.budget
    soonest = Schedule(workflow, course.whole(0.0), rests).length
    needed = workflow.cost(course.now) + course.cost(course.timely)
    if budget is not None and course.affordable > course.timely and soonest <= course.time:
        goal = "Finishing" if workflow.deadline is None else "Meeting the deadline"
        message = f"{goal} would cost about {units.money(needed)} in all, and the budget is"
        return Note("BudgetTooSmall", f"{message} {units.money(budget)}. Raise spec.budget.")
    if soonest > course.time:
        return Note(
            "DeadlineUnreachable",
            f"If every cycle runs, it ends in about {units.span(soonest)} at best. The deadline is "
            f"in {units.span(max(course.time, 0))}: move it, or allow more workers.",
        )
    return None


def _is_behind(course: Course, rests: dict[Node, float]) -> bool:
    """Whether its steps hurry already, and would still be late if they went as they last did."""
    if course.ease > _HURRIED or not 0 < course.time < math.inf:
        return False
    lessons = {node: course.workflow.places[node].lesson for node in course.runs}
    took = {node: lesson.took if lesson else 0.0 for node, lesson in lessons.items()}
    return Schedule(course.workflow, took, rests).length > course.time - course.reserve(None)


def _announce_demands(course: Course, expected: Schedule, rests: dict[Node, float]) -> None:
    workflow, whole = course.workflow, course.whole(course.ease)
    unknown = {node: NEVER for node, load in course.loads.items() if not load.known}
    doubtful = {node: NEVER for node in unknown if rests.get(node)}
    measured = Schedule(workflow, whole | unknown, rests | doubtful) if unknown else expected
    behind = _is_behind(course, rests)
    for bench in workflow.benches.values():
        bench.demands = []
        bench.wake_by(course.now)
    starts = {node: expected.next_start(node) for node in course.runs}
    for node in sorted(starts, key=starts.__getitem__):
        lesson = workflow.places[node].lesson
        demand = Demand(
            node,
            start=course.now + starts[node],
            sure=measured.next_start(node) < NEVER,
            workers=course.loads[node].workers(0.0 if behind else whole[node]),
            rented=lesson.rented if lesson else None,
            pressing=behind and not course.loads[node].narrow,
        )
        opening.bench_for(workflow, node, course.now).demands.append(demand)
