"""The part of `stretto plan` that rests on measured history alone."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from stretto.api import units
from stretto.api.pool import WorkerPool
from stretto.cli import summary
from stretto.core.turnaround import samples
from stretto.simulator.routes import Route

_MOST_NAMED = 4


def cautions(pools: Sequence[WorkerPool], usable: Collection[str], urgent: bool) -> list[str]:
    """What a forecast that has the pools to itself leaves out."""
    found = []
    for pool in pools:
        if (name := pool.metadata.name) not in usable or pool.status is None:
            continue
        if held := pool.status.workers:
            found.append(
                f"That is with {name} to itself, where other stages now hold {held} of "
                f"{pool.spec.max_workers} workers."
            )
        withheld = (c for c in pool.status.conditions if c.reason == "PriorityClassNotFound")
        found += [f"On {name}, {each.message}" for each in withheld if urgent]
    return found[:_MOST_NAMED]


def text(routes: Sequence[Route], confidence: float, chance: Callable[[float], str]) -> str:
    head = ["WORKERS", "URGENCY", "WAIT", "FETCH", "RUN", "STORE", "TOTAL", "CHANCE", "COST"]
    rows: list[list[object]] = []
    for route in routes:
        figures = ["-"] * 6
        if bounds := route.bounds:
            figures = ["-" if each is None else units.span(each) for each in bounds[:5]]
            figures.append("-" if bounds.probability is None else chance(bounds.probability))
        workers = " + ".join(f"{count} {pool}" for pool, count in route.workers.items())
        rows.append([workers, route.urgency, *figures, units.money(route.cost)])
    lacking = list(dict.fromkeys(each for route in routes for each in route.lacking))
    notes = []
    if any(route.bounds for route in routes):
        notes = [
            summary.table([head, *rows]),
            "",
            f"These {100 * confidence:g}% bounds come from what the pools have measured, other "
            "stages included.",
            "WAIT is a worker's, FETCH, RUN and STORE are one member's, and TOTAL is the stage's.",
        ]
    if lacking:
        more = f", and {len(lacking) - _MOST_NAMED} more" * (len(lacking) > _MOST_NAMED)
        notes.append(
            f"There is too little history for {'the others' if notes else 'a measured bound'}: "
            f"{', '.join(lacking[:_MOST_NAMED])}{more}. "
            f"It takes {samples.needed(confidence)} of each."
        )
    return "\n".join(notes)


def as_json(route: Route) -> dict[str, Any]:
    return {
        "workers": route.workers,
        "urgency": route.urgency,
        "cost": route.cost,
        "bounds": route.bounds and route.bounds._asdict(),
        "tooLittleHistory": list(route.lacking),
    }
