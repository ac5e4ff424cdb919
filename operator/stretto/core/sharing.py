"""How stages share a pool's `maxWorkers`: earliest deadline first, and no stage starved."""

from collections.abc import Mapping
from typing import NamedTuple

# A stage with no deadline ranks as if it were due this long after its creation, so that its turn
# comes however many stages arrive after it.
PATIENCE = 24 * 3600.0


class Claim(NamedTuple):
    due: float
    created: float
    workers: int


def share_out(capacity: int, claims: Mapping[str, Claim]) -> dict[str, int]:
    """Each stage's share. Up to half the pool goes, a worker each, to the oldest claims of those
    that are not first in line anyway."""
    wanting = [stage for stage, claim in claims.items() if claim.workers]
    wanting.sort(key=lambda s: (claims[s].due, claims[s].created, s))
    shares = dict.fromkeys(claims, 0)
    for stage in sorted(wanting[1:], key=lambda s: (claims[s].created, s))[: capacity // 2]:
        shares[stage] = 1
    left = capacity - sum(shares.values())
    for stage in wanting:
        more = min(claims[stage].workers - shares[stage], left)
        shares[stage] += more
        left -= more
    return shares
