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
    # Fewer than this are of no use to it.
    unit: int = 1


def share_out(capacity: int, claims: Mapping[str, Claim]) -> dict[str, int]:
    """Each stage's share. Up to half the pool goes, a unit each, to the oldest claims of those
    that are not first in line anyway. A claim that is never due gets only what is left."""
    wanting = [stage for stage, claim in claims.items() if claim.workers]
    wanting.sort(key=lambda s: (claims[s].due, claims[s].created, s))
    shares = dict.fromkeys(claims, 0)
    queue = [stage for stage in wanting[1:] if claims[stage].due < math.inf]
    spare = capacity // 2
    for stage in sorted(queue, key=lambda s: (claims[s].created, s)):
        if (unit := claims[stage].unit) <= spare:
            shares[stage], spare = unit, spare - unit
    left = capacity - sum(shares.values())
    for stage in wanting:
        wanted = max(claims[stage].workers - shares[stage], 0)
        more = wanted if wanted <= left else left - left % claims[stage].unit
        shares[stage] += more
        left -= more
    return shares
