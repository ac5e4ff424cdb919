"""Whether a stage's members fit the pools: the checks that a schema cannot make."""

import difflib
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from stretto.api import units
from stretto.api.pool import WorkerPoolSpec
from stretto.api.stage import EnsembleStageSpec
from stretto.api.template import Template

_FORBIDDEN = (
    'The namespaceSelector of the WorkerPool "{}" does not admit this namespace. '
    "Leave the pool out, or ask an administrator."
)


class Fit(NamedTuple):
    """How many members a worker runs at once, and the cores of each."""

    slots: int
    cores: int
    width: int = 1
    """The workers that each takes."""


class Problem(NamedTuple):
    path: tuple[str | int, ...]
    reason: str
    message: str


def fit(template: Template, pool: WorkerPoolSpec, cores: int | None = None) -> Fit:
    cpu = max(int(units.quantity(pool.worker.cpu)), 1)
    threads = template.mpi.threads_per_rank if template.mpi else 1
    cores = cores or template.cores or max(cpu // threads, 1) * threads
    slots, width = cpu // cores, 1
    if template.spans and not slots and cpu >= threads:
        width = math.ceil(cores / (cpu // threads * threads))
        # A pool with none is only closed for now.
        slots = int(width <= pool.max_workers or not pool.max_workers)
    if template.memory is not None:
        room = width * units.quantity(pool.worker.memory) // units.quantity(template.memory)
        slots = min(slots, int(room))
    for name, count in template.resources.items():
        slots = min(slots, width * pool.worker.resources.get(name, 0) // count)
    return Fit(slots, cores, width)


def fits(spec: EnsembleStageSpec, pool: WorkerPoolSpec) -> list[Fit]:
    """For each of the core counts that a member may have on this pool, the fewest first."""
    counts: list[int | None] = [*sorted(set((spec.tuning and spec.tuning.cores) or ()))]
    found = (fit(spec.template, pool, cores) for cores in counts or [None])
    return [each for each in found if each.slots]


def loosest(spec: EnsembleStageSpec, pool: WorkerPoolSpec) -> Fit:
    """That with the most slots, and with none if no member fits."""
    return next(iter(fits(spec, pool)), Fit(0, 1))


def problems(
    spec: EnsembleStageSpec, pools: Mapping[str, WorkerPoolSpec], closed: Collection[str] = ()
) -> list[Problem]:
    """`closed` are the pools that the stage's namespace may not use."""
    pools = {name: pool for name, pool in pools.items() if name not in closed}
    found = [
        Problem(("spec", "pools", index), "PoolForbidden", _FORBIDDEN.format(name))
        if name in closed
        else Problem(("spec", "pools", index), "UnknownPool", _unknown(name, list(pools)))
        for index, name in enumerate(spec.pools or [])
        if name not in pools
    ]
    chosen = {name: pools[name] for name in spec.pools or pools if name in pools}
    tuned = spec.tuning and spec.tuning.cores
    for index, cores in enumerate(tuned or [spec.template.cores]):
        if chosen and not any(fit(spec.template, pool, cores).slots for pool in chosen.values()):
            path = ("spec", "tuning", "cores", index) if tuned else ("spec", "template")
            found.append(Problem(path, "MemberTooLarge", _too_large(spec, cores, chosen)))
    return found


def _unknown(name: str, known: list[str]) -> str:
    problem = f'There is no WorkerPool named "{name}".'
    if nearest := difflib.get_close_matches(name, known, n=1):
        return f'{problem} Did you mean "{nearest[0]}"?'
    if known:
        return f"{problem} Choose from {', '.join(sorted(known)[:10])}."
    return f"{problem} Ask an administrator to create it."


def _too_large(
    spec: EnsembleStageSpec, cores: int | None, pools: Mapping[str, WorkerPoolSpec]
) -> str:
    template = spec.template
    cores = cores or (template.mpi.threads_per_rank if template.mpi else None)
    needs = [f"{cores} cores"] * bool(cores) + [f"{template.memory} of memory"] * bool(
        template.memory
    )
    needs += [f"{count} {name}" for name, count in template.resources.items()]
    largest = sorted(pools.items(), key=lambda item: -units.quantity(item[1].worker.cpu))[:5]
    sizes = "; ".join(
        f"{name} has {pool.worker.cpu} cores and {pool.worker.memory}"
        + "".join(
            f" and {pool.worker.resources.get(each, 0)} {each}" for each in template.resources
        )
        + f", in at most {pool.max_workers} workers" * template.spans
        for name, pool in largest
    )
    way = ", or set mpi.spanWorkers" * bool(template.mpi and not template.spans)
    return (
        f"A member needs {' and '.join(needs)}, and no {'pool' if template.spans else 'worker'} "
        f"has that much: {sizes}. Ask for less, or use a pool with larger workers{way}."
    )
