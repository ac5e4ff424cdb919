"""A stage's series: from its status, from its state in the core, and from its tally."""

import copy
from collections import Counter
from typing import Final

from stretto.api import units
from stretto.api.status import EnsembleStageStatus
from stretto.controller.client import Object
from stretto.controller.metrics.families import Families, Family
from stretto.core.stage import Stage
from stretto.core.status import status
from stretto.core.tally import PoolTally, Tally
from stretto.core.worker import Worker

FAMILIES: Final = {
    "phase": Family("gauge", "1 for the stage's phase."),
    "condition": Family("gauge", "1 for each condition that is true."),
    "members": Family("gauge", "Members by state."),
    "succeeded_members": Family("gauge", "Members that succeeded, by pool."),
    "workers": Family("gauge", "Workers, ready or not."),
    "workers_by_state": Family("gauge", "Workers by what they are doing."),
    "pool_failing": Family("gauge", "1 from a pool's failing to give a worker until it gives one."),
    "cost": Family("gauge", "The cost so far."),
    "budget": Family("gauge", "The cap on the cost."),
    "confidence": Family("gauge", "The probability with which the deadline is to be met."),
    "start_timestamp_seconds": Family("gauge", "When the operator took the stage up."),
    "completion_timestamp_seconds": Family("gauge", "When the stage succeeded or failed."),
    "deadline_timestamp_seconds": Family("gauge", "The deadline."),
    "deadline_slack_seconds": Family("gauge", "From the forecast's bound to the deadline."),
    "forecast_finish_timestamp_seconds": Family("gauge", "The median of the finish time."),
    "forecast_bound_timestamp_seconds": Family(
        "gauge", "The finish time's bound at the stage's confidence."
    ),
    "forecast_deadline_probability": Family("gauge", "The probability of meeting the deadline."),
    "forecast_cost": Family("gauge", "The expected cost of the whole stage."),
    "attempts": Family("counter", "Members' attempts that have ended."),
    "failures": Family("counter", "Failures of members, whether or not a retry was left."),
    "preemptions": Family("counter", "Workers that were lost after they had become ready."),
    "idle_paid_seconds": Family("counter", "Time that priced workers were ready and not used."),
    "decisions": Family("counter", "Decisions in the stage's ledger."),
    "member_runtime_seconds": Family("histogram", "Runtimes of attempts that succeeded."),
    "worker_startup_seconds": Family("histogram", "From asking for a worker to its being ready."),
}
_WORKER_STATES: Final = ("starting", "busy", "idle", "unreachable", "leaving")


class StageSeries:
    def __init__(self, families: Families, resource: Object) -> None:
        self._families, self._resource = families, resource
        metadata = resource["metadata"]
        self._labels = {"namespace": metadata["namespace"], "stage": metadata["name"]}

    def add_running(self, stage: Stage, now: float) -> None:
        # Making a status stamps the stage's conditions, and a scrape must leave no mark.
        self._add_totals(status(copy.copy(stage), now))
        self._add("budget", stage.spec.budget)
        self._add("deadline_timestamp_seconds", stage.deadline)
        if stage.deadline is not None:
            self._add("confidence", stage.spec.confidence)
        if forecast := stage.forecast:
            self._add("forecast_finish_timestamp_seconds", forecast.finish)
            self._add("forecast_bound_timestamp_seconds", forecast.bound)
            self._add("forecast_deadline_probability", forecast.probability)
            self._add("forecast_cost", forecast.cost)
            if stage.deadline is not None:
                end = stage.ending.time if stage.ending else max(forecast.bound, now)
                self._add("deadline_slack_seconds", stage.deadline - end)
        states = Counter((worker.pool, _state(worker)) for worker in stage.workers.values())
        for pool, use in stage.uses.items():
            for state in _WORKER_STATES:
                self._add("workers_by_state", states[pool, state], pool=pool, state=state)
            if use.trouble and stage.active:
                self._add("pool_failing", 1, pool=pool, reason=use.trouble.reason)

    def add_stored(self, summary: EnsembleStageStatus) -> None:
        """For a stage that the core does not run: finished, refused, or not yet loaded."""
        self._add_totals(summary)
        self._add("budget", self._resource.get("spec", {}).get("budget"))
        deadline, end = _timestamp(summary.deadline), _timestamp(summary.completion_time)
        self._add("deadline_timestamp_seconds", deadline)
        if summary.phase == "Succeeded" and deadline is not None and end is not None:
            self._add("deadline_slack_seconds", deadline - end)

    def add_tally(self, tally: Tally, stage: Stage | None) -> None:
        """`stage` has the workers that are not yet in the journal."""
        live = stage.workers.values() if stage else ()
        pools = {name: PoolTally() for name in (stage.uses if stage else ())} | tally.pools
        startups = {name: pool.startups.copy() for name, pool in pools.items()}
        for worker in live:
            if worker.ready is not None:
                startups[worker.pool].add(worker.ready - worker.requested)
        for name, pool in pools.items():
            labels = self._labels | {"pool": name}
            self._families.add_durations("member_runtime_seconds", pool.runtimes, labels)
            self._families.add_durations("worker_startup_seconds", startups[name], labels)
            self._add("preemptions", pool.preemptions, pool=name)
            self._add("idle_paid_seconds", pool.idle_paid_seconds, pool=name)
            for outcome, count in pool.outcomes.items():
                self._add("attempts", count, pool=name, outcome=outcome)
            for reason, count in pool.failures.items():
                self._add("failures", count, pool=name, reason=reason)
        for reason, count in tally.decisions.items():
            self._add("decisions", count, reason=reason)

    def _add_totals(self, summary: EnsembleStageStatus) -> None:
        self._add("phase", 1, phase=summary.phase or "Pending")
        for condition in summary.conditions:
            if condition.status == "True":
                self._add("condition", 1, condition=condition.type, reason=condition.reason)
        for state, count in summary.members or ():
            if state != "total":
                self._add("members", count, state=state)
        for use in summary.pools:
            self._add("succeeded_members", use.succeeded, pool=use.name)
            self._add("workers", use.workers, pool=use.name)
            self._add("cost", use.cost, pool=use.name)
        self._add("start_timestamp_seconds", _timestamp(summary.start_time))
        self._add("completion_timestamp_seconds", _timestamp(summary.completion_time))

    def _add(self, name: str, value: float | None, **labels: str) -> None:
        self._families.add(name, value, self._labels, **labels)


def _timestamp(text: str | None) -> float | None:
    return None if text is None else units.timestamp(text)


def _state(worker: Worker) -> str:
    if worker.released is not None:
        return "leaving"
    if worker.ready is None:
        return "starting"
    if not worker.connected:
        return "unreachable"
    return "busy" if worker.running else "idle"
