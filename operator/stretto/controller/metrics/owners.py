"""The series that stages and workflows both have: from a status, the core, and a tally."""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from stretto.api import units
from stretto.api.status import EnsembleStageStatus
from stretto.api.workflow import EnsembleWorkflowStatus
from stretto.controller.client import Object
from stretto.controller.metrics.families import Families, Family
from stretto.core.reactor import Owner
from stretto.core.stage import Stage
from stretto.core.status import outlook
from stretto.core.tally import PoolTally, Tally
from stretto.core.worker import Worker
from stretto.core.workflow.holders import Bench

Status = EnsembleStageStatus | EnsembleWorkflowStatus

FAMILIES: Final = {
    "phase": Family("gauge", "1 for its phase."),
    "condition": Family("gauge", "1 for each condition that is true."),
    "succeeded_members": Family("gauge", "Members that succeeded, by pool."),
    "workers": Family("gauge", "Workers, ready or not."),
    "workers_by_state": Family("gauge", "Workers by what they are doing."),
    "pool_failing": Family("gauge", "1 while a pool that failed to give a worker is being tried."),
    "cost": Family("gauge", "The cost so far."),
    "budget": Family("gauge", "The cap on the cost."),
    "confidence": Family("gauge", "The probability with which the deadline is to be met."),
    "start_timestamp_seconds": Family("gauge", "When the operator took it up."),
    "completion_timestamp_seconds": Family("gauge", "When it succeeded or failed."),
    "deadline_timestamp_seconds": Family("gauge", "The deadline."),
    "deadline_slack_seconds": Family("gauge", "From the forecast's bound to the deadline."),
    "forecast_finish_timestamp_seconds": Family("gauge", "The median of the finish time."),
    "forecast_bound_timestamp_seconds": Family(
        "gauge", "The finish time's bound at its confidence."
    ),
    "forecast_deadline_probability": Family("gauge", "The probability of meeting the deadline."),
    "forecast_cost": Family("gauge", "The expected cost of the whole."),
    "attempts": Family("counter", "Members' attempts that have ended."),
    "failures": Family("counter", "Failures of members, whether or not a retry was left."),
    "preemptions": Family("counter", "Workers that were lost after they had become ready."),
    "idle_paid_seconds": Family("counter", "Time that priced workers were ready and not used."),
    "decisions": Family("counter", "Decisions in its ledger."),
    "member_runtime_seconds": Family("histogram", "Runtimes of attempts that succeeded."),
    "worker_startup_seconds": Family("histogram", "From asking for a worker to its being ready."),
}
_WORKER_STATES: Final = ("starting", "busy", "idle", "unreachable", "leaving")
# After its pause, a pool that is still wanted is asked again within this time.
_RETRY_SECONDS: Final = 60.0


class OwnerSeries:
    def __init__(self, families: Families, label: str, resource: Object) -> None:
        self._families, self._resource = families, resource
        metadata = resource["metadata"]
        self._labels = {"namespace": metadata["namespace"], label: metadata["name"]}

    def add(self, name: str, value: float | None, **labels: str) -> None:
        self._families.add(name, value, self._labels, **labels)

    def add_running(self, owner: Owner, summary: Status, now: float) -> None:
        self._add_totals(summary)
        self.add("budget", owner.spec.budget)
        self.add("deadline_timestamp_seconds", owner.deadline)
        if owner.deadline is not None:
            self.add("confidence", owner.spec.confidence)
        self._add_forecast(owner, now)
        holders = list(owner.holders())
        counts = Counter((w.pool, _state(h, w)) for h in holders for w in h.workers.values())
        states = _WORKER_STATES if isinstance(owner, Stage) else (*_WORKER_STATES, "warm")
        for use in summary.pools:
            for state in states:
                self.add("workers_by_state", counts[use.name, state], pool=use.name, state=state)
        failing = (each for holder in holders if holder.active for each in _failing(holder, now))
        for pool, reason in dict(failing).items():
            self.add("pool_failing", 1, pool=pool, reason=reason)

    def add_stored(self, summary: Status) -> None:
        """For what the core does not run: finished, refused, or not yet loaded."""
        self._add_totals(summary)
        self.add("budget", self._resource.get("spec", {}).get("budget"))
        deadline, end = _timestamp(summary.deadline), _timestamp(summary.completion_time)
        self.add("deadline_timestamp_seconds", deadline)
        if summary.phase == "Succeeded" and deadline is not None and end is not None:
            self.add("deadline_slack_seconds", deadline - end)

    def add_tally(self, tally: Tally, owner: Owner | None) -> None:
        """`owner` has the workers that are not yet in the tally."""
        holders = list(owner.holders()) if owner else []
        pools = {name: PoolTally() for holder in holders for name in holder.uses} | tally.pools
        startups = {name: pool.startups.copy() for name, pool in pools.items()}
        for worker in owner.workers.values() if owner else ():
            if worker.ready is not None:
                startups[worker.pool].add(worker.ready - worker.requested)
        for name, pool in pools.items():
            labels = self._labels | {"pool": name}
            self._families.add_durations("member_runtime_seconds", pool.runtimes, labels)
            self._families.add_durations("worker_startup_seconds", startups[name], labels)
            self.add("preemptions", pool.preemptions, pool=name)
            self.add("idle_paid_seconds", pool.idle_paid_seconds, pool=name)
            for outcome, count in pool.outcomes.items():
                self.add("attempts", count, pool=name, outcome=outcome)
            for reason, count in pool.failures.items():
                self.add("failures", count, pool=name, reason=reason)
        for reason, count in tally.decisions.items():
            self.add("decisions", count, reason=reason)

    def _add_forecast(self, owner: Owner, now: float) -> None:
        """That of the status, but not rounded."""
        expected = owner.forecast if owner.active else None
        if (ahead := outlook(owner.ending, expected, owner.deadline, owner.cost(now))) is None:
            return
        finish, bound, probability, cost = ahead
        self.add("forecast_finish_timestamp_seconds", finish)
        self.add("forecast_bound_timestamp_seconds", bound)
        self.add("forecast_deadline_probability", probability)
        self.add("forecast_cost", cost)
        if owner.deadline is not None:
            end = bound if owner.ending else max(bound, now)
            self.add("deadline_slack_seconds", owner.deadline - end)

    def _add_totals(self, summary: Status) -> None:
        self.add("phase", 1, phase=summary.phase or "Pending")
        for condition in summary.conditions:
            if condition.status == "True":
                self.add("condition", 1, condition=condition.type, reason=condition.reason)
        for use in summary.pools:
            self.add("succeeded_members", use.succeeded, pool=use.name)
            self.add("workers", use.workers, pool=use.name)
            self.add("cost", use.cost, pool=use.name)
        self.add("start_timestamp_seconds", _timestamp(summary.start_time))
        self.add("completion_timestamp_seconds", _timestamp(summary.completion_time))


def _failing(holder: Stage, now: float) -> Iterator[tuple[str, str]]:
    """Pools and reasons. One that is not asked again has no chance to show that it is well."""
    asked = {w.pool for w in holder.workers.values() if w.ready is None}
    for pool, use in holder.uses.items():
        if use.trouble and (pool in asked or now < use.avoid_until + _RETRY_SECONDS):
            yield pool, use.trouble.reason


def _timestamp(text: str | None) -> float | None:
    return None if text is None else units.timestamp(text)


def _state(holder: Stage, worker: Worker) -> str:
    if worker.released is not None:
        return "leaving"
    if worker.ready is None:
        return "starting"
    if not worker.connected:
        return "unreachable"
    if isinstance(holder, Bench):
        return "warm"
    return "busy" if worker.running else "idle"
