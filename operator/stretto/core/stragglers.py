"""`speculate`: which attempts get a rival, and where.

A free worker that has nothing else to do takes any member that it would probably finish first.
Money is spent, and the queue is jumped, only for one that endangers the deadline.
"""

import math
from itertools import islice

import numpy as np

from stretto.api import units
from stretto.core import attempts, grants, views
from stretto.core.billing import Tariff
from stretto.core.events import AttemptId
from stretto.core.stage import Norms, Stage, Straggler
from stretto.core.worker import Attempt, Drain, Seat, Worker

# An attempt that has taken this many times its due is expected to take as long again.
_OVERDUE = 1.5
# One that takes this many times as long as nine in ten is no ordinary long member.
_ABNORMAL = 2.5
_TIMINGS = 200
# A second attempt has to promise to be this much faster, and to gain a second.
_GAIN = 1.25
_LEAST_PROGRESS = 0.02
_LOOKS_PER_MEMBER = 10


def review(stage: Stage, now: float) -> None:
    before, stage.stragglers = stage.stragglers, {}
    if not (stage.spec.speculate and stage.active and stage.plan.paces and stage.running):
        return
    stage.norms = _norms(stage)
    paces = stage.norms.paces
    fastest = min(paces, key=paces.__getitem__)
    for worker in stage.workers.values():
        for key, attempt in worker.running.items() if worker.pool in paces else ():
            if key.benchmark or attempt.rivalled or key.member in stage.doubled:
                continue
            left = _time_left(stage, worker, key, now)
            again = _time_again(stage, key.member, attempt, fastest)
            if left > _GAIN * again + 1:
                since = before[key.member].since if key.member in before else now
                urgent = _is_urgent(stage, worker, key, left, again, fastest, now)
                stage.stragglers[key.member] = Straggler(worker, key, since, now + left, urgent)
    if stage.stragglers and not _somewhere_else(stage):
        stage.stragglers = {m: each._replace(urgent=False) for m, each in stage.stragglers.items()}
    if stage.endangered != [member for member, each in before.items() if each.urgent]:
        stage.replan_by(now)
    stage.wake_by(now + max(paces[fastest] / _LOOKS_PER_MEMBER, 0.25))


def _norms(stage: Stage) -> Norms:
    """From members that have ended, where there are any: a straggler drags the plan's along."""
    paces, whole = stage.plan.paces, stage.members.order.whole
    ratios = [
        timing.seconds / (whole[timing.member] * pace.likely)
        for pool, pace in paces.items()
        for timing in islice(reversed(stage.uses[pool].timings), _TIMINGS)
        if timing.whole
    ]
    middle, long = np.maximum(np.quantile(ratios or [1.0], [0.5, 0.9]), 1e-6).tolist()
    return Norms(
        {pool: middle * pace.likely for pool, pace in paces.items()}, _ABNORMAL * long / middle
    )


def double(stage: Stage, worker: Worker, seat: Seat, now: float, *, urgent: bool) -> bool:
    """Start a second attempt here, of the straggler that would otherwise end last."""
    if not stage.stragglers or worker.slowness > 1 or worker.pool not in stage.norms.paces:
        return False
    for each in sorted(stage.stragglers.values(), key=lambda each: -each.end):
        member, attempt = each.attempt.member, each.worker.running.get(each.attempt)
        if attempt is None or each.worker is worker or not (each.urgent or not urgent):
            continue
        again = _time_again(stage, member, attempt, worker.pool)
        # A worker that was hired for it takes it in any case, or it would be hired again.
        if now + again < each.end or (each.urgent and worker.requested >= each.since):
            _start(stage, worker, seat, each, again, now)
            return True
    return False


def may_need(stage: Stage, worker: Worker) -> bool:
    """Whether an idle worker should stay, in case a member that runs turns out to straggle."""
    single = stage.running - 2 * len(stage.doubled)
    return bool(stage.spec.speculate) and worker.slowness == 1 and len(stage.idle) <= single


def on_success(stage: Stage, worker: Worker, key: AttemptId, now: float) -> None:
    """Before it is counted: see which workers are slow, and give up one that has been overtaken."""
    if not stage.spec.speculate or key.benchmark or key not in worker.running:
        return
    worker.slowness = _slowness(stage, worker, key, now)
    if rival := attempts.rival(stage, key):
        loser, its = rival
        if its.attempt < key.attempt and _slowness(stage, loser, its, now) > 1:
            loser.drain = loser.drain or Drain(math.inf, "it ran a member far slower than another.")


def _start(
    stage: Stage, worker: Worker, seat: Seat, straggler: Straggler, again: float, now: float
) -> None:
    member, first = straggler.attempt.member, straggler.worker.running[straggler.attempt]
    first.rivalled = True
    del stage.stragglers[member]
    grants.extend(stage, worker, now + again, now)
    credit = _due(stage, member, worker.pool) - again
    attempts.start(stage, worker, member, now, seat, benchmark=False).credit = credit
    if "Speculating" not in stage.said:
        stage.said.add("Speculating")
        message = (
            f"Member {member} has run for {units.span(now - first.start)} on "
            f"{straggler.worker.name}, and may need {units.span(straggler.end - now)} more. A "
            f"second attempt on {worker.name} should take {units.span(again)}; the first to finish "
            "is published. Further ones are not announced."
        )
        stage.announce(now, "Speculating", message)


def _due(stage: Stage, member: int, pool: str) -> float:
    return stage.norms.paces[pool] * float(stage.members.order.whole[member])


def _slowness(stage: Stage, worker: Worker, key: AttemptId, now: float) -> float:
    if worker.pool not in stage.norms.paces:
        return 1.0
    ratio = _whole(stage, worker, key, now, slowness=1) / _due(stage, key.member, worker.pool)
    return ratio if ratio > stage.norms.abnormal else 1.0


def _whole(stage: Stage, worker: Worker, key: AttemptId, now: float, slowness: float) -> float:
    """How long the attempt takes at least, with what it inherited."""
    attempt = worker.running[key]
    return max(_expected(stage, worker, key, slowness), now - attempt.origin)


def _expected(stage: Stage, worker: Worker, key: AttemptId, slowness: float) -> float:
    attempt = worker.running[key]
    due = _due(stage, key.member, worker.pool)
    # A program's first seconds say little, unless they have been as long as the whole should be.
    told = attempt.progress >= 0.1 or attempt.progress_at - attempt.start > due / 4
    if told and attempt.progress >= _LEAST_PROGRESS:
        return (attempt.progress_at - attempt.origin) / attempt.progress
    return due * slowness


def _time_left(stage: Stage, worker: Worker, key: AttemptId, now: float) -> float:
    expected = _expected(stage, worker, key, worker.slowness)
    elapsed = now - worker.running[key].origin
    return elapsed if elapsed > _OVERDUE * expected else max(expected - elapsed, 0.0)


def _time_again(stage: Stage, member: int, first: Attempt, pool: str) -> float:
    """A straggler's seconds say nothing of the work that it has saved, but its progress does."""
    share = 0.0
    if first.saved is not None and first.progress_at > first.origin:
        share = first.progress * min(first.saved / (first.progress_at - first.origin), 1)
    return _due(stage, member, pool) * (1 - share)


def _is_urgent(
    stage: Stage, worker: Worker, key: AttemptId, left: float, again: float, pool: str, now: float
) -> bool:
    whole, due = _whole(stage, worker, key, now, worker.slowness), _due(stage, key.member, pool)
    slow_pool = _due(stage, key.member, worker.pool) > _GAIN * due
    if not (slow_pool or whole > stage.norms.abnormal * due):
        return False
    if stage.spec.objective == "Fastest":
        return not stage.waiting
    if stage.deadline is None:
        return False
    # How long an overdue attempt will take is a guess, which must not use up the last chance.
    guessed = left >= now - worker.running[key].origin
    last_chance = guessed and stage.deadline - now < 2 * (again + worker.tariff.startup)
    return now + left > stage.deadline or last_chance


def _somewhere_else(stage: Stage) -> bool:
    held = {each.worker.name for each in stage.stragglers.values()}
    if any(w.released is None and w.name not in held for w in stage.workers.values()):
        return True
    rents = views.may_rent(stage) and stage.spare_budget > 0
    pools = (stage.pools[name] for name in views.usable_pools(stage))
    return any(
        pool.workers < pool.room and (rents or Tariff.of(pool.resource.spec).free) for pool in pools
    )
