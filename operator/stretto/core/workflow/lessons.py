"""What one run of a step teaches about the next."""

import math
import statistics

from stretto.core.billing import Tariff
from stretto.core.workflow.holders import Step
from stretto.core.workflow.state import Lesson

USUAL_SIGMA = 0.2
# A few members say less than all those of the runs before.
_EARLIER_WEIGHT = 1.0


def of_running(step: Step, before: Lesson | None) -> Lesson | None:
    """What its last plan believes."""
    plan, chosen = step.plan, step.members.chosen
    if plan.order is None or not plan.paces or not len(chosen):
        return before
    work = float(plan.order.mean[chosen].mean())
    sigmas = [spread.sigma for spread in plan.runtimes.values()]
    sigma = max(sigmas, default=before.sigma if before else USUAL_SIGMA)
    seconds = {name: pace.likely * work for name, pace in plan.paces.items()}
    return Lesson(seconds, sigma, before.rented if before else None)


def of_finished(step: Step, before: Lesson | None) -> Lesson | None:
    timed = {
        name: times
        for name, use in step.uses.items()
        if (times := [max(timing.seconds, 1e-3) for timing in use.timings if timing.whole])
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
    priced = [
        n for n in timed if n in step.pools and not Tariff.of(step.pools[n].resource.spec).free
    ]
    return Lesson(seconds, sigma, max(priced, key=lambda name: len(timed[name]), default=None))
