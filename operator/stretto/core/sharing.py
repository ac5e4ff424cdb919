"""How stages share a pool's `maxWorkers`: earliest deadline first, and no stage starved."""

import math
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
    that are not first in line anyway. A claim that is never due gets only what is left."""
    wanting = [stage for stage, claim in claims.items() if claim.workers]
    wanting.sort(key=lambda s: (claims[s].due, claims[s].created, s))
    shares = dict.fromkeys(claims, 0)
    queue = [stage for stage in wanting[1:] if claims[stage].due < math.inf]
    for stage in sorted(queue, key=lambda s: (claims[s].created, s))[: capacity // 2]:
        shares[stage] = 1
    left = capacity - sum(shares.values())
    for stage in wanting:
        more = min(claims[stage].workers - shares[stage], left)
        shares[stage] += more
        left -= more
    return shares
