"""Follows a stage or a workflow to its end."""

from stretto.api import units
from stretto.cli import terminal
from stretto.cli.progress import Display, Shown
from stretto.client import polling
from stretto.client.ending import failed
from stretto.client.ending import message as ending
from stretto.client.remote import Found, Remote
from stretto.core.journal import Decision

__all__ = ["ending", "failed", "follow"]

_ENDINGS = {
    "stage": (
        "MembersSucceeded",
        "MembersFailed",
        "QuorumMet",
        "StoppedAtQuorum",
        "DeadlineExceeded",
    ),
    # The others may be of a step, after which the workflow goes on.
    "workflow": ("StepsSucceeded",),
}


async def follow(remote: Remote[Found], display: Display, since: float = 0) -> Found:
    """Returns the object once it has ended. Decisions from before `since` are left out."""
    shown: set[str] = set()
    turning = (*_ENDINGS[remote.noun], "Rerun")
    async for stage, decisions in polling.until_ended(remote, terminal.note, events=True):
        for name, decision in decisions.items():
            if name not in shown and decision.time >= since:
                display.decision(decision, stage.created)
        shown = set(decisions)
        # The status can be ahead of the Event that tells of the end.
        ended = ending(stage)
        if ended is not None and all(d.message != ended for d in decisions.values()):
            display.decision(_last_decision(stage, ended), stage.created)
        # Or behind it, and then it has nothing to add until the workers have gone.
        turns = [d.reason for d in decisions.values() if d.reason in turning]
        if ended is not None or not turns or turns[-1] == "Rerun":
            display.stage(stage)
    return stage


def _last_decision(stage: Shown, message: str) -> Decision:
    stamp = stage.status.completion_time if stage.status else None
    when = units.timestamp(stamp) if stamp else stage.created
    return Decision(when, "Failed" if failed(stage) else "Succeeded", message, failed(stage))
