"""How stages share a pool's `maxWorkers`: by urgency and deadline, with no namespace starved."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

# A stage with no deadline ranks as if it were due this long after its creation, and one that has
# been put back this long after its deadline. So its turn comes however many stages arrive after it.
PATIENCE = 24 * 3600.0


class Claim(NamedTuple):
    due: float
    created: float
    workers: int
    # Fewer than this are of no use to it.
    unit: int = 1
    level: int = 0
    namespace: str = ""
    # Whether it can be planned without a worker on which to time a member.
    measured: bool = False


def share_out(capacity: int, claims: Mapping[str, Claim]) -> dict[str, int]:
    shares, levels = dict.fromkeys(claims, 0), defaultdict[int, dict[str, Claim]](dict)
    for stage, claim in claims.items():
        if claim.workers:
            levels[claim.level][stage] = claim
    for level in sorted(levels, reverse=True):
        given = _among_equals(capacity, levels[level])
        shares |= given
        capacity -= sum(given.values())
    return shares


def _among_equals(capacity: int, claims: Mapping[str, Claim]) -> dict[str, int]:
    """Up to half goes, a unit each and the oldest first, to the namespaces that are not first in
    line, and then to stages that have yet to time a member. One that is never due gets the rest."""
    shares = {stage: claim.workers for stage, claim in claims.items()}
    if sum(shares.values()) <= capacity and all(c.unit == 1 for c in claims.values()):
        return shares
    by_age = sorted(sorted(claims), key=lambda stage: claims[stage].created)
    wanting = sorted(by_age, key=lambda stage: claims[stage].due)
    by_age.remove(wanting[0])
    queue = [(stage, claim) for stage in by_age if (claim := claims[stage]).due < math.inf]
    shares = dict.fromkeys(claims, 0)
    spare, served = capacity // 2, {claims[wanting[0]].namespace}
    for stage, claim in queue:
        if claim.namespace not in served and claim.unit <= spare:
            shares[stage], spare = claim.unit, spare - claim.unit
            served.add(claim.namespace)
    for stage, claim in queue:
        if spare and not (claim.measured or shares[stage]) and claim.unit <= spare:
            shares[stage], spare = claim.unit, spare - claim.unit
    left = capacity - sum(shares.values())
    for stage in wanting:
        if not left:
            break
        wanted = max(claims[stage].workers - shares[stage], 0)
        more = wanted if wanted <= left else left - left % claims[stage].unit
        shares[stage] += more
        left -= more
    return shares


def put_back(loads: Mapping[str, tuple[float, float]]) -> set[str]:
    """The fewest stages without which all others are in time (Moore and Hodgson).

    Each has the seconds to its deadline, and those for which it needs the whole pool. Nobody is put
    back unless that saves a deadline.
    """
    kept: list[tuple[float, str]] = []
    late, dropped, busy, busy_with_all = 0, set(), 0.0, 0.0
    for stage, (left, needed) in sorted(loads.items(), key=lambda each: each[1]):
        heapq.heappush(kept, (-needed, stage))
        busy, busy_with_all = busy + needed, busy_with_all + needed
        late += busy_with_all > left
        if busy > left:
            longest, which = heapq.heappop(kept)
            busy += longest
            dropped.add(which)
    return dropped if len(dropped) < late else set()
