"""Which sound candidate members get: the thriftiest, unless a faster one is needed or is free."""

import math
from itertools import islice
from statistics import fmean

from stretto.core.billing import Tariff
from stretto.core.events import Choice
from stretto.core.members import State
from stretto.core.stage import Stage
from stretto.core.tuning import standing, times
from stretto.core.tuning.standing import Standing
from stretto.core.tuning.tuner import Aim
from stretto.core.worker import Worker

# The least margin with which members are to fit in the time and the money that are left.
_WARY = 1.25
# An attempt that is this close to its expected end is about to free its cores.
_ABOUT_TO_END = 0.25
_TIMINGS = 16


def aim(stage: Stage, pool: str, now: float) -> Aim | None:
    """For the plan, which counts on it. None while no candidate is sound."""
    stands, before = standing.of(stage, pool), stage.tuner.aims.get(pool)
    if not stands.sound:
        return None
    if before and before.choice in stands.sound and not stage.waiting:
        return before
    offered, members = stage.pools[pool], stage.members
    alone = not any(share for uid, share in offered.shares.items() if uid != stage.uid)
    workers = offered.portion if alone else max(stage.uses[pool].kept, 1)
    generous = stage.spec.objective == "Fastest" or _costs_nothing(stage, pool)
    running = max(members.total - members.count(State.SKIPPED), 1)
    ample = _ample(stands, workers / running) if generous else 0.0
    choice = stands.best(ample)
    if stage.deadline is not None and now < stage.deadline and stage.waiting:
        ready = any(w.pool == pool and w.ready is not None for w in stage.workers.values())
        left = stage.deadline - now - (0 if ready else Tariff.of(offered.resource.spec).startup)
        most = left / _at_worst(stage) / seconds(stage, pool, choice)
        if most < 1:
            ample = _ample(stands, workers / stage.waiting)
            able = [each for each in stands.sound if stands.share(each) <= ample]
            in_time = [each for each in able if stands.ratio(each, choice) <= most]
            choice = min(in_time, key=stands.score, default=stands.best(ample))
    if not _affordable(stage, pool, choice, now):
        ample, choice = 0.0, stands.best()
    steady = before and before.ample == ample and before.choice in stands.sound
    if before and steady and before.choice.cores == choice.cores:
        behind = stands.score(before.choice) - stands.score(choice)
        choice = before.choice if behind < times.INDIFFERENCE / 2 else choice
    return Aim(choice, ample)


def for_now(stage: Stage, worker: Worker, now: float) -> Choice:
    """The last few members take the cores that would otherwise be idle."""
    pool, planned = worker.pool, stage.tuner.aims[worker.pool].choice
    stands = standing.of(stage, pool)
    needed = stage.waiting * stands.share(planned)
    if not 0 < needed < stage.uses[pool].kept or stage.members.count(State.BLOCKED):
        return planned
    peers = [w for w in stage.workers.values() if w.pool == pool and w.usable]
    usual = seconds(stage, pool, planned)
    room = len(peers) - sum(
        stands.share(choice)
        for peer in peers
        for attempt in peer.running.values()
        if (choice := attempt.choice or planned) in stands.fits
        if abs((now - attempt.origin) / usual / stands.ratio(choice, planned) - 1) > _ABOUT_TO_END
    )
    if stage.spec.objective != "Fastest" and not _costs_nothing(stage, pool):
        room = min(room, math.ceil(needed))
    ample = _ample(stands, room / stage.waiting)
    able = [each for each in stands.sound if stands.share(each) <= ample]
    fastest = min(able, key=stands.logs.__getitem__, default=planned)
    return fastest if stands.ratio(fastest, planned) < 1 - times.INDIFFERENCE else planned


def for_retry(stage: Stage, pool: str, usual: Choice, member: int) -> Choice:
    """A member that has failed gets other options, in case they were the cause."""
    if not (failed := stage.tuner.failures.get(member)):
        return usual
    stands, spent = standing.of(stage, pool), {choice.options for choice in failed}
    others = [c for c in stands.sound if c.cores == usual.cores and c.options not in spent]
    return min(others, key=stands.score, default=usual)


def seconds(stage: Stage, pool: str, choice: Choice) -> float:
    """That a member takes with a sound candidate, as well as that is known."""
    stands, weights = standing.of(stage, pool), stage.members.weights
    logs = [
        math.log(max(each.seconds, 1e-3) / weights[each.member] / stands.ratio(each.choice, choice))
        for each in islice(reversed(stage.uses[pool].timings), _TIMINGS)
        if each.whole
    ]
    if logs:
        return math.exp(fmean(logs))
    if stands.inherited:
        return math.exp(stands.logs[choice])
    finished = [each for each in stands.trials or stage.tuner.trials if each.outcome == "finished"]
    finished = finished or [each for each in stage.tuner.trials if each.outcome == "finished"]
    longest = max(finished, key=lambda each: each.fraction)
    return longest.seconds / longest.fraction / stands.ratio(longest.choice, choice)


def _at_worst(stage: Stage) -> float:
    """How many times as long as the usual member the next may take."""
    order, member = stage.members.order, stage.members.first_waiting() or 0
    typical = float(order.whole[stage.members.chosen[:1000]].mean())
    return max(float(order.high[member]) / typical, _WARY)


def _ample(stands: Standing, share: float) -> float:
    """The largest share that a candidate takes within this one; 0 if that is the smallest."""
    shares = {fit.width / fit.slots for fit in set(stands.fits.values())}
    return max((each for each in shares if min(shares) < each <= share + 1e-9), default=0.0)


def _costs_nothing(stage: Stage, pool: str) -> bool:
    spec = stage.pools[pool].resource.spec
    return Tariff.of(spec).free and spec.allocation is None


def _affordable(stage: Stage, pool: str, choice: Choice, now: float) -> bool:
    """The budget outranks the deadline."""
    if stage.budget is None:
        return True
    held = stage.waiting * seconds(stage, pool, choice) * standing.of(stage, pool).share(choice)
    price = Tariff.of(stage.pools[pool].resource.spec).per_hour / 3600
    return _WARY * held * price <= max(stage.budget - stage.cost(now), 0)
