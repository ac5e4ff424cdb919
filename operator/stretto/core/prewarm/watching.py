"""Tells each pool's prewarming of submissions, and of how its placeholders stand."""

from stretto.api import units
from stretto.api.prewarm import PrewarmStatus
from stretto.api.stage import EnsembleStageSpec
from stretto.core.billing import Tariff
from stretto.core.events import PlaceholdersSeen
from stretto.core.pool import Pool
from stretto.core.prewarm.memory import kind_of
from stretto.core.prewarm.prewarming import Prewarming, Terms
from stretto.core.stage import Stage
from stretto.core.workflow.state import Workflow


def declare(pool: Pool) -> None:
    if pool.resource.spec.prewarm and pool.prewarming is None:
        pool.prewarming = Prewarming(PrewarmStatus(), Tariff.of(pool.resource.spec))


def on_submitted(owner: Stage | Workflow, *, new: bool) -> None:
    first: EnsembleStageSpec = (
        owner.spec if isinstance(owner, Stage) else next(iter(owner.root.leaves())).spec
    )
    namespace = owner.resource.metadata.namespace
    for name, pool in owner.pools.items():
        spec, named = pool.resource.spec, name in (first.pools or owner.pools)
        if pool.prewarming and spec.prewarm and named and spec.admits(owner.namespace_labels):
            kind = kind_of(first.template)
            pool.prewarming.on_submitted(owner.uid, namespace, kind, owner.created, new=new)


def on_ended(owner: Stage | Workflow, now: float) -> None:
    for pool in owner.pools.values():
        if pool.prewarming:
            pool.prewarming.on_ended(owner.uid, now)


def on_placeholders_seen(pool: Pool, event: PlaceholdersSeen) -> None:
    if pool.prewarming is None:
        return
    spec, cpu = pool.resource.spec, units.quantity(pool.resource.spec.worker.cpu)
    tariff = Tariff.of(spec)
    tariff = tariff._replace(per_hour=max(tariff.per_hour, pool.signals.reading("price") or 0))
    terms = Terms(
        pool.resource.metadata.name,
        spec.prewarm,
        tariff,
        pool.usual_startup,
        0
        if pool.placeholder_trouble
        else pool.room - pool.workers - pool.prewarming.held_by_others,
        pool.core_hours_left * 3600 / cpu,
    )
    pool.core_hours_used += pool.prewarming.review(terms, event.pods, event.time) * cpu / 3600
    pool.refused_placeholder = event.refusal
