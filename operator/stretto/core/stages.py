"""All stages together: brings each up to date, and shares the pools among them."""

import math
from collections.abc import Callable
from typing import Any

from stretto.core import (
    assembly,
    attempts,
    blame,
    checkpoints,
    conditions,
    dispatching,
    endings,
    events,
    pacing,
    provisioning,
    publishing,
    queues,
    recovery,
    repricing,
    retries,
    stragglers,
    triage,
    views,
    workers,
)
from stretto.core.members import State
from stretto.core.pool import Pool
from stretto.core.stage import Stage
from stretto.core.tuning import races
from stretto.core.turnaround import measuring
from stretto.core.urgency import levels, rights, way
from stretto.core.worker import Worker


def _on_attempt_ended(stage: Stage, worker: Worker, event: events.AttemptEnded) -> None:
    if blame.awaits_cause(stage, worker, event):
        return
    if event.outcome == "succeeded":
        stragglers.on_success(stage, worker, event.attempt, event.time - event.ago)
        measuring.on_success(stage, worker, event)
    proven = len(stage.proven)
    workers.on_attempt_ended(stage, worker, event)
    if worker.name in stage.doubted or len(stage.proven) > proven:
        blame.judge_workers(stage, event.time)


_WORKER_HANDLERS: dict[type, Callable[[Stage, Worker, Any], None]] = {
    events.WorkerCreated: workers.on_worker_created,
    events.WorkerAdmitted: workers.on_worker_admitted,
    events.WorkerPlaced: recovery.on_worker_placed,
    events.WorkerBlocked: workers.on_worker_blocked,
    events.WorkerRefused: workers.on_worker_refused,
    events.WorkerConnected: workers.on_worker_connected,
    events.WorkerAssigned: workers.on_worker_assigned,
    events.WorkerDisconnected: workers.on_worker_disconnected,
    events.WorkerLeaving: workers.on_worker_leaving,
    events.WorkerDeleted: provisioning.on_worker_deleted,
    events.WorkerEnded: recovery.on_worker_ended,
    events.AttemptProgressed: attempts.on_attempt_progressed,
    events.AttemptSaved: checkpoints.on_attempt_saved,
    events.AttemptEnded: _on_attempt_ended,
    events.AttemptsReturned: queues.on_attempts_returned,
    events.StoreAwaited: publishing.on_store_awaited,
    events.PublishEnded: publishing.on_publish_ended,
}


class Stages:
    def __init__(self, pools: dict[str, Pool], woken: set[str]) -> None:
        self.by_uid: dict[str, Stage] = {}
        self._pools, self._woken = pools, woken

    def add(self, stage: Stage, now: float) -> None:
        self.by_uid[stage.uid] = stage
        self.claim(stage, now)

    def remove(self, stage: Stage, now: float) -> None:
        for worker in list(stage.workers.values()):
            workers.close(stage, worker, now)
        del self.by_uid[stage.uid]
        for pool in self._pools.values():
            pool.needs.pop(stage.uid, None)
            if pool.wants.pop(stage.uid, None):
                self._wake_claimants(pool, stage, now)
            wished = pool.wishes.pop(stage.uid, None)
            if claimed := pool.claims.pop(stage.uid, None):
                self._share_out(pool, stage, now)
                self.offer(pool, now)
            elif wished:
                self.offer(pool, now)
            if wished or (claimed and claimed.workers):
                self.invite(pool, now)

    def set_aside(self, stage: Stage, now: float) -> None:
        """Its workers live on in the ledger, and will be charged to their pools when they end."""
        for worker in list(stage.workers.values()):
            measuring.end_wait(stage, worker, now, served=False)
            workers.strike_off(stage, worker)
        self.remove(stage, now)

    def tell(self, stage: Stage, worker: Worker, event: events.WorkerEvent) -> bool:
        """Take note of what has happened to a worker. False if the stage no longer has it."""
        _WORKER_HANDLERS[type(event)](stage, worker, event)
        if worker.name in stage.workers:
            return True
        if pool := self._pools.get(worker.pool):
            self.offer(pool, event.time)
        stage.wake_by(event.time)
        return False

    def on_worker_event(self, stage: Stage, event: events.WorkerEvent) -> None:
        worker, now = stage.workers.get(event.worker), event.time
        waiting, awaited = stage.waiting, bool(stage.awaited)
        at_cap = stage.running == stage.spec.max_running
        if worker is None or not self.tell(stage, worker, event):
            return
        put_back = stage.waiting > waiting
        if (at_cap or put_back) and worker.usable:
            stage.idle[worker.name] = worker
            dispatching.feed_idle(stage, now)
        else:
            dispatching.feed(stage, worker, now)
        emptied = waiting and not stage.waiting
        if emptied and stage.members.count(State.SKIPPED):
            stage.replan_by(now)
        leaving = worker.released is not None or not stage.active
        # A retry that has started at once needs no look at every worker.
        if emptied or stage.waiting > waiting or stage.orphans or awaited or leaving:
            stage.wake_by(now)

    def settle(self, stage: Stage, now: float) -> None:
        """Bring the stage up to date. Most events need only the cheap part of that."""
        endings.conclude(stage, now)
        self._woken.add(stage.owner)
        if now >= stage.wake_at:
            if now < (rested := pacing.next_sweep(stage)):
                # No plan is asked for either, before the last one's requests have been placed.
                stage.wake_at = rested
                return
            stage.wake_at, stage.swept_at = math.inf, now
            self._sweep(stage, now)
        if stage.ending is not None:
            measuring.hand_in(stage, now)
        if endings.admitted(stage):
            provisioning.ask_for_plan(stage, now, self.by_uid)

    def _sweep(self, stage: Stage, now: float) -> None:
        recovery.stop_waiting(stage, now)
        repricing.follow(stage, now)
        retries.queue_due(stage, now)
        blame.judge_workers(stage, now)
        stragglers.review(stage, now)
        races.review(stage, now)
        levels.review(stage, now)
        self.claim(stage, now)
        dispatching.feed_idle(stage, now)
        self.inspect(stage, now)
        if stage.waiting or stage.orphans:
            dispatching.feed_idle(stage, now)
        if stage.spec.template.spans:
            self.claim(stage, now)
            assembly.review(stage, now)
        provisioning.place_requests(stage, now)
        provisioning.report_releases(stage, now)
        self.claim(stage, now)
        self._press(stage, now)
        measuring.note_queueing(stage, views.usable_pools(stage), now)
        endings.conclude(stage, now)
        conditions.announce_changes(stage, now)

    def _press(self, stage: Stage, now: float) -> None:
        """Have less urgent stages make way."""
        for pool in way.state_wants(stage, now):
            self._wake_claimants(pool, stage, now)
        for pool in self._pools.values() if rights.ceiling(stage) else ():
            for victim in way.preempt(stage, pool, self.by_uid, now):
                self.replan(victim, now)

    def _wake_claimants(self, pool: Pool, cause: Stage, now: float) -> None:
        for stage in (self.by_uid[uid] for uid in pool.claims if uid != cause.uid):
            stage.wake_by(now)
            self._woken.add(stage.owner)

    def on_plan_made(self, stage: Stage, event: events.PlanMade) -> None:
        provisioning.on_plan_made(stage, event, len(self.by_uid))
        if not stage.active or len(self.by_uid) < 2:
            return
        triage.note_needs(stage, event.time)
        for pool in [pool for pool in self._pools.values() if stage.uid in pool.needs]:
            for uid in triage.review(pool, self.by_uid, event.time):
                if moved := self.by_uid.get(uid):
                    triage.announce(moved, pool, event.time)
                    self.replan(moved, event.time)

    def inspect(self, stage: Stage, now: float) -> None:
        for worker in list(stage.workers.values()):
            provisioning.inspect(stage, worker, now)
            if worker.name not in stage.workers and (pool := self._pools.get(worker.pool)):
                self.offer(pool, now)

    def claim(self, stage: Stage, now: float) -> None:
        """Tell the pools how many workers the stage wants of each."""
        wanted, usable = provisioning.wanted(stage), views.usable_pools(stage)
        for name, pool in self._pools.items():
            claim = views.claim(stage, name, wanted[name] if name in usable else 0)
            before = pool.claims.get(stage.uid, claim._replace(workers=0))
            # While a plan is being made, the requests that it will repeat are not known.
            undecided = stage.planning and stage.active and name in usable
            if undecided and claim.workers <= before.workers:
                claim = before._replace(level=claim.level)
            if claim != before:
                pool.claims[stage.uid] = claim
                self._share_out(pool, stage, now)
            wish = wished = pool.wishes.pop(stage.uid, None)
            if not undecided:
                wish = views.wish(stage, name, claim) if name in usable else None
            if wish:
                pool.wishes[stage.uid] = wish
            if wished and wish != wished:
                self.offer(pool, now)
            if claim != before or wish != wished:
                self.invite(pool, now)

    def _share_out(self, pool: Pool, cause: Stage, now: float) -> None:
        before = pool.shares
        pool.shares = pool.share_out(pool.claims)
        full = sum(before.values()) >= pool.portion
        # A bench takes only what is left, so what it wants changes nothing for a stage.
        full &= cause.due < math.inf
        many = len(self.by_uid) > pacing.FEW_STAGES
        for uid, _ in before.items() ^ pool.shares.items():
            stage, moved = self.by_uid.get(uid), pool.shares.get(uid, 0) != before.get(uid, 0)
            if moved and stage and stage is not cause and stage.keeps_workers:
                self.replan(stage, now)
                # In a long line its plan is old, and the next may well cost it this share again.
                stage.outdated |= many and stage.active and not before.get(uid)
        # What the others can count on has changed. Among many, only those that can act on that are
        # invited to plan at once, and the rest learn of it at their reviews.
        for stage in self.by_uid.values() if full and not many else ():
            if stage is not cause and stage.keeps_workers and stage.waiting:
                self.replan(stage, now)

    def invite(self, pool: Pool, now: float) -> None:
        """Of the stages that asked for less than they could use, replan those whose turn it is."""
        if not pool.wishes:
            return
        shares = pool.share_out(pool.claims | pool.wishes)
        for uid in [uid for uid in pool.wishes if shares[uid]]:
            stage = self.by_uid[uid]
            if shares[uid] > (stage.uses[pool.resource.metadata.name].offered or 0):
                stage.invited_at = now
                self.replan(stage, now)

    def offer(self, pool: Pool, now: float) -> None:
        """A worker has left the pool, so a stage that waits for room may now have it."""
        for uid in [uid for uid, share in pool.shares.items() if share]:
            if (stage := self.by_uid[uid]).requests:
                stage.wake_by(now)
                self._woken.add(stage.owner)

    def replan_all(self, now: float) -> None:
        for stage in self.by_uid.values():
            if not stage.done:
                self.replan(stage, now)

    def replan(self, stage: Stage, now: float) -> None:
        stage.replan_by(now)
        stage.wake_by(now)
        self._woken.add(stage.owner)
