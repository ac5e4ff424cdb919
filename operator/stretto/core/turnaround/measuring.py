"""Takes a stage's measurements to its pools."""

import math
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from stretto.api.pool import Spread
from stretto.api.urgency import NORMAL
from stretto.core.events import AttemptEnded
from stretto.core.planning.plan import Floats
from stretto.core.pool import Pool
from stretto.core.stage import Sampled, Stage
from stretto.core.turnaround.phases import SAMPLED
from stretto.core.turnaround.samples import CONFIDENCE, needed
from stretto.core.worker import Worker

_SCORE = NormalDist().inv_cdf(CONFIDENCE)
_WIDEST = 1.5
# Steps of this go round evenly, whatever pattern there is in the members' order.
_GOLDEN = (math.sqrt(5) - 1) / 2


def begin_wait(stage: Stage, worker: Worker, now: float) -> None:
    since = stage.uses[worker.pool].queued_since
    waits = stage.pools[worker.pool].history.waits[worker.level, since is not None]
    waits.join(worker, now if since is None else since, *_request(stage, worker.pool))


def end_wait(stage: Stage, worker: Worker, now: float, *, served: bool) -> None:
    if pool := stage.pools.get(worker.pool):
        pool.history.end_wait(worker, now, served=served)


def _request(stage: Stage, pool: str) -> tuple[str, float, float]:
    """Who asks, for how many workers in all, and for how long: which a pod does not say."""
    size = sum(request.workers for request in stage.requests if request.pool == pool)
    return stage.resource.metadata.namespace, size, 0.0


def note_queueing(stage: Stage, pools: Iterable[str], now: float) -> None:
    """A worker's wait begins when its stage first finds no room for it."""
    asking = {request.pool for request in stage.requests}
    for name in pools:
        pool, use = stage.pools[name], stage.uses[name]
        others = pool.workers > use.workers and pool.workers >= pool.room
        if stage.active and stage.wants_workers and others and (name in asking or not use.kept):
            use.queued_since = now if use.queued_since is None else use.queued_since
        elif not (stage.planning or name in asking or (stage.active and stage.replan_at <= now)):
            use.queued_since = None


def waits_for(stage: Stage, pool: Pool, level: int, workers: int, *, full: bool) -> Floats:
    """Those of earlier requests that were like the last of so many workers, asked for now."""
    if (waits := pool.history.waits.get((level, full))) is None:
        return np.zeros(0)
    situation = waits.situation_of_last(stage.resource.metadata.namespace, workers)
    return waits.like(situation, 2 * needed(stage.confidence))


def startup(stage: Stage, pool: Pool, level: int) -> Spread | None:
    """What plans count on. Its tail reaches to the bound, if that is further out."""
    waits, usual = pool.history.waits.get((level, False)), pool.startup
    if waits is None:
        return usual
    like = waits_for(stage, pool, level, 1, full=False)
    if (bound := waits.bound(like)) is None:
        return usual
    if usual is None or level != NORMAL:
        median = max(float(np.median(like)), 1e-3)
        usual = Spread(samples=len(like), median_seconds=median, sigma=0.0)
    reach = min(math.log(max(bound, 1e-3) / usual.median_seconds) / _SCORE, _WIDEST)
    return usual.model_copy(update={"sigma": max(usual.sigma, reach)})


def on_success(stage: Stage, worker: Worker, event: AttemptEnded) -> None:
    """Members are sampled by their index, since those that end last are the longest."""
    if event.staging is None or event.resumed or event.attempt.benchmark:
        return
    member, use = event.attempt.member, stage.uses[worker.pool]
    lot, sampled = (member + 1) * _GOLDEN % 1, use.sampled
    if len(sampled) >= SAMPLED:
        if lot >= use.highest_lot:
            return
        del sampled[max(sampled, key=lambda each: sampled[each].lot)]
    fetching, storing = event.staging
    running = max(event.seconds - fetching - storing, 0) / float(stage.members.weights[member])
    sampled[member] = Sampled(lot, fetching, running, storing, event.time - event.ago)
    use.highest_lot = max(each.lot for each in sampled.values())


def on_published(stage: Stage, member: int, now: float) -> None:
    for use in stage.uses.values():
        if each := use.sampled.get(member):
            use.sampled[member] = each._replace(storing=each.storing + now - each.at, at=now)


def hand_in(stage: Stage, now: float) -> None:
    for name, use in stage.uses.items():
        if use.sampled and name in stage.pools:
            run = np.array([each[1:4] for each in sorted(use.sampled.values())])
            stage.pools[name].history.saw_run(stage.program, run, now)
        use.sampled.clear()
