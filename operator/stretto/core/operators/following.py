"""Has this operator's stages follow what the other operators want and leave."""

from stretto.core import pacing, workers
from stretto.core.operators.reservation import Others, Reservation
from stretto.core.pool import Pool
from stretto.core.stage import Stage
from stretto.core.stages import Stages


def follow(pool: Pool, stages: Stages, now: float) -> list[str]:
    """Returns the owners that it has woken."""
    if (reservation := pool.reservation) is None or not reservation.binds:
        return []
    if (others := reservation.survey(now)) != reservation.others:
        _divide_again(pool, reservation, others, stages, now)
    offer = reservation.last_landed, pool.vacancies
    before, reservation.offered = reservation.offered, offer
    if offer == before or pool.vacancies <= 0:
        return []
    name = pool.resource.metadata.name
    claimants = (stages.by_uid[uid] for uid in pool.claims)
    owed = [each for each in claimants if pool.shares.get(each.uid, 0) > each.uses[name].kept]
    for stage in owed:
        stage.wake_by(now)
    return [stage.owner for stage in owed]


def _divide_again(
    pool: Pool, reservation: Reservation, others: Others, stages: Stages, now: float
) -> None:
    before, last = pool.shares, reservation.others
    _, portion = reservation.divide(pool.resource.spec.max_workers, pool.claims)
    # A stage that found the pool full, or its allocation short, asked for less than it could use.
    short = sum(before.values()) >= portion and len(stages.by_uid) <= pacing.FEW_STAGES
    short |= (others.drawing, others.core_hours_frozen) != (last.drawing, last.core_hours_frozen)
    reservation.others = others
    pool.shares = pool.share_out(pool.claims)
    for uid, stage in stages.by_uid.items():
        moved = pool.shares.get(uid, 0) != before.get(uid, 0)
        if stage.keeps_workers and (moved or (short and stage.waiting)):
            stages.replan(stage, now)
    stages.invite(pool, now)


def drop_unmade(stage: Stage, now: float) -> None:
    """A worker that a ledger has without a pod may have ended since, and its room been given up.
    Its pod must not be made now."""
    for worker in list(stage.workers.values()):
        pool = stage.pools.get(worker.pool)
        if worker.pod is None and pool and pool.reservation and pool.reservation.shared:
            workers.release(stage, worker, now)
