"""When a stage is over, and whether it succeeded."""

from collections.abc import Iterable

import numpy as np

from stretto.api import units
from stretto.api.pool import Spread
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.core import admission, quorum, results, skipping
from stretto.core.billing import Tariff
from stretto.core.members import State
from stretto.core.planning import evidence
from stretto.core.stage import Ending, Stage
from stretto.core.tuning import memory

# Pools that are applied together with a stage may be seen a moment after it.
ADMISSION_GRACE = 5.0
# When this many members have failed and none has succeeded, the rest are not worth paying for.
# Under a quorum, which expects failures, it takes as many as would spoil it, up to the second.
_HOPELESS = 10, 50


def all_failing(stage: Stage, states: Iterable[State] = (State.FAILED, State.DELAYED)) -> bool:
    """Members that wait out a delay count, or every member would be paid for once meanwhile."""
    members = stage.members
    if members.won:
        return False
    least, most = _HOPELESS
    failing = sum(map(members.count, states))
    return failing >= least and failing >= min(members.total - quorum.needed(stage) + 1, most)


def problems(stage: Stage) -> list[admission.Problem]:
    pools = {name: pool.resource.spec for name, pool in stage.pools.items()}
    closed = [name for name, pool in pools.items() if not pool.admits(stage.namespace_labels)]
    return admission.problems(stage.spec, pools, closed)


def begun(stage: Stage) -> bool:
    """A step has from the first, as its workflow was admitted as a whole."""
    return stage.workers_requested > 0 or stage.bench is not None


def admitted(stage: Stage) -> bool:
    """Once it has begun, a stage carries on with whichever of its pools are left."""
    return begun(stage) or not problems(stage)


def conclude(stage: Stage, now: float) -> None:
    if stage.ending is not None:
        return
    ending = _refused(stage, now) or _finished(stage, now) or _late(stage, now)
    if ending := ending or _hopeless(stage, now) or _untunable(stage, now):
        stage.ending = ending
        stage.requests = []
        stage.announce(now, ending.reason, ending.message, warning=not ending.succeeded)
        stage.wake_by(now)
        if stage.spec.tuning:
            memory.remember(stage, now)
        for name, runtime in (_measured(stage) | dict(stage.plan.runtimes)).items():
            if pool := stage.pools.get(name):
                pool.saw_runtime(stage.program, runtime, now)


def _measured(stage: Stage) -> dict[str, Spread]:
    """A stage with few members may end before any plan has seen one of them finish."""
    found = {}
    for name, use in stage.uses.items():
        if whole := [timing for timing in use.timings if timing.whole]:
            weights = stage.members.weights
            seconds = [t.seconds * (t.speed or 1) / weights[t.member] for t in whole]
            logs = np.log(np.maximum(seconds, evidence.SHORTEST))
            median, sigma = float(np.exp(logs.mean())), float(logs.std())
            found[name] = Spread(samples=len(whole), median_seconds=median, sigma=sigma)
    return found


def expiry(resource: EnsembleStage | EnsembleWorkflow) -> float | None:
    """When a finished stage is to be deleted. Not while an edit, such as a rerun, awaits."""
    status, ttl = resource.status, resource.spec.ttl_after_finished
    if ttl is None or status is None or status.completion_time is None:
        return None
    if status.observed_generation != resource.metadata.generation:
        return None
    return units.timestamp(status.completion_time) + units.seconds(ttl)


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
    skipped = members.count(State.SKIPPED)
    if succeeded + failed + skipped < members.total or (
        skipped and not skipping.is_final(stage, now)
    ):
        return None
    if skipped and quorum.met(stage):
        message = (
            f"{succeeded} of {members.total} members succeeded in {units.span(now - stage.opened)}"
            f"{f', and {failed} failed' * bool(failed)}. {skipping.cause(stage)} for no more, so "
            f"{skipped} were skipped, at random. To run those too, allow more and raise rerun."
        )
        return Ending(now, True, "MembersSkipped", message)
    if failed:
        first = results.first_failure(stage)
        if quorum.met(stage):
            return Ending(
                now, True, "QuorumMet", f"{_quorate(stage, now)} {failed} failed. {first}"
            )
        message = f"{failed} of {members.total} members failed. {quorum.shortfall(stage)}{first}"
        return Ending(now, False, "MembersFailed", message)
    if not quorum.met(stage):
        message = f"Earlier steps left {members.total} of {stage.design.total} members."
        return Ending(now, False, "MembersLost", f"{message} {quorum.shortfall(stage)}".strip())
    what = "The member" if succeeded == 1 else f"All {succeeded} members"
    message = f"{what} succeeded in {units.span(now - stage.opened)}."
    return Ending(now, True, "MembersSucceeded", message)


def _quorate(stage: Stage, now: float) -> str:
    members = stage.members
    return (
        f"{members.won} of {members.total} members succeeded in {units.span(now - stage.opened)}, "
        f"which meets the quorum of {quorum.needed(stage)}."
    )


def _late(stage: Stage, now: float) -> Ending | None:
    # A step's share of a workflow's time is no promise, so missing it is no failure.
    deadline = stage.promised if stage.spec.when_late == "Fail" else stage.deadline
    if deadline is None or stage.spec.when_late == "Continue":
        return None
    if not quorum.met(stage):
        stage.quorum_at = None
    elif stage.quorum_at is None:
        stage.quorum_at = now
    if now < deadline:
        stage.wake_by(deadline)
        return None
    members = stage.members
    left = sum(map(members.count, (State.WAITING, State.DELAYED, State.BLOCKED, State.RUNNING)))
    if not left:
        return None
    if stage.spec.when_late == "StopAtQuorum":
        if stage.quorum_at is None:
            return None
        # A tick comes a moment after the deadline, which must not make the stage late.
        time = max(deadline, stage.quorum_at)
        message = f"{_quorate(stage, time)} The {left} unfinished are stopped, as the time is up."
        return Ending(time, True, "StoppedAtQuorum", message)
    message = (
        f"The deadline passed with {left} of {members.total} members unfinished, and whenLate is "
        "Fail. The outputs of finished members are kept."
    )
    return Ending(now, False, "DeadlineExceeded", message)


def _untunable(stage: Stage, now: float) -> Ending | None:
    if not (stage.spec.tuning and stage.tuner.defeat):
        return None
    return Ending(now, False, "TuningFailed", stage.tuner.defeat)


def _hopeless(stage: Stage, now: float) -> Ending | None:
    if not all_failing(stage, [State.FAILED]) or stage.running or not stage.waiting:
        return None
    names = [name for name in stage.spec.pools or stage.pools if name in stage.pools]
    for pool in (stage.pools[name].resource.spec for name in names):
        fits = admission.fits(stage.spec, pool)
        if (
            fits
            and pool.admits(stage.namespace_labels)
            and pool.max_workers
            and Tariff.of(pool).free
        ):
            return None
    message = (
        f"The first {stage.members.count(State.FAILED)} members all failed, so no more were paid "
        "for. If the others are sound, run them with members.only. "
        f"{results.first_failure(stage)}"
    )
    return Ending(now, False, "MembersFailed", message)
