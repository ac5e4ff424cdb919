"""Which workers make way for a more urgent stage: as they come free, or else at once."""

import math
from collections.abc import Iterable, Mapping

from stretto.api import units
from stretto.api.urgency import CRITICAL, HIGH, NORMAL, URGENCIES
from stretto.core import draining, gangs, workers
from stretto.core.planning.plan import Note
from stretto.core.pool import Pool, Want
from stretto.core.signals import capacity
from stretto.core.stage import Stage
from stretto.core.urgency import prospects, rights
from stretto.core.worker import Worker

MADE_WAY = "a more urgent stage is next to run."
_STARTUPS = 2


def state_wants(stage: Stage, now: float) -> list[Pool]:
    """Returns the pools of which it now wants something else than before."""
    changed = []
    for name, pool in stage.pools.items():
        level, want = pool.level_of(stage.uid), None
        if level > NORMAL and stage.active and stage.wants_workers:
            missing = max(pool.shares.get(stage.uid, 0) - stage.uses[name].kept, 0)
            missing = min(missing, workers.affordable(stage, name))
            stuck = _stuck(stage, pool, level, now)
            want = Want(level, missing, stuck) if missing or stuck else None
            if stuck:
                message = f"Pool {name} has no node for it. A less urgent stage is to leave it one."
                stage.warn_once(now, Note("NodeAwaited", message))
        if want != pool.wants.pop(stage.uid, None):
            changed.append(pool)
        if want:
            pool.wants[stage.uid] = want
    return changed


def _stuck(stage: Stage, pool: Pool, level: int, now: float) -> tuple[Worker, ...]:
    """Its pods that lack a node. Each gets one worker's, in case that is not all that it lacks."""
    if stage.blocked or (level == CRITICAL and rights.scheduler_preempts(pool, level)):
        return ()
    name = pool.resource.metadata.name
    mine = (w for w in stage.workers.values() if w.pool == name and not w.gated)
    late = {w: time for w in mine if (time := prospects.late_at(w)) < math.inf}
    due = [worker.helped for worker in late if worker.helped is not None]
    stage.uses[name].helped_in_vain |= any(time <= now for time in due)
    stage.wake_by(min((time for time in (*late.values(), *due) if time > now), default=math.inf))
    if stage.uses[name].helped_in_vain or not (due or capacity.held_below(pool, level, stage.uid)):
        return ()
    return tuple(worker for worker, time in late.items() if time <= now)


def _help(worker: Worker, time: float) -> None:
    worker.helped = time + _STARTUPS * worker.tariff.startup + workers.LEAVING


def awaits_node(stage: Stage, worker: Worker) -> bool:
    pool = stage.pools.get(worker.pool)
    return pool is not None and stage.uid in pool.wants and worker in pool.wants[stage.uid].stuck


def must_stand_back(stage: Stage, pool: Pool) -> bool:
    """Without a PriorityClass, the scheduler would give a free node to an older pod."""
    level = pool.level_of(stage.uid)
    return any(
        want.level > level and want.stuck and not rights.class_name(pool, want.level)
        for want in pool.wants.values()
    )


def room_for(stage: Stage, pool: Pool) -> int:
    """What more urgent stages are waiting for is not to be had."""
    if must_stand_back(stage, pool):
        return 0
    level = pool.level_of(stage.uid)
    reserved = sum(want.missing for want in pool.wants.values() if want.level > level)
    return pool.vacancies - reserved


def _short(pool: Pool, above: int) -> tuple[int, list[Worker]]:
    """What stages above a level lack, once the workers that are leaving have left."""
    wants = [want for want in pool.wants.values() if want.level > above]
    if not wants:
        return 0, []
    staying = sum(not _going(worker) for worker in pool.live.values())
    places = sum(want.missing for want in wants) + staying - pool.portion
    stuck = (worker for want in wants for worker in want.stuck)
    return max(places, 0), [w for w in stuck if w.helped is None and w.placed is None]


def _going(worker: Worker) -> bool:
    return worker.released is not None or worker.leaving or worker.yield_by < math.inf


def is_wanted(stage: Stage, worker: Worker) -> bool:
    """Whether it is among the least busy of the workers that could make way."""
    pool = stage.pools.get(worker.pool)
    if pool is None or not pool.wants:
        return False
    level = pool.level_of(stage.uid)
    places, stuck = _short(pool, level)
    busy = len(worker.running)
    before = sum(
        len(other.running) + bool(other.lead) < busy
        for (uid, _), other in pool.live.items()
        if pool.level_of(uid) <= level and other.usable and not _going(other)
    )
    return before < max(places, len(stuck))


def hand_over(stage: Stage, worker: Worker, now: float) -> None:
    pool = stage.pools[worker.pool]
    for helped in _short(pool, pool.level_of(stage.uid))[1][:1]:
        _help(helped, now)
    workers.release(stage, worker, now, MADE_WAY)
    stage.replan_by(now)


def preempt(stage: Stage, pool: Pool, stages: Mapping[str, Stage], now: float) -> list[Stage]:
    """Take what a Critical stage lacks from those that lose least. Returns their stages."""
    if stage.uid not in pool.wants or pool.wants[stage.uid].level < CRITICAL:
        return []
    places, stuck = _short(pool, HIGH)
    crews = [
        (stages[uid], [worker, *_mates(stages[uid], worker)])
        for (uid, _), worker in pool.live.items()
        if not (_going(worker) or worker.lead or worker.name in stages[uid].awaited)
        if not prospects.is_immune(stages[uid], stage, pool)
    ]
    # One that may take too long to leave is of little use, whatever it would lose.
    slack = max((stage.due - now) / 4, gangs.USUAL_GRACE)
    crews.sort(key=lambda each: (gangs.grace(each[0]) > slack, _loss(each[1][0], now)))
    taken: dict[Stage, list[Worker]] = {}
    for victim, crew in crews:
        if places > 0 or (stuck and crew[0].placed is not None):
            taken.setdefault(victim, []).extend(crew)
            places -= len(crew)
            for _ in range(min(len(crew), len(stuck)) * (crew[0].placed is not None)):
                _help(stuck.pop(), now + gangs.grace(victim))
    if taken:
        _tell(stage, pool, taken, now)
    for victim, crew in taken.items():
        for worker in crew:
            draining.give_way(victim, worker, now, gangs.grace(victim))
    return list(taken)


def _mates(stage: Stage, lead: Worker) -> Iterable[Worker]:
    names = (name for attempt in lead.running.values() for name in attempt.mates)
    return (stage.workers[name] for name in names if name in stage.workers)


def _loss(worker: Worker, now: float) -> float:
    """The seconds of work that are in no checkpoint."""
    return sum(
        max(now - each.origin - (each.credit if each.saved is None else each.saved), 0)
        for each in worker.running.values()
    )


def _tell(stage: Stage, pool: Pool, taken: Mapping[Stage, list[Worker]], now: float) -> None:
    def counted(some: list[Worker]) -> str:
        return f"{units.counted(len(some), 'worker')} on {pool.resource.metadata.name}"

    everyone = [worker for crew in taken.values() for worker in crew]
    at_stake = units.span(sum(_loss(worker, now) for worker in everyone))
    message = (
        f"Preempting {counted(everyone)}, chosen to lose the least: {at_stake} of work is in no "
        "checkpoint yet."
    )
    stage.announce(now, "Preempting", message)
    for victim, crew in taken.items():
        message = (
            f"Yielding {counted(crew)} to a {URGENCIES[CRITICAL]} stage of the namespace "
            f"{stage.resource.metadata.namespace}. Members go on from their checkpoints, if they "
            "have any, at no cost in retries."
        )
        victim.announce(now, "Preempted", message, warning=True)
