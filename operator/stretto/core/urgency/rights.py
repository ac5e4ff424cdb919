"""Which levels of urgency a stage may use on a pool."""

from stretto.api.urgency import NORMAL, URGENCIES, Privilege
from stretto.core.events import PriorityClass
from stretto.core.planning.plan import Note
from stretto.core.pool import Pool
from stretto.core.stage import Stage


def ceiling(stage: Stage) -> int:
    return URGENCIES.index(stage.spec.urgency or "Normal")


def on(stage: Stage, pool: Pool, level: int | None = None) -> int:
    """The highest that it may use there, up to this level or else the one that it has chosen."""
    level = min(stage.level if level is None else level, ceiling(stage))
    return next((n for n in range(level, NORMAL, -1) if not refusal(stage, pool, n)), NORMAL)


def ladder(stage: Stage, pools: list[str]) -> list[int]:
    """The levels among which it has a choice."""
    levels = range(1, ceiling(stage) + 1)
    return sorted({NORMAL, *(on(stage, stage.pools[name], n) for name in pools for n in levels)})


def _privilege(pool: Pool, level: int) -> Privilege | None:
    privileges = pool.resource.spec.urgency
    return privileges.of(level) if privileges else None


def class_name(pool: Pool, level: int) -> str | None:
    privilege = _privilege(pool, level)
    return privilege.priority_class_name if privilege else None


def scheduler_preempts(pool: Pool, level: int) -> bool:
    name = class_name(pool, level)
    return name is not None and pool.classes.get(name, PriorityClass()).preempts


def refusal(stage: Stage, pool: Pool, level: int) -> Note | None:
    name, urgency = pool.resource.metadata.name, URGENCIES[level]
    if (privilege := _privilege(pool, level)) is None:
        message = f"Pool {name} does not offer {urgency}: its administrator can add it to urgency."
        return Note("UrgencyNotAllowed", message)
    if (who := privilege.namespace_selector) and not who.matches(stage.namespace_labels):
        message = (
            f"The namespace {stage.resource.metadata.namespace} may not use {urgency} on {name}: "
            f"its labels do not match the pool's urgency.{urgency}.namespaceSelector."
        )
        return Note("UrgencyNotAllowed", message)
    found = pool.classes.get(privilege.priority_class_name or "")
    if found and found.trouble:
        return Note(
            "PriorityClassNotFound", f"{urgency} is not available on {name}. {found.trouble}"
        )
    return None


def verdict(stage: Stage, pools: list[str]) -> tuple[bool, Note]:
    """A pool that offers no urgency at all is no refusal, if another grants it."""
    level, offering = ceiling(stage), [p for p in pools if stage.pools[p].resource.spec.urgency]
    for pool in (stage.pools[name] for name in offering or pools):
        if note := refusal(stage, pool, level):
            instead = f"The stage runs there at {URGENCIES[on(stage, pool, level)]} at most."
            return False, Note(note.reason, f"{note.message} {instead}")
    return True, Note("Granted", f"It may use {URGENCIES[level]}, if its deadline calls for that.")
