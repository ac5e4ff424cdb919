"""Pools remember what a stage has found, for its workflow's next cycle and for `tuning.reuse`."""

import math
from statistics import fmean, pstdev

from stretto.core import admission
from stretto.core.planning.plan import Note
from stretto.core.stage import Stage
from stretto.core.tuning import choosing, standing
from stretto.core.tuning.tuner import digest

_KEPT = 8
# Runtimes have drifted when so many members have surely taken this many times more or less.
_FEWEST, _DRIFT = 4, 1.3


def recall(stage: Stage, pool: str) -> None:
    assert stage.spec.tuning
    if pool not in stage.tuner.inherited:
        names = stage.tuning_name if stage.bench else None, stage.spec.tuning.reuse
        known = stage.pools[pool].tunings
        found = (known.get(_key(stage, name)) for name in names if name)
        stage.tuner.inherited[pool] = next((each.times for each in found if each), {})
        stage.tuner.version += 1


def warn_if_unknown(stage: Stage, now: float) -> None:
    assert stage.spec.tuning
    name, tuner = stage.spec.tuning.reuse, stage.tuner
    if (
        name
        and tuner.inherited
        and not (any(tuner.inherited.values()) or tuner.trials or tuner.drifted)
    ):
        message = (
            f'No pool remembers a tuning of "{name}", so the candidates are raced. That stage must '
            "have ended, in this namespace, and be among a pool's last 32 with tuning."
        )
        stage.warn_once(now, Note("TuningNotFound", message))


def watch(stage: Stage, pool: str, now: float) -> None:
    stands, weights = standing.of(stage, pool), stage.members.weights
    failed = (choice for each in stage.tuner.failures.values() for choice in each)
    if stands.inherited and not set(stands.sound).isdisjoint(failed):
        stage.tuner.inherited[pool] = {}
        _doubt(stage, pool, f"A member has failed with what was chosen for {pool}", now)
    if not standing.of(stage, pool).reused:
        return
    logs = [
        math.log(max(each.normal_seconds, 1e-3) / weights[each.member]) - stands.logs[each.choice]
        for each in stage.uses[pool].timings
        if each.whole and each.choice in stands.logs
    ]
    if len(logs) < min(_FEWEST, stage.members.total) or not logs:
        return
    if abs(drift := fmean(logs)) - 2 * pstdev(logs) / math.sqrt(len(logs)) > math.log(_DRIFT):
        cause = f"Members on {pool} take {math.exp(drift):.2g} times as long as when tuned"
        _doubt(stage, pool, cause, now)


def _doubt(stage: Stage, pool: str, cause: str, now: float) -> None:
    stage.tuner.drifted.add(pool)
    stage.tuner.version += 1
    stage.announce(now, "TuningDrifted", f"{cause}, so the choice is checked again.")


def remember(stage: Stage, now: float) -> None:
    """When it ends."""
    for name, aim in stage.tuner.aims.items():
        pool = stage.pools.get(name)
        if pool is None or not admission.fits(stage.spec, pool.resource.spec):
            continue
        watch(stage, name, now)
        stands, key = standing.of(stage, name), _key(stage, stage.tuning_name)
        if stands.reused:
            times = {digest(each): math.exp(stands.logs[each]) for each in stands.sound}
            pool.saw_tuning(key, times, now)
        elif stands.inherited or (name in stage.tuner.drifted and not stands.sound):
            pool.tunings.pop(key, None)
        elif aim.choice in stands.sound and stands.trials:
            # The best for each count of cores, and then the next best.
            ranked = sorted(stands.sound, key=stands.score)
            firsts = {each.cores: each for each in reversed(ranked)}.values()
            kept = sorted(ranked, key=lambda each: each not in firsts)[:_KEPT]
            usual = choosing.seconds(stage, name, aim.choice)
            pool.saw_tuning(
                key, {digest(c): usual * stands.ratio(c, aim.choice) for c in kept}, now
            )


def _key(stage: Stage, name: str) -> str:
    return digest(stage.resource.metadata.namespace, name)
