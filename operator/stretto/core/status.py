"""Sums a stage up as its status."""

from collections import defaultdict

from stretto.api import units
from stretto.api.base import Condition
from stretto.api.status import EnsembleStageStatus, Forecast, MemberCounts, Phase, PoolUse
from stretto.api.urgency import URGENCIES
from stretto.core import conditions
from stretto.core.conditions import Verdict
from stretto.core.journal import ForecastRecord
from stretto.core.members import State
from stretto.core.planning.plan import Outlook
from stretto.core.results import FAILURES_SHOWN
from stretto.core.stage import Ending, Stage
from stretto.core.tuning import telling
from stretto.core.urgency import rights

_DIGITS = 6


def status(stage: Stage, now: float) -> EnsembleStageStatus:
    generation, budget = stage.resource.metadata.generation, stage.spec.budget
    stage.conditions = stamped(conditions.verdicts(stage, now), stage.conditions, generation, now)
    expected = stage.forecast if stage.active else None
    ahead = outlook(stage.ending, expected, stage.deadline, stage.cost(now))
    return EnsembleStageStatus(
        observed_generation=generation,
        rerun=stage.rerun or None,
        phase=_phase(stage),
        urgency=URGENCIES[stage.level] if rights.ceiling(stage) else None,
        members=member_counts(stage),
        workers=len(stage.workers),
        failures=stage.failures[:FAILURES_SHOWN],
        store_path=stage.store_path,
        start_time=units.rfc3339(stage.started),
        completion_time=units.rfc3339(stage.ending.time) if stage.ending and stage.done else None,
        deadline=None if stage.deadline is None else units.rfc3339(stage.deadline),
        forecast=forecast(ahead, budget),
        cost=money(stage.cost(now), budget),
        pools=_pools(stage, now),
        tuning=telling.status(stage),
        conditions=list(stage.conditions.values()),
    )


def member_counts(stage: Stage) -> MemberCounts:
    count = stage.members.count
    return MemberCounts(
        total=stage.members.total,
        waiting=count(State.WAITING) + count(State.DELAYED) + count(State.BLOCKED),
        running=count(State.RUNNING) + count(State.PUBLISHING),
        succeeded=count(State.SUCCEEDED),
        failed=count(State.FAILED),
        skipped=count(State.SKIPPED) or None,
    )


def money(amount: float, budget: float | None) -> float:
    """Rounded for reading, but never up and over a budget that it is within."""
    rounded = round(amount, _DIGITS)
    return budget if budget is not None and amount - 1e-9 <= budget < rounded else rounded


def _phase(stage: Stage) -> Phase:
    if stage.ending is not None and stage.done:
        return "Succeeded" if stage.ending.succeeded else "Failed"
    if stage.spec.suspend and stage.ending is None:
        return "Suspended"
    unbegun = stage.waiting + sum(map(stage.members.count, (State.BLOCKED, State.SKIPPED)))
    if unbegun < stage.members.total or any(use.timings for use in stage.uses.values()):
        return "Running"
    return "Benchmarking" if any(stage.benchmarks_started.values()) else "Pending"


def outlook(
    ending: Ending | None, expected: ForecastRecord | None, deadline: float | None, cost: float
) -> Outlook | None:
    if ending is None:
        return Outlook(*expected[1:5]) if expected else None
    probability = None if deadline is None else float(ending.time <= deadline)
    return Outlook(ending.time, ending.time, probability, cost) if ending.succeeded else None


def forecast(ahead: Outlook | None, budget: float | None) -> Forecast | None:
    if ahead is None:
        return None
    finish, bound, probability, cost = ahead
    return Forecast(
        finish_time=units.rfc3339(finish),
        finish_time_bound=units.rfc3339(bound),
        deadline_probability=None if probability is None else round(probability, 3),
        cost=money(cost, budget),
    )


def _pools(stage: Stage, now: float) -> list[PoolUse]:
    accruing: dict[str, float] = defaultdict(float)
    for worker in stage.workers.values():
        accruing[worker.pool] += worker.cost(now)
    return [
        PoolUse(
            name=name,
            workers=use.workers,
            succeeded=use.succeeded,
            cost=money(use.cost_of_ended + accruing[name], stage.spec.budget),
        )
        for name, use in sorted(stage.uses.items())
    ]


def stamped(
    verdicts: dict[str, Verdict], before: dict[str, Condition], generation: int, now: float
) -> dict[str, Condition]:
    """The conditions as they are now. Each one's transition time is kept until it flips."""
    found = {}
    for kind, (holds, (reason, message)) in verdicts.items():
        old = before.get(kind)
        unchanged = old is not None and (old.status == "True") == holds
        found[kind] = Condition(
            type=kind,
            status="True" if holds else "False",
            reason=reason,
            message=message,
            last_transition_time=old.last_transition_time
            if old and unchanged
            else units.rfc3339(now),
            observed_generation=generation,
        )
    return found
