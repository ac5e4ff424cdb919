"""What must hold once nothing more happens: the ledger is held against what truly took place."""

from collections import Counter

from stretto.core import status
from stretto.core.journal import AttemptRecord, Pardon, Revocation
from stretto.core.ledger import Stored
from stretto.core.roster import Roster
from stretto.core.workflow import ledger as workflow_ledger
from stretto.core.workflow import status as workflow_status
from tests.simulation import steps
from tests.simulation.promises import require
from tests.simulation.scenario import LIFETIME

_TIME_IS_UP = "DeadlineExceeded", "StoppedAtQuorum"
_CANNOT_RUN = "TuningFailed", "MemberTooLarge"


def at_the_end(world):
    api, owner = world.api, world.last_owner
    require(api.deleted or api.finished == api.generation, "it ends", "nothing happens any more")
    left = [pod.name for pod in world.pods if pod.ended is None]
    left += [name for pool in world.reactor.pools.values() for _, name in pool.live]
    require(not left, "no worker is left", left)
    if api.deleted:
        return
    world.note(f"ended with {owner.ending.reason}")
    stored = Stored(world.uid, api.ledger)
    if world.scenario.steps:
        _workflow(world, owner, workflow_ledger.trace(stored))
    else:
        _members(world, owner, stored, cut_short=_cut_short(world, owner))
        _cost(world, status.status(owner, world.now).cost, stored.trace().cost)


def _cut_short(world, stage):
    hopeless = stage.members.total >= 10 and not world.store.published
    return stage.ending.reason in (*_TIME_IS_UP, *_CANNOT_RUN) or hopeless


def _members(world, stage, stored, *, cut_short):
    """As `stretto members` shows them."""
    path, explained = stage.store_path, "published, or its failure explained"
    for row in Roster(stage.resource, stored).rows():
        published = world.store.published.get((path, row.member))
        if row.state == "succeeded":
            winner = (row.member, row.winner.attempt, False), row.winner.worker
            require(published == winner, explained, f"{winner} won, and the store has {published}")
        elif row.state == "failed":
            require(row.failure and not published, explained, f"{row}, but {published}")
            tries = sum(each.failure is not None for each in row.attempts)
            tries += world.promises.own_failures[path, row.member, "StoreError"]
            require(tries > stage.spec.retries, "a loss costs no retry", row)
        else:
            skipped = row.state == "skipped" and not row.attempts
            require(cut_short or skipped, explained, row)
    charged = Counter()
    for record in stored.records():
        if isinstance(record, Pardon):
            world.note("failures on a bad node pardoned")
        counts = isinstance(record, Revocation) or (
            isinstance(record, AttemptRecord) and not record.benchmark
        )
        if counts and record.failure:
            key = path, record.member, record.failure.reason
            charged[key] += 1
            world.note(f"charged for {record.failure.reason}")
            require(_deserved(world, record, key, charged[key]), "a loss costs no retry", record)


def _deserved(world, record, key, times):
    match record.failure.reason:
        case "Timeout":
            return record.end - record.start >= 0.7 * LIFETIME
        case "WorkerCrashed":
            return world.promises.crashes[key[:2]] >= 3 + times
        case "WorkerError":
            return False
    return times <= world.promises.own_failures[key]


def _cost(world, reported, recorded):
    """The operator cannot know all that the world does, and must then err on the high side."""
    promises, agrees = world.promises, "the cost is right"
    require(abs(reported - recorded) < 1e-3, agrees, f"status {reported}, ledger {recorded}")
    if world.scenario.wild_prices:
        return
    least = promises.bills.spent(world.now)
    most = sum(
        promises.bills.billed(promises.end_told_at.get(name, world.now) - asked + 1e-3)
        for name, asked in promises.asked_at.items()
        if name.startswith("cloud")
    )
    holds = least - 1e-3 <= reported <= most + 1e-3
    require(holds, agrees, f"{reported} is reported, of between {least} and {most}")


def _workflow(world, workflow, trace):
    api, in_order, succeeded = world.api, "steps run in order", workflow.ending.succeeded
    _cost(world, workflow_status.status(workflow, world.now).cost, trace.cost)
    for step in world.promises.stages.values():
        stored = Stored(step.uid, api.ledger, api.step_heads[step.uid])
        _members(world, step, stored, cut_short=not succeeded)
    paths = [run.store_path for run in trace.steps]
    require(len(set(paths)) == len(paths), in_order, f"a run is repeated: {paths}")
    if not succeeded:
        reason = workflow.ending.reason
        require(reason in ("MembersFailed", "MembersLost"), in_order, workflow.ending)
        return
    ran = sorted((run.step, tuple(run.cycles)) for run in trace.steps)
    require(ran == sorted(steps.runs(world.scenario.steps)), in_order, ran)
    survivors = {}
    for run in trace.steps:
        members = {member for path, member in world.store.published if path == run.store_path}
        require(run.succeeded == len(members), "published, or its failure explained", run)
        require(members <= survivors.get(run.step, members), in_order, f"a lost member is in {run}")
        survivors[run.step] = members
