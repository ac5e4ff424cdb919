"""Which workers run one member together, and whether a worker has room for a member at all."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from stretto.core import admission
from stretto.core.admission import Fit
from stretto.core.events import AttemptId, Failure, Outcome
from stretto.core.instructions import CancelAttempt
from stretto.core.stage import Stage
from stretto.core.worker import Attempt, Worker

USUAL_GRACE = 30.0


def grace(stage: Stage) -> float:
    """The seconds that its workers get between notice and their end."""
    extras = stage.spec.template.pod_template
    return (extras and extras.termination_grace_period_seconds) or USUAL_GRACE


def fit(stage: Stage, pool: str) -> Fit:
    """Of members on this pool, as the plan counts on it."""
    spec = stage.pools[pool].resource.spec
    if stage.spec.tuning and (aim := stage.tuner.aims.get(pool)):
        chosen = admission.fit(stage.spec.template, spec, aim.choice.cores)
        if chosen.slots:
            return chosen
    return admission.loosest(stage.spec, spec)


def width(stage: Stage, pool: str) -> int:
    return fit(stage, pool).width if stage.spec.template.spans and pool in stage.pools else 1


def widest(stage: Stage, pool: str) -> int:
    if not (stage.spec.template.spans and pool in stage.pools):
        return 1
    fits = admission.fits(stage.spec, stage.pools[pool].resource.spec)
    return max((each.width for each in fits), default=1)


def number_for_next(stage: Stage, pool: str, number: int) -> int | None:
    """A new worker joins a gang that lacks one, or else founds one under its own `number`."""
    if not stage.spec.template.spans:
        return None
    if stage.pools[pool].resource.spec.topology_key is None:
        return 0
    size = size if (size := width(stage, pool)) > 1 else widest(stage, pool)
    counts = Counter(worker.gang for worker in _kept(stage, pool))
    host = [worker.gang for worker in hosts(stage, pool)[:1]]
    return next((gang for gang in (*host, *counts) if counts[gang] % size), number)


def mates(stage: Stage, worker: Worker, needs: Fit) -> tuple[Worker, ...] | None:
    """The others that a member would take, to start on this worker now. None if it cannot."""
    if needs.width == 1:
        taken = sum(a.choice.cores if a.choice else worker.cores for a in worker.running.values())
        return () if not worker.running or taken + needs.cores <= worker.cpu else None
    free = [
        other
        for other in stage.idle.values()
        if (other.pool, other.gang) == (worker.pool, worker.gang) and other is not worker
        if other.usable and not (other.running or other.lead or other.leaving or other.drain)
    ]
    enough = not worker.running and len(free) >= needs.width - 1
    return tuple(free[: needs.width - 1]) if enough else None


def crews(stage: Stage, pool: str, size: int) -> Iterator[list[Worker]]:
    """Its workers there, as they run or will run members. A gang's last may be incomplete."""
    loose: dict[int | None, list[Worker]] = defaultdict(list)
    for worker in _kept(stage, pool):
        if names := [name for attempt in worker.running.values() for name in attempt.mates]:
            yield [worker, *(stage.workers[name] for name in names if name in stage.workers)]
        elif worker.lead is None:
            loose[worker.gang].append(worker)
    for workers in loose.values():
        workers.sort(key=lambda each: (each.ready is None, each.placed is None, each.requested))
        yield from (workers[first : first + size] for first in range(0, len(workers), size))


def crew_of(stage: Stage, worker: Worker) -> list[Worker]:
    if (size := width(stage, worker.pool)) == 1:
        return []
    return next((crew for crew in crews(stage, worker.pool, size) if worker in crew), [])


def hosts(stage: Stage, pool: str) -> list[Worker]:
    """Those that make room for the next trial."""
    name, size = stage.tuner.hosts.get(pool, ("", 0))
    if (host := stage.workers.get(name)) is None or host.released is not None:
        return []
    if size == 1:
        return [host]
    kin = (w for w in _kept(stage, pool) if w.gang == host.gang and w is not host)
    return [host, *sorted(kin, key=lambda w: (w.ready is None, w.requested))[: size - 1]]


def forming(stage: Stage) -> Iterator[tuple[list[Worker], int]]:
    """The crews that cannot run a member yet, each with the size that it is to have."""
    if not (stage.spec.template.spans and stage.active and stage.waiting):
        return
    for pool in [name for name, use in stage.uses.items() if use.kept]:
        found = [(hosts(stage, pool), stage.tuner.hosts.get(pool, ("", 0))[1])]
        if (size := width(stage, pool)) > 1 and found[0][1] <= size:
            found = [(crew, size) for crew in crews(stage, pool, size)]
        for crew, size in found:
            unready = len(crew) < size or any(each.ready is None for each in crew)
            if crew and size > 1 and unready and not any(each.lead for each in crew):
                yield crew, size


def must_queue(stage: Stage, pool: str) -> bool:
    """Where machines are few, one stage at a time gathers them, or each might get half a gang."""
    offered = stage.pools[pool]
    scarce = offered.resource.spec.site == "OnPrem" or stage.uses[pool].setbacks > 0
    gathering = (
        uid != stage.uid and each.gang is not None and each.placed is None and each.released is None
        for (uid, _), each in offered.live.items()
    )
    return scarce and any(gathering)


def join(stage: Stage, lead: Worker, key: AttemptId, attempt: Attempt) -> None:
    for name in attempt.mates:
        if mate := stage.workers.get(name):
            mate.lead, mate.served = lead.name, key.member
            stage.idle.pop(name, None)


def disband(stage: Stage, attempt: Attempt, now: float, *, broken: bool) -> None:
    for name in attempt.mates:
        if mate := stage.workers.get(name):
            mate.lead, mate.served = None, mate.served if broken else None
            if mate.usable:
                stage.idle[name] = mate
        stage.wake_by(now)


def desert(stage: Stage, mate: Worker, *, notice: bool) -> None:
    """The lead says how the attempt has ended: it may have finished first."""
    if (lead := stage.workers.get(mate.lead or "")) is None:
        return
    for key, attempt in lead.running.items():
        attempt.deserted = True
        stage.out.append(CancelAttempt(stage.uid, lead.name, key, grace(stage) if notice else None))


def judged(
    stage: Stage, lead: Worker, key: AttemptId, outcome: Outcome, failure: Failure | None
) -> tuple[Outcome, Failure | None]:
    """A mate that its ranks have killed looks lost at first. Its cause is put to the next loss."""
    deserted = lead.running[key].deserted
    if outcome == "succeeded" or not (deserted or outcome == "lost"):
        return outcome, failure
    cause = stage.unblamed.pop(key.member, None)
    return ("failed", cause) if cause else ("lost", None)


def _kept(stage: Stage, pool: str) -> Iterator[Worker]:
    return (w for w in stage.workers.values() if w.pool == pool and w.released is None)
