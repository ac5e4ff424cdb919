"""What a pool's conditions say of its PriorityClasses, its prewarming and its operators."""

import json

from stretto.api import units
from stretto.api.base import Condition
from stretto.api.pool import WorkerPoolStatus
from stretto.api.urgency import HIGH, URGENCIES
from stretto.core.conditions import Verdict
from stretto.core.operators import rivalry
from stretto.core.planning.plan import Note
from stretto.core.pool import Pool
from stretto.core.status import stamped
from stretto.core.urgency import rights


def status(pool: Pool, now: float) -> WorkerPoolStatus:
    verdicts = {
        "UrgencyOffered": _urgency(pool),
        "Prewarming": _prewarming(pool),
        "OperatorsHealthy": operators(pool, now),
    }
    held = {kind: verdict for kind, verdict in verdicts.items() if verdict}
    pool.conditions = stamped(held, pool.conditions, pool.resource.metadata.generation, now)
    plain = pool.status(now)
    conditions: list[Condition] = [*plain.conditions, *pool.conditions.values()]
    return plain.model_copy(update={"conditions": conditions})


def operators(pool: Pool, now: float) -> Verdict | None:
    if pool.reservation is None or not (peers := pool.reservation.peers).entries:
        return None
    own = pool.reservation.operator.name
    for name in peers.rivals():
        both = " and ".join(sorted((own, name)))
        message = f"The operators {both} both ask for {peers.disputed(name)}. {rivalry.WAY_OUT}"
        return False, Note("NamespacesOverlap", message)
    for name in peers.absent(now):
        held = units.counted(peers.entries[name].reserved, "worker")
        hours = " and a part of the allocation" * bool(peers.entries[name].core_hours_reserved)
        patch = json.dumps({"status": {"operators": {name: {"gone": True}}}})
        message = (
            f"The operator {name} is away, and keeps room for {held}{hours}. Start it again. If it "
            f"and its pods are gone for good: kubectl patch pool {pool.resource.metadata.name} "
            f"--subresource=status --type=merge -p '{patch}'"
        )
        return False, Note("OperatorAway", message)
    return True, Note("Sharing", "")


def _urgency(pool: Pool) -> Verdict | None:
    if pool.resource.spec.urgency is None:
        return None
    for level, urgency in enumerate(URGENCIES):
        name = rights.class_name(pool, level)
        if (found := pool.classes.get(name or "")) and found.trouble:
            return False, Note("PriorityClassNotFound", f"{urgency} is withheld. {found.trouble}")
    if rights.scheduler_preempts(pool, HIGH):
        message = (
            f"When nodes are short, the scheduler evicts pods for High too. To prevent that, give "
            f"the PriorityClass {rights.class_name(pool, HIGH)} preemptionPolicy: Never."
        )
        return True, Note("HighPreempts", message)
    return True, Note("Offered", "")


def _prewarming(pool: Pool) -> Verdict | None:
    if (spec := pool.resource.spec.prewarm) is None or pool.prewarming is None:
        return None
    if trouble := pool.placeholder_trouble:
        return False, Note("PriorityClassUnfit", trouble)
    if refusal := pool.refused_placeholder:
        return False, Note("PlaceholderRefused", refusal)
    if pool.prewarming.capped:
        cap = units.money(spec.max_cost_per_day)
        return False, Note("CapReached", f"More nodes would be held, but for the cap of {cap}.")
    return True, Note("Watching", "Nodes are held for the stages that are worth it.")
