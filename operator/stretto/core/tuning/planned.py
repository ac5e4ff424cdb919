"""Shows the planner each pool as if all that has run there had used the present choice."""

from dataclasses import replace

from stretto.core import gangs
from stretto.core.planning.snapshot import PoolView, Snapshot, Timing, WorkerView
from stretto.core.stage import Stage
from stretto.core.tuning import standing


def shown(stage: Stage, snapshot: Snapshot) -> Snapshot:
    if not stage.spec.tuning:
        return snapshot
    return replace(
        snapshot,
        pools=tuple(_pool(stage, view, snapshot) for view in snapshot.pools),
        workers=tuple(_worker(stage, view, snapshot.time) for view in snapshot.workers),
    )


def _pool(stage: Stage, view: PoolView, snapshot: Snapshot) -> PoolView:
    if (aim := stage.tuner.aims.get(view.name)) is None:
        return view
    stands, member = standing.of(stage, view.name), stage.tuner.member

    def scaled(timings: tuple[Timing, ...], fraction: float | None) -> tuple[Timing, ...]:
        """All trials are of one member, so only one of them counts."""
        known = [
            t._replace(seconds=t.seconds / stands.ratio(t.choice, aim.choice)) for t in timings
        ]
        own = (t for t in stands.trials if (t.choice, t.outcome) == (aim.choice, "finished"))
        trial = next((each for each in own if each.fraction == fraction), None)
        if trial and member is not None and all(each.member != member for each in known):
            known.insert(0, Timing(member, snapshot.started, trial.seconds))
        return tuple(known)

    benchmark = stage.spec.benchmark
    return replace(
        view,
        timings=scaled(view.timings, None if benchmark and benchmark.command else 1.0),
        benchmarks=scaled(view.benchmarks, snapshot.fraction),
    )


def _worker(stage: Stage, view: WorkerView, now: float) -> WorkerView:
    worker = stage.workers[view.name]
    if (aim := stage.tuner.aims.get(worker.pool)) is None:
        return view
    stands = standing.of(stage, worker.pool)
    choices = {key.member: each.choice for key, each in worker.running.items() if not key.benchmark}
    running = []
    for each in view.running:
        ratio = 1.0 if each.benchmark else stands.ratio(choices[each.member], aim.choice)
        start, told = (now - (now - time) / ratio for time in (each.start, each.progress_at))
        running.append(each._replace(start=start, progress_at=told))
    slots = max(min(gangs.fit(stage, worker.pool).slots, view.slots), len(running))
    return replace(view, slots=slots, running=tuple(running))
