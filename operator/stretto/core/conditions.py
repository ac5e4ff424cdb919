"""What a stage's conditions say, and why. A workflow's are worded here too."""

from typing import Protocol

from stretto.api import units
from stretto.core import endings, results, views
from stretto.core.billing import Tariff
from stretto.core.journal import ForecastRecord
from stretto.core.members import State
from stretto.core.planning.plan import Note
from stretto.core.stage import Ending, Stage
from stretto.core.urgency import rights

Verdict = tuple[bool, Note]


class Subject(Protocol):
    """A stage or a workflow."""

    created: float
    opened: float
    deadline: float | None
    forecast: ForecastRecord | None
    ending: Ending | None
    said: set[str]
    warned_at: float

    @property
    def active(self) -> bool: ...
    @property
    def confidence(self) -> float: ...
    def announce(self, now: float, reason: str, message: str, *, warning: bool = False) -> None: ...
    def warn_once(self, now: float, note: Note) -> None: ...


def verdicts(stage: Stage, now: float) -> dict[str, Verdict]:
    if stage.ending is not None and stage.done:
        found = of_ended(stage.ending, stage.deadline, "stage")
    else:
        found = of_live(stage, stalled(stage), deadline_at_risk(stage, now), now)
        if found["Reconciling"][0] and (refusal := _refusal(stage)):
            found["Reconciling"] = True, Note("Running", refusal.message)
    if stage.spec.budget is not None:
        found["BudgetExhausted"] = of_budget(budget_exhausted(stage), "stage")
    if rights.ceiling(stage):
        found["UrgencyGranted"] = urgency_granted(stage)
    return found


def urgency_granted(stage: Stage) -> Verdict:
    return rights.verdict(stage, views.usable_pools(stage))


def _refusal(stage: Stage) -> Note | None:
    """Why a stage that is at work has fewer workers than it wants, if the API server says so."""
    troubles = (use.trouble for use in stage.uses.values() if use.trouble)
    return next((note for note in troubles if note.reason == "WorkerRefused"), None)


def of_budget(exhausted: Note | None, noun: str) -> Verdict:
    return _verdict(exhausted, Note("WithinBudget", f"The budget has not held the {noun} back."))


def _verdict(trouble: Note | None, otherwise: Note) -> Verdict:
    return trouble is not None, trouble or otherwise


def of_live(
    stage: Subject, stall: Note | None, risk: Note | None, now: float
) -> dict[str, Verdict]:
    suspended = not stage.active and stage.ending is None
    state = Note("Suspended", "") if suspended else Note("Running", "")
    found = {
        "Complete": (False, state),
        "Failed": (False, state),
        "Reconciling": (stall is None and not suspended, stall or state),
        "Stalled": _verdict(stall, state),
    }
    if stage.deadline is not None and (risk or stage.forecast):
        found["DeadlineAtRisk"] = _verdict(risk, Note("OnTrack", "The forecast meets it."))
    if stage.deadline is not None and now > stage.deadline and stage.ending is None:
        found["DeadlineMet"] = (False, Note("DeadlinePassed", "Members remained at the deadline."))
    return found


def of_ended(ending: Ending, deadline: float | None, noun: str) -> dict[str, Verdict]:
    time, succeeded, reason, message = ending
    note, brief = Note(reason, message), Note(reason, "")
    found = {
        "Complete": (succeeded, note if succeeded else brief),
        "Failed": (not succeeded, brief if succeeded else note),
        "Reconciling": (False, brief),
        # Tools that follow kstatus take this, rather than Failed, to mean failure.
        "Stalled": (not succeeded, brief if succeeded else note),
    }
    if deadline is not None:
        early = deadline - time
        when = f"{units.span(abs(early))} {'before' if early >= 0 else 'after'} the deadline"
        outcome = ("InTime" if early >= 0 else "Late") if succeeded else reason
        met = Note(outcome, f"The {noun} {'succeeded' if succeeded else 'failed'} {when}.")
        found["DeadlineMet"] = (succeeded and early >= 0, met)
        found["DeadlineAtRisk"] = (False, Note("Finished", ""))
    return found


def deadline_at_risk(stage: Stage, now: float) -> Note | None:
    unforecast = stage.deadline is not None and stage.forecast is None
    return risk_of(stage, stage.plan.obstacle, stalled(stage) if unforecast else None, now, "stage")


def risk_of(
    stage: Subject, obstacle: Note | None, stall: Note | None, now: float, noun: str
) -> Note | None:
    deadline, forecast = stage.deadline, stage.forecast
    if deadline is None or stage.ending is not None:
        return None
    best = ""
    if forecast is not None:
        best = f" It is forecast to take {units.span(forecast.finish - stage.opened)} in all."
    if deadline <= stage.opened:
        return Note(
            "DeadlinePassed",
            f"The deadline, {units.rfc3339(deadline)}, was already past when the {noun} was "
            f"{'created' if stage.opened == stage.created else 'reopened'}, "
            f"so nothing is rented for it.{best} Set a later one.",
        )
    if now > deadline:
        return Note("DeadlinePassed", f"The deadline has passed.{best}")
    if forecast is None or forecast.probability is None:
        return stall or obstacle
    if forecast.probability >= stage.confidence:
        return None
    chance = f"The chance of meeting the deadline is {units.percent(forecast.probability)}."
    if obstacle is not None:
        return Note(obstacle.reason, f"{chance} {obstacle.message}")
    return Note("LowConfidence", f"{chance}{best}")


def budget_exhausted(stage: Stage) -> Note | None:
    obstacle = stage.plan.obstacle
    if stage.ending is None and obstacle is not None and obstacle.reason == "BudgetExhausted":
        return obstacle
    return None


def stalled(stage: Stage) -> Note | None:
    """Why nothing runs, if that will not pass by itself in the usual time."""
    if not stage.active:
        return None
    if not endings.admitted(stage):
        return Note(*endings.problems(stage)[0][1:])
    if stage.blocked and (
        not stage.running or any(w.ready is None for w in stage.workers.values())
    ):
        return stage.blocked
    if stage.running or not (stage.waiting or stage.orphans):
        return None
    pools = [stage.pools[name].resource for name in views.usable_pools(stage)]
    pools = [pool for pool in pools if pool.spec.max_workers]
    if not pools:
        return Note(
            "NoUsablePool",
            "No WorkerPool that this namespace may use has room for a worker that fits a member. "
            "Create one, or raise a pool's maxWorkers; the stage then goes on.",
        )
    if not views.may_rent(stage) and not any(Tariff.of(pool.spec).free for pool in pools):
        return _failing(stage) or Note(
            "NoUsablePool",
            "Every pool has a price, and Stretto never spends unasked. "
            "Give the stage a deadline in the future, or a budget.",
        )
    if any(use.kept and use.trouble is None for use in stage.uses.values()):
        return None
    troubles = [use.trouble for use in stage.uses.values() if use.trouble]
    return troubles[0] if troubles else None if stage.workers else stage.plan.obstacle


def announce(stage: Subject, risk: Note | None, exhausted: Note | None, now: float) -> None:
    """Leave an Event when a warning becomes true, and again only after it has been false."""
    for kind, note in (("DeadlineAtRisk", risk), ("BudgetExhausted", exhausted)):
        if note is not None:
            stage.warn_once(now, Note(kind, note.message))
        elif kind != "DeadlineAtRisk" or _well_on_track(stage, now):
            if kind == "DeadlineAtRisk" and kind in stage.said and stage.active:
                stage.announce(now, "OnTrack", "The forecast meets the deadline again.")
            stage.said.discard(kind)


def announce_changes(stage: Stage, now: float) -> None:
    announce(stage, deadline_at_risk(stage, now), budget_exhausted(stage), now)
    obstacle = stage.plan.obstacle
    if stage.active and stage.deadline is None and obstacle and not budget_exhausted(stage):
        stage.warn_once(now, obstacle)
    if stage.active and (failing := _failing(stage)):
        stage.warn_once(now, failing)
    if stage.active and rights.ceiling(stage) and not (verdict := urgency_granted(stage))[0]:
        stage.warn_once(now, verdict[1])


def _failing(stage: Stage) -> Note | None:
    if not endings.all_failing(stage):
        return None
    until = (
        "one succeeds" if endings.all_failing(stage, [State.FAILED]) else "their retries are due"
    )
    first = results.first_failure(stage)
    message = f"Every member so far has failed, so nothing is rented until {until}. {first}"
    return Note("MembersFailing", message.strip())


def _well_on_track(stage: Subject, now: float) -> bool:
    """A forecast that hovers about the line must not warn at each crossing."""
    if stage.deadline is None or now - stage.warned_at < (stage.deadline - stage.opened) / 3:
        return False
    probability = stage.forecast.probability if stage.forecast else None
    return probability is not None and probability > (1 + stage.confidence) / 2
