"""What `stretto plan` is told of runtimes, and what it assumes from that."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stretto.api import units
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.core.workflow.nodes import Node
from stretto.errors import StrettoError
from stretto.manifests import workflows
from stretto.manifests.explanations import nearest
from stretto.simulator import assumptions, preview
from stretto.simulator.assumptions import Assumption

_LONGEST = 3650 * 86400


class Assumed(NamedTuple):
    """`runtimes` is empty if nothing is known."""

    runtimes: list[Assumption]
    spread: float
    usable: list[str]


def assume(
    pools: list[WorkerPool],
    stage: EnsembleStage,
    given: Sequence[str],
    spread: float | None,
    *,
    of_step: bool = False,
) -> tuple[list[WorkerPool], Assumed]:
    first = preview.admit(pools, stage)[1]
    usable = [pool.name for pool in first.pools]
    means = _of_step(given, usable) if of_step else _of_stage(given, usable)
    pools = assumptions.with_runtimes(pools, first, means, spread)
    return pools, Assumed(*assumptions.assumed(preview.admit(pools, stage)[1], means), usable)


def by_step(given: Sequence[str], root: Node, pools: Sequence[str]) -> Mapping[str, list[str]]:
    """For each step `[POOL=]DURATION`, what is said of all steps first."""
    leaves = root.leaves()
    names = {name for node in root.walk() for name in (node.name, node.path)} - {""}
    common, own = [], {node.path: list[str]() for node in leaves}
    for text in given:
        name, _, duration = text.rpartition("=")
        step, colon, pool = name.partition(":")
        if not colon and (not name or (name in pools and name not in names)):
            common.append(text)
            continue
        if not colon and name not in names and nearest(name, [*names, *pools]) in pools:
            step, pool = "", name
        if pool and pool not in pools:
            raise StrettoError(f'--runtime: There is no pool named "{pool}". {_hint(pool, pools)}')
        path = workflows.named(root, step, "--runtime").path
        own[path].append(f"{pool}={duration}" if pool else duration)
    for text in common:
        length("--runtime", text.rpartition("=")[2])
    # What is said of a step, on any pool, outranks what is said of a pool.
    return {
        path: sorted(common, key=_is_for_a_pool) + sorted(texts, key=_is_for_a_pool)
        for path, texts in own.items()
    }


def _is_for_a_pool(text: str) -> bool:
    return "=" in text


def _of_step(given: Sequence[str], pools: list[str]) -> dict[str, float]:
    """The later counts. A pool that only other steps can use is passed over."""
    means: dict[str, float] = {}
    for text in given:
        pool, _, duration = text.rpartition("=")
        means |= {each: length("--runtime", duration) for each in pools if pool in ("", each)}
    return means


def _of_stage(given: Sequence[str], pools: list[str]) -> dict[str, float]:
    for pool, equals, _ in (text.rpartition("=") for text in given):
        if equals and pool not in pools:
            message = f'--runtime: The stage can use no pool named "{pool}".'
            raise StrettoError(f"{message} {_hint(pool, pools)}")
    return _of_step(sorted(given, key=_is_for_a_pool), pools)


def _hint(pool: str, pools: Sequence[str]) -> str:
    guess = nearest(pool, pools)
    return f'Did you mean "{guess}"?' if guess else f"Choose from {', '.join(pools[:10])}."


def length(option: str, text: str) -> float:
    try:
        seconds = units.seconds(text)
    except ValueError as error:
        raise StrettoError(f"{option}: {error}") from None
    if not 0 < seconds <= _LONGEST:
        raise StrettoError(f"{option} must be longer than zero, and at most ten years.")
    return seconds
