"""Pools with signals, and readings for them. Each query is just its signal's name."""

from stretto.core import events
from tests.unit.core import builders
from tests.unit.core.script import DEAR, Script, cluster


def signals(*names):
    return {name: name for name in names}


def cloud(workers, *names, **terms):
    return builders.pool("cloud", workers, price=DEAR, signals=signals(*names), **terms)


def hired(pool, members=9, workers=1, **spec):
    script = Script(cluster(pool), builders.stage(members, **{"deadline": "10h"} | spec))
    script.hire(**{pool.metadata.name: workers})
    return script


def read(script, time, name, value, pool="cloud", **more):
    """Let time pass until a reading comes. Returns what the stage does about it."""
    script.until(time)
    script.reactor.handle(events.SignalRead(time, pool, name, name, value, **more))
    return script.until(time)


def fail(script, time, name, pool="cloud"):
    script.until(time)
    script.reactor.handle(events.SignalFailed(time, pool, name, name, "Unreachable", "No answer."))
    return script.until(time)
