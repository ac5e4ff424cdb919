"""Completes the gangs that lack workers, and gives up those that cannot be completed."""

import math

from stretto.api import units
from stretto.core import admission, gangs, handover, provisioning, views, workers
from stretto.core.billing import Tariff
from stretto.core.planning.plan import Note, Request
from stretto.core.stage import Stage
from stretto.core.worker import Worker

# Wide candidates are left out for a while after a shortage: twice as long each time.
_FIRST_PAUSE, _LONGEST_PAUSE = 60.0, 1800.0


def review(stage: Stage, now: float) -> None:
    # After a restart, the workers that there are come first.
    if stage.awaited or stage.plan.made == -math.inf:
        return
    for crew, size in list(gangs.forming(stage)):
        if crew[0].pool not in stage.pools:
            continue
        if len(crew) < size:
            _complete(stage, crew, size, now)
        else:
            _await(stage, crew, size, now)


def _complete(stage: Stage, crew: list[Worker], size: int, now: float) -> None:
    name, lease, missing = crew[0].pool, crew[0].lease, size - len(crew)
    pool, request = stage.pools[name], Request(name, missing, lease)
    if now > lease.last_start and crew[0] not in gangs.hosts(stage, name):
        _let_go(stage, crew, now)
        return
    allowed = Tariff.of(pool.resource.spec).free or views.may_rent(stage)
    if (
        allowed
        and now >= stage.uses[name].avoid_until
        and provisioning.owed(stage, pool) >= missing
    ):
        while missing and handover.take(stage, request, now):
            missing -= 1
        if (
            not missing
            or provisioning.ask(stage, request._replace(workers=missing), now) == missing
        ):
            stage.wake_by(now)
            return
        # A worker that has been let go keeps its place in the pool until it is gone.
        full = missing > pool.vacancies
        if full and any(each.released is not None for each in pool.live.values()):
            stage.wake_by(now + 1)
            return
    _give_up(stage, crew, size, now)


def _await(stage: Stage, crew: list[Worker], size: int, now: float) -> None:
    """Half a gang holds nodes that others could use, and may have a price."""
    held = [each.placed for each in crew if each.placed is not None]
    coming = [each for each in crew if each.ready is None]
    if not held:
        return
    patience = max(provisioning.patience(stage, each)[0] for each in coming)
    due = max(min(held), stage.resumed, *(each.requested for each in coming)) + patience
    if now < due:
        stage.wake_by(due)
        return
    pool = crew[0].pool
    message = (
        f"A member needs {size} workers on {pool} together, and after {units.span(patience)} only "
        f"{size - len(coming)} had come. They are let go, and asked for again later."
    )
    if _give_up(stage, crew, size, now):
        workers.avoid(stage, pool, now, Note("GangIncomplete", message), at_least=patience)


def _give_up(stage: Stage, crew: list[Worker], size: int, now: float) -> bool:
    """False if the stage has candidates that take fewer workers, and makes do with those."""
    pool = crew[0].pool
    needed = size <= admission.loosest(stage.spec, stage.pools[pool].resource.spec).width
    if stage.spec.tuning and not needed:
        pause = min(_FIRST_PAUSE * 2 ** stage.tuner.shortages[pool], _LONGEST_PAUSE)
        stage.tuner.shortages[pool] += pause < _LONGEST_PAUSE
        stage.tuner.too_wide[pool] = size, now + pause
        stage.tuner.hosts.pop(pool, None)
        stage.tuner.version += 1
        crew = [each for each in crew if each.ready is None]
        stage.wake_by(now)
    _let_go(stage, crew, now)
    return needed


def _let_go(stage: Stage, crew: list[Worker], now: float) -> None:
    for worker in crew:
        if not (worker.running or worker.publishing):
            workers.release(stage, worker, now, "a member needs more workers together.")
            stage.replan_by(now)
