"""`rerun`: another chance for the members that have not succeeded."""

import math

from stretto.core.journal import Rerun
from stretto.core.members import State
from stretto.core.planning.plan import Plan
from stretto.core.stage import Stage


def consider(stage: Stage, now: float) -> None:
    asked = stage.spec.rerun or 0
    if asked <= stage.rerun:
        return
    stage.rerun = asked
    stage.revision += 1
    members = stage.members
    held = members.count(State.FAILED) + members.count(State.DELAYED)
    again = members.total - members.won if stage.ending is not None else held
    if not again and (stage.ending is None or stage.ending.succeeded):
        return
    stage.record(Rerun(now))
    give_retries_back(stage)
    if stage.ending is not None:
        _reopen(stage, now)
    stage.said.discard("MembersFailing")
    stage.announce(now, "Rerun", f"Members to run again: {again} of {members.total}.")
    stage.replan_by(now)
    stage.wake_by(now)


def give_retries_back(stage: Stage) -> None:
    members = stage.members
    for state in (State.FAILED, State.DELAYED):
        for member in members.having(state).tolist():
            members.set(member, State.WAITING)
    members.keep(None)
    stage.tuner.forgive()
    members.failures = bytearray(members.size)
    stage.failures, stage.delays = [], []
    stage.doubted.clear()
    stage.crashes.clear()


def _reopen(stage: Stage, now: float) -> None:
    stage.ending = stage.forecast = stage.blocked = stage.quorum_at = None
    stage.opened = stage.started = stage.resumed = stage.let_go_at = now
    stage.deadline = stage.spec.deadline_time(now)
    stage.plan = Plan(made=-math.inf, review_at=now)
    stage.said.clear()
    stage.skipped_said, stage.last_look = 0, (-1, -math.inf)
