"""Which member a free slot gets, and what becomes of a worker that gets none."""

import math

from stretto.core import (
    attempts,
    blame,
    draining,
    endings,
    gangs,
    grants,
    handover,
    prefetch,
    publishing,
    queues,
    retries,
    seating,
    stragglers,
    workers,
)
from stretto.core.members import State
from stretto.core.planning.plan import Lease, Pace
from stretto.core.stage import Stage
from stretto.core.tuning import races
from stretto.core.urgency import way
from stretto.core.worker import Seat, Worker

# Time that is paid for is given up this much early, so that leaving does not start another hour.
LEAVE_EARLY = 5.0


def feed(stage: Stage, worker: Worker, now: float) -> None:
    stage.idle.pop(worker.name, None)
    if not worker.usable:
        return
    if worker.leaving:
        return
    publishing.publish_orphans(stage, worker)
    queues.advance(stage, worker, now)
    if worker.lead:
        return
    if worker.drain:
        _release_if_drained(stage, worker, now)
        return
    # After a restart, workers that have yet to reconnect may be running members that seem to wait.
    if stage.awaited or (stage.waiting and blame.awaits_witness(stage, worker)):
        stage.idle[worker.name] = worker
        return
    if way.is_wanted(stage, worker):
        if worker.running or worker.publishing:
            stage.idle[worker.name] = worker
        else:
            way.hand_over(stage, worker, now)
        return
    seat: Seat | None = Seat()
    while len(worker.running) < worker.slots and _may_start(stage, worker):
        trial = races.offer(stage, worker, now) if stage.spec.tuning else None
        if trial == "started":
            continue
        if trial == "wait":
            stage.idle[worker.name] = worker
            return
        if (seat := seating.find(stage, worker, now)) is None:
            break
        if (lead := min((worker, *seat.mates), key=lambda each: each.expires)) is not worker:
            # It is the lead that gets notice of the end of its life.
            stage.idle[worker.name] = worker
            feed(stage, lead, now)
            return
        if _start_benchmark(stage, worker, seat, now):
            continue
        if worker.measured_at > stage.plan.made:
            # The plan that is on its way decides whether this worker is worth its price.
            stage.idle[worker.name] = worker
            return
        if now <= worker.lease.last_start and prefetch.recall_the_rest(stage):
            stage.idle[worker.name] = worker
            return
        if not (
            stragglers.double(stage, worker, seat, now, urgent=True)
            or _start_member(stage, worker, seat, now)
            or (worker.tariff.free and stragglers.double(stage, worker, seat, now, urgent=False))
        ):
            break
    draining.consider(stage, worker, now)
    if worker.drain or prefetch.is_low(worker):
        look_ahead(stage, worker, now)
    if len(worker.running) < worker.slots:
        stage.idle[worker.name] = worker
    if worker.running or worker.publishing or (seat is None and _awaits_mates(stage, worker, now)):
        return
    crew = gangs.crew_of(stage, worker)
    _keep_or_release(stage, worker, now)
    if worker.released is not None or worker.name not in stage.workers:
        # Or another would be asked for in its place, to no more purpose.
        for mate in (each for each in crew if each is not worker):
            mate.lease = Lease(-math.inf)


def look_ahead(stage: Stage, worker: Worker, now: float) -> None:
    if worker.queues and worker.usable and not worker.leaving:
        stays = stage.active and not over_share(stage, worker)
        prefetch.review(stage, worker, now, stays=stays, end=worker.lease.end - LEAVE_EARLY)


def _awaits_mates(stage: Stage, worker: Worker, now: float) -> bool:
    spans = stage.spec.template.spans and not over_share(stage, worker)
    return spans and stage.wants_workers and now <= worker.lease.last_start


def _release_if_drained(stage: Stage, worker: Worker, now: float) -> None:
    assert worker.drain
    if not (worker.running or worker.publishing):
        workers.release(stage, worker, now, worker.drain.why)
        stage.replan_by(now)


def feed_idle(stage: Stage, now: float) -> None:
    """Free workers choose first, then the faster."""
    paces = stage.plan.paces
    for worker in sorted(
        stage.idle.values(), key=lambda w: (not w.tariff.free, paces.get(w.pool, ()))
    ):
        feed(stage, worker, now)


def over_share(stage: Stage, worker: Worker) -> bool:
    """Whether the worker's pool is owed to another stage, or is no longer this one's to use."""
    pool = stage.pools.get(worker.pool)
    return pool is None or stage.uses[worker.pool].kept > pool.shares.get(stage.uid, 0)


def _may_start(stage: Stage, worker: Worker) -> bool:
    room = stage.running + len(stage.stopping) < (stage.spec.max_running or math.inf)
    taken = bool(stage.suspects) and any(key.member in stage.suspects for key in worker.running)
    wanted = stage.active and not _paid_in_vain(stage, worker)
    return wanted and room and not taken and not _to_hand_over(stage, worker)


def _paid_in_vain(stage: Stage, worker: Worker) -> bool:
    return not worker.tariff.free and endings.all_failing(stage)


def _to_hand_over(stage: Stage, worker: Worker) -> bool:
    """Only as many workers stop taking members as are over the share: the least busy ones."""
    if not over_share(stage, worker):
        return False
    pool = stage.pools.get(worker.pool)
    excess = stage.uses[worker.pool].kept - (pool.shares.get(stage.uid, 0) if pool else 0)
    peers = [w for w in stage.workers.values() if w.pool == worker.pool and w.released is None]
    return worker in sorted(peers, key=lambda w: len(w.running) + bool(w.lead))[:excess]


def _start_benchmark(stage: Stage, worker: Worker, seat: Seat, now: float) -> bool:
    probes = stage.probes.get(worker.pool)
    while stage.screening and stage.members.state(stage.screening[-1]) is not State.WAITING:
        stage.screening.pop()
    if probes:
        member = probes.pop()
    elif stage.screening and now <= worker.lease.last_start and now < worker.lease.end:
        member = stage.screening.pop()
    else:
        return False
    attempts.start(stage, worker, member, now, seat, benchmark=True)
    if not stage.screening and not probes:
        stage.replan_by(now + _benchmark_seconds(stage, worker, member))
    return True


def _benchmark_seconds(stage: Stage, worker: Worker, member: int) -> float:
    fraction = stage.spec.benchmark.fraction if stage.spec.benchmark else 0
    pace = stage.plan.paces.get(worker.pool)
    if pace is None:
        return math.inf
    return float(1.5 * fraction * pace.likely * stage.members.order.mean[member])


def _start_member(stage: Stage, worker: Worker, seat: Seat, now: float) -> bool:
    member = stage.members.first_waiting()
    if member is None or now > worker.lease.last_start:
        return False
    if (pace := stage.plan.paces.get(worker.pool)) is not None:
        first, member = member, _fitting(stage, worker, member, pace, now, worker.lease.cut)
        if member is None and not stage.running and worker.lease == Lease():
            # The plan would only ask for the same worker again.
            member = _fitting(stage, worker, first, pace, now, tight=True)
    if member is None or (worker.running and member in stage.suspects):
        return False
    if pace is not None:
        expected_end = now + pace.likely * float(stage.members.order.mean[member])
        grants.extend(stage, worker, min(expected_end, worker.lease.end), now)
    attempts.start(stage, worker, member, now, seat, benchmark=False)
    return True


def _fitting(
    stage: Stage, worker: Worker, first: int, pace: Pace, now: float, tight: bool
) -> int | None:
    """The longest member that the worker has time for, and would not finish needlessly late."""
    order = stage.members.order
    end = min(worker.lease.end - LEAVE_EARLY, grants.reach(stage, worker, now) - grants.SHUTDOWN)
    # A new worker is as good as one of its pool gets, so it tries what none has time for. A member
    # that saves its work goes on elsewhere.
    old = worker.ready is not None and now - worker.ready > (worker.lifetime or 0) / 20
    if old and not (stage.saves and worker.expires - now > draining.worthwhile(stage, worker)):
        end = min(end, worker.expires)
    room = (end - now) / pace.likely
    if not tight:
        # Running over will be paid for or lost, so leave a margin for it.
        room *= math.sqrt(order.mean[first] / order.high[first])
    high = (pace.finish_by - now) / pace.wary
    pieces = room / order.mean[first]
    if 1 < pieces < 4:
        # A few equal members fill the time that is left; long ones first would leave a gap.
        member = stage.members.longest_within(room / math.ceil(pieces), high)
        if member is not None:
            return member
    if pieces >= 1 and order.high[first] <= high:
        return first
    return stage.members.longest_within(room, high)


def _next_in_line(stage: Stage, worker: Worker, now: float) -> bool:
    """Under `maxRunning`, whether it is to take over from a worker that the plan is done with."""
    full = stage.running + len(stage.stopping) >= (stage.spec.max_running or math.inf)
    if not (stage.active and stage.waiting and full):
        return False
    leaving = sum(len(w.running) for w in stage.workers.values() if now > w.lease.last_start)
    leaving += len(stage.stopping)
    return now <= worker.lease.last_start and len(stage.idle) <= leaving * gangs.width(
        stage, worker.pool
    )


def _awaits_retry(stage: Stage, worker: Worker, now: float) -> bool:
    """Waiting for a retry that is near costs less than starting another worker for it."""
    needed = len(stage.idle) <= stage.members.count(State.DELAYED)
    wanted = stage.active and now <= worker.lease.last_start and not over_share(stage, worker)
    return needed and wanted and retries.any_near(stage, now, worker.tariff.startup)


def _awaits_namesake(stage: Stage, worker: Worker, now: float) -> bool:
    """One free worker stays for members that another step lets go faster than a worker starts."""
    if stage.expecting is None or stage.waiting or not stage.members.count(State.BLOCKED):
        return False
    patience = worker.tariff.startup
    if abs(stage.expecting - now) >= patience or not worker.tariff.free or len(stage.idle) > 1:
        return False
    stage.wake_by(stage.expecting + patience + 1e-3)
    return stage.active and not over_share(stage, worker)


def _keep_or_release(stage: Stage, worker: Worker, now: float) -> None:
    if _next_in_line(stage, worker, now) or _awaits_retry(stage, worker, now):
        return
    if _awaits_namesake(stage, worker, now):
        return
    if worker.granted is None:
        useful_until = math.inf
    else:
        useful_until = now if worker.tariff.free else worker.paid_until(now) - LEAVE_EARLY
    if now < useful_until and _worth_keeping(stage, worker, now):
        stage.wake_by(useful_until)
        return
    why = why_unneeded(stage, worker, now) if stage.active else None
    wanted = now <= worker.lease.last_start
    handover.retire(stage, worker, now, why)
    if stage.waiting and (wanted or not stage.running):
        stage.replan_by(now)


def why_unneeded(stage: Stage, worker: Worker, now: float) -> str:
    if not stage.waiting:
        delayed = stage.members.count(State.DELAYED)
        return (
            "the members that remain wait out a retryDelay." if delayed else "no member is waiting."
        )
    if _paid_in_vain(stage, worker):
        return "every member so far has failed."
    if over_share(stage, worker):
        pool = stage.pools.get(worker.pool)
        if pool and any(share for uid, share in pool.shares.items() if uid != stage.uid):
            return "the pool is owed to another stage."
        return "the pool has changed, or is no longer this stage's to use."
    if stage.running + len(stage.stopping) >= (stage.spec.max_running or math.inf):
        return "maxRunning allows no more members at once."
    if now <= worker.lease.last_start:
        return "no waiting member would finish there in the time that is left."
    forecast = stage.forecast
    if forecast is None or forecast.probability is None or forecast.probability < 0.5:
        return "the plan has no more work for it."
    return "the others are enough for the deadline."


def _worth_keeping(stage: Stage, worker: Worker, now: float) -> bool:
    """An idle worker that costs nothing stays if the next plan, or a loss, may give it work."""
    if not stage.active or over_share(stage, worker):
        return False
    if stage.waiting:
        return worker.lifetime is None and now <= worker.lease.last_start
    at_risk = sum(
        len(other.running)
        for other in stage.workers.values()
        if (pool := stage.pools.get(other.pool)) and pool.resource.spec.preemptible
    )
    return len(stage.idle) <= at_risk or stragglers.may_need(stage, worker)
