"""A scenario's pools with their truth, and what a run on them costs.

Prices are worked out here, and not taken from the core: it must not mark its own work.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from stretto.api import units
from stretto.core import admission
from stretto.simulator.scenario import Scenario
from stretto.simulator.world import PoolTruth

# Times that differ by less than this, in seconds, are the same.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Site:
    name: str
    truth: PoolTruth
    slots: int
    cores: int
    most: int
    startup: float
    per_hour: float
    increment: float
    minimum: float

    def billed(self, held: float) -> float:
        return max(math.ceil((held - TOLERANCE) / self.increment) * self.increment, self.minimum)


class Tenancy(Protocol):
    @property
    def pool(self) -> str: ...
    @property
    def requested(self) -> float: ...
    @property
    def ended(self) -> float | None: ...


def sites(scenario: Scenario) -> dict[str, Site]:
    """The pools that the stage can use."""
    found, stage = {}, scenario.stage.spec
    for pool in scenario.pools:
        name, spec, price = pool.metadata.name, pool.spec, pool.spec.price
        slots, cores, _ = admission.fit(stage.template, spec)
        if slots and spec.max_workers and name in (stage.pools or [name]):
            found[name] = Site(
                name,
                scenario.world.pools.get(name, PoolTruth()),
                slots,
                cores,
                spec.max_workers,
                units.seconds(spec.startup_time),
                price.per_worker_hour if price else 0.0,
                units.seconds(price.billing_increment) if price else 1.0,
                units.seconds(price.minimum_billed) if price else 0.0,
            )
    return found


def deadline(scenario: Scenario) -> float:
    due = scenario.stage.spec.deadline_time(0)
    assert due is not None
    return due


def bill(scenario: Scenario, workers: Iterable[Tenancy]) -> float:
    """The price of these workers, given in the order of their request."""
    pools, requests, total = sites(scenario), Counter[str](), 0.0
    for worker in workers:
        site = pools[worker.pool]
        ready = site.truth.ready_at(requests[site.name], worker.requested, site.startup)
        requests[site.name] += 1
        # A long wait is a wait for a machine, and nobody pays for a machine that is not there.
        since = max(worker.requested, ready - 2 * site.startup)
        if worker.ended is not None and worker.ended >= since:
            total += site.billed(worker.ended - since) * site.per_hour / 3600
    return total
