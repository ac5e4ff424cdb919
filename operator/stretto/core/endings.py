"""When a stage is over, and whether it succeeded."""

from stretto.api import units
from stretto.core import admission, results
from stretto.core.billing import Tariff
from stretto.core.members import State
from stretto.core.stage import Ending, Stage

# Pools that are applied together with a stage may be seen a moment after it.
ADMISSION_GRACE = 5.0
# When this many members have failed and none has succeeded, the rest are not worth paying for.
_HOPELESS = 10


def all_failing(stage: Stage) -> bool:
    members = stage.members
    good = members.count(State.SUCCEEDED) + members.count(State.PUBLISHING)
    return members.count(State.FAILED) >= _HOPELESS and not good


def problems(stage: Stage) -> list[admission.Problem]:
    pools = {name: pool.resource.spec for name, pool in stage.pools.items()}
    return admission.problems(stage.spec, pools)


def admitted(stage: Stage) -> bool:
    """Once it has begun, a stage carries on with whichever of its pools are left."""
    return stage.workers_requested > 0 or not problems(stage)


def conclude(stage: Stage, now: float) -> None:
    if stage.ending is not None:
        return
    ending = _refused(stage, now) or _finished(stage, now) or _late(stage, now)
    if ending := ending or _hopeless(stage, now):
        stage.ending = ending
        stage.requests = []
        stage.announce(now, ending.reason, ending.message, warning=not ending.succeeded)
        stage.wake_by(now)
        for name, runtime in stage.plan.runtimes.items():
            if pool := stage.pools.get(name):
                pool.saw_runtime(stage.program, runtime, now)


def _refused(stage: Stage, now: float) -> Ending | None:
    if admitted(stage) or stage.spec.suspend:
        return None
    if now < stage.resumed + ADMISSION_GRACE:
        stage.wake_by(stage.resumed + ADMISSION_GRACE)
        return None
    _, reason, message = problems(stage)[0]
    return Ending(now, False, reason, f"{message} Then delete this stage and apply it again.")


def _finished(stage: Stage, now: float) -> Ending | None:
    members = stage.members
    succeeded, failed = members.count(State.SUCCEEDED), members.count(State.FAILED)
    if succeeded + failed < members.total:
        return None
    if failed:
        first = results.describe(stage.failures[0])
        message = f"{failed} of {members.total} members failed. First, {first}"
        return Ending(now, False, "MembersFailed", message)
    what = "The member" if succeeded == 1 else f"All {succeeded} members"
    message = f"{what} succeeded in {units.span(now - stage.created)}."
    return Ending(now, True, "MembersSucceeded", message)


def _late(stage: Stage, now: float) -> Ending | None:
    if stage.deadline is None or stage.spec.when_late != "Fail":
        return None
    if now < stage.deadline:
        stage.wake_by(stage.deadline)
        return None
    members = stage.members
    left = members.count(State.WAITING) + members.count(State.RUNNING)
    if not left:
        return None
    message = (
        f"The deadline passed with {left} of {members.total} members unfinished, and whenLate is "
        "Fail. The outputs of finished members are kept."
    )
    return Ending(now, False, "DeadlineExceeded", message)


def _hopeless(stage: Stage, now: float) -> Ending | None:
    if not all_failing(stage) or stage.running or not stage.waiting:
        return None
    names = [name for name in stage.spec.pools or stage.pools if name in stage.pools]
    for pool in (stage.pools[name].resource.spec for name in names):
        fits = admission.fit(stage.spec.template, pool).slots
        if fits and pool.max_workers and Tariff.of(pool).free:
            return None
    message = (
        f"The first {stage.members.count(State.FAILED)} members all failed, so no more were paid "
        f"for. First, {results.describe(stage.failures[0])}"
    )
    return Ending(now, False, "MembersFailed", message)
