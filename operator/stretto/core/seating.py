"""With what a member would run on a worker that has a free slot, and together with which others."""

from stretto.core import admission, gangs
from stretto.core.stage import Stage
from stretto.core.tuning import choosing, standing
from stretto.core.worker import Seat, Worker

_PLAIN = Seat()


def find(stage: Stage, worker: Worker, now: float) -> Seat | None:
    """None if it has no room, or too few mates."""
    spec, choice = stage.spec, None
    if not (spec.tuning or spec.template.spans):
        return _PLAIN
    if worker.pool not in stage.pools or not (needs := gangs.fit(stage, worker.pool)).slots:
        return None
    if spec.tuning:
        aim = stage.tuner.aims.get(worker.pool)
        if aim is None or aim.choice not in standing.of(stage, worker.pool).sound:
            return None
        choice = choosing.for_now(stage, worker, now)
        needs = admission.fit(spec.template, stage.pools[worker.pool].resource.spec, choice.cores)
    mates = gangs.mates(stage, worker, needs)
    return None if mates is None else Seat(choice, mates)
