"""Passes a reading on to the stages that it concerns, if it changes anything for them."""

import math
from collections.abc import Iterable

from stretto.api import units
from stretto.core import repricing, views
from stretto.core.events import SignalEvent
from stretto.core.planning.plan import Note
from stretto.core.pool import Pool
from stretto.core.signals import capacity, readings
from stretto.core.signals.board import describe_fault
from stretto.core.signals.signal import UNREAD, Signal
from stretto.core.stage import Stage

# A smaller move waits for the plan's own review.
_MATERIAL = math.log(1.15)
# So does a start-up time that moves by fewer seconds than this.
_LEAST_SECONDS = 2.0
# A signal that never rests must not fill ledgers: so many Events at once, then one in a while.
_BURST, _SPACING = 6, 600.0


def on_signal(pool: Pool, event: SignalEvent, stages: Iterable[Stage]) -> list[Stage]:
    """Returns the stages that it has woken."""
    now, room, whole = event.time, capacity.room(pool), capacity.whole(pool)
    first = any(s.fault == UNREAD for n, s in pool.signals.signals.items() if n == event.signal)
    signal = pool.signals.take(event, pool.resource)
    if signal is None:
        return []
    moved, note = _news(pool, signal)
    if signal.name == "capacity":
        capacity.take_stock(pool)
        moved = first or _room_moved(pool, room, capacity.room(pool))
        moved |= whole != capacity.whole(pool)
    if note is not None and not _may_speak(signal, now):
        note = None
    woken = []
    for stage in stages:
        concerned = (moved or note) and stage.active and event.pool in views.usable_pools(stage)
        if concerned and note is not None:
            stage.announce(now, *note, warning=note.reason == "SignalLost")
        if concerned and moved:
            stage.replan_by(now)
        if concerned or (signal.name == "price" and _mispriced(stage)):
            stage.wake_by(now)
            woken.append(stage)
    return woken


def _mispriced(stage: Stage) -> bool:
    return any(repricing.price_due(stage, w) != w.tariff.per_hour for w in stage.workers.values())


def _news(pool: Pool, signal: Signal) -> tuple[bool, Note | None]:
    """Whether the value has moved since stages were last told of it, and what to say."""
    name, told, forecast = pool.resource.metadata.name, signal.told, signal.forecast
    if forecast is None:
        signal.told = None
        if told is None:
            return False, None
        return True, Note("SignalLost", f"Pool {name} cannot be followed. {describe_fault(signal)}")
    before = _declared(pool, signal) if told is None else told
    if not _material(signal, before, forecast):
        signal.told = before
        return False, None
    signal.told = forecast
    return True, Note("SignalChanged", _change(name, signal, before, forecast))


def _declared(pool: Pool, signal: Signal) -> float:
    spec = pool.resource.spec
    return {
        "price": spec.price.per_worker_hour if spec.price else 0.0,
        "capacity": math.inf,
        "speed": 1.0,
        "startup": pool.startup.median_seconds
        if pool.startup
        else units.seconds(spec.startup_time),
    }[signal.name]


def _material(signal: Signal, before: float, after: float) -> bool:
    if signal.name == "capacity":
        # Stretto's own workers move it all the time.
        return (before == 0) != (after == 0)
    if signal.name == "startup" and abs(after - before) < _LEAST_SECONDS:
        return False
    move = readings.to_log(signal.name, after) - readings.to_log(signal.name, before)
    return abs(move) > max(_MATERIAL, min(signal.error, 3 * _MATERIAL))


def _room_moved(pool: Pool, before: float, after: float) -> bool:
    spare = max(pool.room - pool.workers, 0)
    less, more = sorted((min(before, spare), min(after, spare)))
    return more > less and (less == 0 or more - less > (pool.workers + less) / 5)


def _may_speak(signal: Signal, now: float) -> bool:
    if signal.quiet_at > now + (_BURST - 1) * _SPACING:
        return False
    signal.quiet_at = max(signal.quiet_at, now) + _SPACING
    return True


def _change(pool: str, signal: Signal, before: float, after: float) -> str:
    match signal.name:
        case "price":
            now = f"costs {units.money(after)} a worker-hour, not {units.money(before)}"
        case "speed":
            now = f"runs at {after:.0%} of its normal speed, not {before:.0%}"
        case "startup":
            now = f"takes {units.span(after)} to start a worker, not {units.span(before)}"
        case "capacity" if after:
            now = f"has room again, for {after:.0f} more"
        case "capacity":
            return f"Pool {pool} has no room for more workers, so no more are asked of it."
    return f"Pool {pool} now {now}, by its {signal.name} signal. The plan is made again."
