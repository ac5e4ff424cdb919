"""Runs the races: starts trials while they pay, stops the slow ones, and says what has won."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from stretto.api import units
from stretto.core import attempts, gangs, views, workers
from stretto.core.events import AttemptId
from stretto.core.journal import Pardon
from stretto.core.members import State
from stretto.core.planning.plan import Note
from stretto.core.stage import Stage
from stretto.core.tuning import choosing, memory, standing, summaries
from stretto.core.tuning.standing import Prospect
from stretto.core.tuning.tuner import digest
from stretto.core.worker import Attempt, Drain, Seat, Worker

# Trials at once on a pool. Each is chosen without knowing how the others will end.
_FEWEST, _MOST = 2, 8
# Until a result is borne out the fastest may be wrong, so a trial has this many times as long.
# That of the values listed first has more, since one that gives up at once is as fast as can be.
_PATIENCE, _PATIENCE_WITH_FIRST, _LEAST_PATIENCE = 20, 1000, 10.0
_JITTER = 0.05


def refresh(stage: Stage, now: float) -> None:
    """Choose again, before a plan and after news of a candidate."""
    tuner, before = stage.tuner, dict(stage.tuner.aims)
    pools = views.fitting_pools(stage)
    tuner.aims = {name: aim for name, aim in before.items() if name in pools}
    for pool, (_, until) in list(tuner.too_wide.items()):
        if now >= until:
            del tuner.too_wide[pool]
            tuner.version += 1
    for pool in pools:
        memory.recall(stage, pool)
    for pool in pools:
        memory.watch(stage, pool, now)
    for pool in pools:
        if aim := choosing.aim(stage, pool, now):
            tuner.aims[pool] = aim
        else:
            tuner.aims.pop(pool, None)
    tuner.barren = {pool for pool in pools if standing.of(stage, pool).hopeless}
    tuner.considered = tuner.version
    if tuner.aims != before:
        stage.replan_by(now)
        stage.wake_by(now)


def review(stage: Stage, now: float) -> None:
    tuner = stage.tuner
    if stage.spec.tuning and (stage.active or tuner.considered < 0):
        refresh(stage, now)
    if not (stage.spec.tuning and stage.active):
        return
    memory.warn_if_unknown(stage, now)
    if tuner.barren:
        _suspect_worker(stage, now)
    beaten = tuner.barren and not (views.usable_pools(stage) or stage.running)
    tuner.defeat = _defeat(stage) if beaten else None
    for worker, key, attempt in list(_under_way(stage)):
        _stop_if_slow(stage, worker, key, attempt, now)
    _replace_coarse_workers(stage)
    for pool in tuner.aims:
        if not searching(stage, pool):
            _announce(stage, pool, now)


def offer(stage: Stage, worker: Worker, now: float) -> Literal["started", "wait"] | None:
    """For a free slot. None if it may take a member."""
    tuner, pool = stage.tuner, worker.pool
    if tuner.considered != tuner.version or pool not in tuner.inherited:
        refresh(stage, now)
    if pool not in views.usable_pools(stage):
        return None
    stands, trial = standing.of(stage, pool), _next(stage, pool)
    host = stage.workers.get(tuner.hosts.get(pool, ("", 0))[0])
    if host is None or not host.usable or host.drain or host.leaving or host.lead:
        host = worker
    if trial is not None:
        fit = stands.fits[trial.choice]
        if (mates := gangs.mates(stage, worker, fit)) is not None:
            _start(stage, worker, Seat(trial.choice, mates, trial.fraction), now)
            tuner.hosts[pool] = host.name, 1
            return "started"
        if tuner.hosts.get(pool) != (host.name, fit.width):
            tuner.hosts[pool] = host.name, fit.width
            stage.wake_by(now)
    elif any(w is host and (a.fraction or 1) < 1 for w, _, a in _under_way(stage)):
        # The next trial is near, and a member would keep it waiting.
        tuner.hosts[pool] = host.name, 1
    else:
        tuner.hosts.pop(pool, None)
    unsure = pool not in tuner.aims or tuner.aims[pool].choice not in stands.sound
    if worker in gangs.hosts(stage, pool) or (unsure and stage.waiting):
        return "wait"
    return None


def searching(stage: Stage, pool: str) -> bool:
    busy = any(worker.pool == pool for worker, *_ in _under_way(stage))
    return stage.active and (busy or (stage.uses[pool].kept > 0 and bool(_next(stage, pool))))


def _under_way(stage: Stage) -> Iterator[tuple[Worker, AttemptId, Attempt]]:
    for name, key in stage.trials:
        yield stage.workers[name], key, stage.workers[name].running[key]


def _next(stage: Stage, pool: str) -> Prospect | None:
    stands, aim = standing.of(stage, pool), stage.tuner.aims.get(pool)
    if stands.reused or not stage.waiting:
        return None
    running = [(w.pool, a.choice, a.fraction) for w, _, a in _under_way(stage) if a.choice]
    if stands.undecided:
        wanted = stands.witnesses([choice for _, choice, _ in running])
        room = len(running) < _FEWEST
    elif aim and aim.choice in stands.sound and not stands.inherited:
        busy = {choice for name, choice, _ in running if name == pool}
        wanted = stands.prospects(aim.choice, aim.ample)[: _MOST + 1]
        wanted = [each for each in wanted if each.choice not in busy]
        slots = stage.uses[pool].kept / stands.share(aim.choice)
        room = len(busy) < min(max(slots // 2, _FEWEST), _MOST)
    else:
        return None
    return wanted[0] if room and wanted and wanted[0].members <= _stake(stage, pool) else None


def _stake(stage: Stage, pool: str) -> float:
    """The members that will yet run on the pool, later cycles' too."""
    members = stage.members
    left = stage.waiting + members.count(State.BLOCKED) + members.count(State.SKIPPED)
    cores = {
        name: use.kept * units.quantity(stage.pools[name].resource.spec.worker.cpu)
        for name, use in stage.uses.items()
        if name in stage.pools
    }
    share = cores.get(pool, 0) / (sum(cores.values()) or 1)
    return (left + stage.runs_to_come * members.total) * share


def _start(stage: Stage, worker: Worker, seat: Seat, now: float) -> None:
    if stage.tuner.member is None:
        waiting = stage.members.having(State.WAITING)[:1000]
        by_weight = waiting[np.argsort(stage.members.weights[waiting], kind="stable")]
        stage.tuner.member = int(by_weight[(len(by_weight) - 1) // 2])
    attempt = attempts.start(stage, worker, stage.tuner.member, now, seat, benchmark=True)
    if (limit := _limit(stage, worker, attempt)) is not None:
        stage.wake_by(limit)


def _limit(stage: Stage, worker: Worker, attempt: Attempt) -> float | None:
    assert attempt.choice and attempt.fraction
    if worker.pool not in views.fitting_pools(stage):
        return None
    stands = standing.of(stage, worker.pool)
    if (best := stands.to_beat(attempt.choice, attempt.fraction)) is None:
        return None
    if not stands.undecided:
        return attempt.start + best * standing.CUT + _JITTER
    first = attempt.choice.options == next(iter(stands.fits)).options
    times = _PATIENCE_WITH_FIRST if first else _PATIENCE
    return attempt.start + max(best * times, _LEAST_PATIENCE)


def _stop_if_slow(
    stage: Stage, worker: Worker, key: AttemptId, attempt: Attempt, now: float
) -> None:
    limit = _limit(stage, worker, attempt)
    # A worker that is out of touch may have finished it long ago.
    if limit is None or not worker.connected:
        return
    if now < limit:
        stage.wake_by(limit)
    else:
        attempts.overtake(stage, worker, key, now)
        refresh(stage, now)


def _replace_coarse_workers(stage: Stage) -> None:
    """A worker's slots are fixed when it starts, and an edit may have brought in fewer cores."""
    for worker in stage.workers.values():
        aim = stage.tuner.aims.get(worker.pool)
        coarse = aim and aim.choice.cores < worker.cores and not (worker.drain or worker.lead)
        if coarse and min(gangs.fit(stage, worker.pool).slots, stage.waiting) > worker.slots:
            worker.drain = Drain(math.inf, "it has too few slots for the cores now chosen.")


def _suspect_worker(stage: Stage, now: float) -> None:
    """If one worker alone has failed them all, they get a chance on another."""
    tuner = stage.tuner
    names = {each.worker for each in tuner.trials}
    others = [w for w in stage.workers.values() if w.released is None and w.name not in names]
    if len(names) == 1 and others and not tuner.pardoned:
        stage.record(Pardon(name := names.pop(), []))
        tuner.forgive(name)
        if worker := stage.workers.get(name):
            workers.release(stage, worker, now, "every candidate has failed there.")
        stage.wake_by(now)


def _defeat(stage: Stage) -> str:
    tried = " and ".join(sorted({each.pool for each in stage.tuner.trials})[:5])
    fullest = max(sorted(stage.tuner.barren), key=lambda pool: len(standing.of(stage, pool).trials))
    return (
        f"Every candidate has failed, with member {stage.tuner.member} on {tried}. "
        f"{standing.of(stage, fullest).reasons()}"
    )


def _announce(stage: Stage, pool: str, now: float) -> None:
    stands, (choice, ample) = standing.of(stage, pool), stage.tuner.aims[pool]
    said = f"Tuned {digest(pool, choice)}"
    if said in stage.said or not stage.uses[pool].kept:
        return
    stage.said.add(said)
    goal = "speed" if ample else "throughput"
    if stands.inherited:
        how = "as measured before"
    elif not stands.trials:
        how = "going by the trials on other pools"
    else:
        tried = len({each.choice for each in stands.trials})
        spent = units.span(sum(each.seconds for each in stands.trials))
        how = f"after {spent} of trials of {tried} of the {len(stands.fits)} candidates"
    stage.announce(now, "Tuned", f"Members on {pool} run with {choice}: best for {goal}, {how}.")
    _warn_of_summaries(stage, pool, now)


def _warn_of_summaries(stage: Stage, pool: str, now: float) -> None:
    assert stage.spec.tuning
    stands = standing.of(stage, pool)
    for trial in (each for each in stands.trials if each.outcome == "finished"):
        verdict, cause = stands.verdict(trial.choice)
        if verdict == "Differs":
            message = (
                f"{trial.choice} is not used, as its summary differs: {cause}. If that does not "
                "matter, raise tuning.tolerance, or name the keys that do in tuning.compare."
            )
            stage.warn_once(now, Note("CandidateDiffers", message))
        elif verdict == "Sound" and (keys := summaries.absent(trial.summary, stage.spec.tuning)):
            message = f'The summary has no "{keys[0]}", so tuning.compare checks nothing of it.'
            stage.warn_once(now, Note("KeyNotInSummary", message))
