"""What one run of a step teaches about the next."""

import math
import statistics
from dataclasses import replace

import numpy as np

from stretto.api.pool import Spread
from stretto.core.billing import Tariff
from stretto.core.planning.plan import Plan
from stretto.core.workflow.holders import Step
from stretto.core.workflow.state import Lesson

USUAL_SIGMA = 0.2
# A few members say less than all those of the runs before.
_EARLIER_WEIGHT = 1.0
# The share of the earlier measurements of a pool that still counts after another run there.
_REMEMBERED = 0.8


def add_up(step: Step, now: float) -> None:
    """A stage replaces what a pool remembers of its program. One run of a loop may have had only a
    member or two there, and its estimate rests on the runs before as well."""
    for name, before in step.history.items():
        pool = step.pools.get(name)
        if pool and (seen := pool.runtimes.get(step.program)) and seen is not before:
            samples = seen.samples + round(_REMEMBERED * before.samples)
            whole = Spread(samples=samples, median_seconds=seen.median_seconds, sigma=seen.sigma)
            pool.saw_runtime(step.program, whole, now)


def emboldened(plan: Plan) -> Plan:
    """A stage keeps a member from a slower pool by how long it might take at worst. A step of few
    waves would then never use that pool, nor learn better; so it goes by the expected loss."""
    if plan.order is None or not plan.paces:
        return plan
    fastest = min(pace.wary for pace in plan.paces.values())
    usual = min(float((plan.order.mean / plan.order.high).mean()), 1.0)
    paces = {
        name: pace._replace(wary=fastest + usual * (pace.wary - fastest))
        for name, pace in plan.paces.items()
    }
    return replace(plan, paces=paces)


def of_running(step: Step, before: Lesson | None) -> Lesson | None:
    """What its last plan believes."""
    plan, chosen = step.plan, step.members.chosen
    if plan.order is None or not plan.paces or not len(chosen):
        return before
    work = float(plan.order.mean[chosen].mean())
    sigmas = [spread.sigma for spread in plan.runtimes.values()]
    sigma = before.sigma if before else USUAL_SIGMA
    if sigmas:
        sigma = math.hypot(max(sigmas), float(np.log(plan.order.mean[chosen]).std()))
    seconds = {name: pace.likely * work * _speed(step, name) for name, pace in plan.paces.items()}
    return before._replace(seconds=seconds, sigma=sigma) if before else Lesson(seconds, sigma)


def _speed(step: Step, name: str) -> float:
    pool = step.pools.get(name)
    return (pool.signals.forecast("speed") if pool else None) or 1.0


def of_finished(step: Step, before: Lesson | None, took: float) -> Lesson | None:
    # A slow pool is given the short members, and must not seem fast for it.
    work = step.members.weights / step.members.weights[step.members.chosen].mean()
    whole = {name: [t for t in use.timings if t.whole] for name, use in step.uses.items()}
    timed = {
        name: [max(t.normal_seconds, 1e-3) / float(work[t.member]) for t in timings]
        for name, timings in whole.items()
        if timings
    }
    if not timed:
        return before
    seconds, deviations = dict(before.seconds if before else {}), []
    for name, times in timed.items():
        earlier = [seconds[name]] if name in seconds else []
        weights = [1.0] * len(times) + [_EARLIER_WEIGHT] * len(earlier)
        seconds[name] = statistics.fmean(times + earlier, weights)
        middle = statistics.geometric_mean(times + earlier)
        deviations += [math.log(time / middle) for time in times + earlier]
    freedom = len(deviations) - len(timed)
    prior = before.sigma if before else USUAL_SIGMA
    sigma = math.sqrt((sum(d**2 for d in deviations) + 2 * prior**2) / (freedom + 2))
    sigma = math.hypot(sigma, float(np.log(work[step.members.chosen]).std()))
    peak = max(t.normal_seconds / seconds[name] for name in timed for t in whole[name])
    if before and before.peak > 1:
        peak = (peak + before.peak) / 2
    priced = [
        n for n in timed if n in step.pools and not Tariff.of(step.pools[n].resource.spec).free
    ]
    rented = max(priced, key=lambda name: len(timed[name]), default=None)
    overrun = max(took - (step.planned or took), _REMEMBERED * before.overrun if before else 0.0)
    return Lesson(seconds, sigma, rented, float(peak), took, overrun)
