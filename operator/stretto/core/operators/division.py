"""How operators divide a pool. Each works it out by itself, from the same entries."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from stretto.api import units
from stretto.api.operators import Demand
from stretto.api.urgency import URGENCIES
from stretto.core import sharing
from stretto.core.sharing import Claim

# An entry must stay small however many stages wait.
_NAMED = 32

Amount = TypeVar("Amount", int, float)


class Bid(NamedTuple):
    """A claim as the other operators read it, and the stages that it stands for."""

    claim: Claim
    stages: Mapping[str, Claim]


def bids(claims: Mapping[str, Claim]) -> list[Bid]:
    wanting = sorted((s for s in claims if claims[s].workers), key=lambda s: _rank(claims[s], s))
    firsts = set({claims[stage].namespace: stage for stage in reversed(wanting)}.values())
    named = set(sorted(wanting, key=lambda stage: stage not in firsts)[:_NAMED])
    rest: dict[tuple[int, bool], dict[str, Claim]] = defaultdict(dict)
    for stage in (each for each in wanting if each not in named):
        rest[claims[stage].level, claims[stage].due == math.inf][stage] = claims[stage]
    groups = [*({stage: claims[stage]} for stage in wanting if stage in named), *rest.values()]
    return [Bid(_summed(list(group.values())), group) for group in groups]


def _rank(claim: Claim, stage: str) -> tuple[int, float, float, str]:
    return -claim.level, claim.due, claim.created, stage


def _summed(claims: Sequence[Claim]) -> Claim:
    """They rank as the last of them, in the whole seconds that an entry has."""
    last = claims[-1]
    return last._replace(
        due=last.due if last.due == math.inf else units.timestamp(units.rfc3339(last.due)),
        created=float(int(last.created)),
        workers=sum(claim.workers for claim in claims),
        unit=min(claim.unit for claim in claims),
    )


def demand_of(claim: Claim) -> Demand:
    return Demand(
        namespace=claim.namespace,
        urgency=URGENCIES[claim.level],
        due=None if claim.due == math.inf else units.rfc3339(claim.due),
        since=units.rfc3339(claim.created),
        workers=claim.workers,
        unit=claim.unit,
        measured=claim.measured,
    )


def claim_of(demand: Demand) -> Claim:
    return Claim(
        units.timestamp(demand.due) if demand.due else math.inf,
        units.timestamp(demand.since),
        demand.workers,
        demand.unit,
        URGENCIES.index(demand.urgency),
        demand.namespace,
        demand.measured,
    )


def divide(capacity: int, claims: Mapping[str, Sequence[Claim]]) -> dict[str, list[int]]:
    """Each operator's shares: what its stages would get if one operator served them all."""
    keyed = {name: {f"{name} {n:02}": c for n, c in enumerate(its)} for name, its in claims.items()}
    shares = sharing.share_out(capacity, {k: c for its in keyed.values() for k, c in its.items()})
    return {name: [shares[key] for key in its] for name, its in keyed.items()}


def pass_on(own: Iterable[Bid], shares: Iterable[int]) -> dict[str, int]:
    """From the shares of bids to those of stages."""
    found: dict[str, int] = {}
    for bid, share in zip(own, shares, strict=True):
        found |= sharing.share_out(share, bid.stages)
    return found


def reserve(limit: Amount, *, others: Amount, held: Amount, due: Amount) -> Amount:
    """What an operator reserves: its due, as far as the others leave it, and all that it holds."""
    return max(held, min(due, limit - others))
