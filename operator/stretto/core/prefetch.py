"""Short members are sent to a worker before it has a slot, so that it never waits for an answer.

Long ones gain little by that, and are better bound late. So are the last of a stage.
"""

import math

from stretto.core import grants, queues
from stretto.core.stage import Stage
from stretto.core.worker import Worker

# A member that is expected to take longer loses under 1% to a round trip of 100 ms.
SHORT = 10.0
# A queue holds so many seconds of work: enough to store outputs, report them and get an answer.
_COVER = 1.0
_MOST_FOR_A_SLOT = 64
MOST = 512
# With so many winners waiting for the ledger or the store, more speed would only fill memory.
MOST_UNPUBLISHED = 8192


def is_low(worker: Worker) -> bool:
    """Queues are filled in batches, which cost far less than as many single members."""
    return len(worker.ahead) <= worker.refill_at


def review(stage: Stage, worker: Worker, now: float, *, stays: bool, end: float) -> None:
    """`stays` is whether the stage keeps the worker for further members, and `end` until when."""
    if not (stays and now <= worker.lease.last_start and _is_allowed(stage, worker)):
        queues.recall(stage, worker)
        return
    if is_low(worker) and len(worker.running) >= worker.slots and _is_settled(stage, worker):
        _fill(stage, worker, now, end)
    if worker.ahead and now < worker.lease.last_start:
        stage.wake_by(math.nextafter(worker.lease.last_start, math.inf))


def recall_the_rest(stage: Stage) -> bool:
    """Whether all that wait are in workers' queues, where a long member may be holding them up."""
    if not stage.members.reserved or stage.members.first_waiting() is not None:
        return False
    for worker in list(stage.queuing.values()):
        queues.recall(stage, worker)
    return True


def _is_allowed(stage: Stage, worker: Worker) -> bool:
    """Under each of these, what starts next depends on the moment at which a slot comes free."""
    spec, pool = stage.spec, stage.pools[worker.pool]
    if spec.max_running or spec.tuning or spec.template.spans or stage.members.lots is not None:
        return False
    level = pool.level_of(stage.uid)
    return not (worker.drain or any(want.level > level for want in pool.wants.values()))


def _is_settled(stage: Stage, worker: Worker) -> bool:
    if stage.awaited or stage.stragglers or stage.screening or stage.probes.get(worker.pool):
        return False
    if worker.name not in stage.proven or worker.measured_at > stage.plan.made:
        return False
    alone = bool(stage.suspects) and any(key.member in stage.suspects for key in worker.running)
    return not (alone or queues.is_recalled(stage, worker))


def _fill(stage: Stage, worker: Worker, now: float, end: float) -> None:
    members, pace = stage.members, stage.plan.paces.get(worker.pool)
    if len(stage.unpublished) >= MOST_UNPUBLISHED:
        return
    if pace is None or (first := members.first_waiting()) is None:
        return
    seconds = max(pace.likely * float(members.order.mean[first]), 1e-6)
    # No worker gets more than its part of what is left, so that all end together.
    part = (stage.waiting - len(members.reserved)) // (len(stage.workers) * worker.slots)
    depth = min(math.ceil(_COVER / seconds), _MOST_FOR_A_SLOT, part)
    wanted = min(depth * worker.slots, MOST)
    if seconds > SHORT or not wanted:
        return
    worker.refill_at = wanted - max(wanted // 4, 1)
    reach = grants.reach(stage, worker, now) - grants.SHUTDOWN
    room = min(end, reach, worker.lease.last_start, worker.expires, pace.finish_by) - now
    most_work = room / (depth + 1) / pace.wary
    while len(worker.ahead) < wanted and (member := members.first_waiting()) is not None:
        # One that may have brought a worker down has to be known to run when it does so again.
        dubious = member in stage.suspects or member in stage.crashes
        long = pace.likely * members.order.mean[member] > SHORT
        if dubious or long or members.order.high[member] > most_work:
            break
        queues.send(stage, worker, member)
    if worker.ahead:
        grants.extend(stage, worker, min(now + (depth + 1) * seconds, worker.lease.end), now)
