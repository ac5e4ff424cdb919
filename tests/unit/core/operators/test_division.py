import math
import random

import pytest

from stretto.core import sharing
from stretto.core.operators import division
from stretto.core.sharing import Claim


def crowd(draw, most):
    """Each operator's claims by stage. No two were made in the same second."""
    seconds = iter(draw.sample(range(10_000), 4 * most))
    return {
        operator: {
            f"{operator}{number}": Claim(
                due=draw.choice([math.inf, *draw.sample(range(20_000, 20_010), 5)]),
                created=next(seconds) + draw.random(),
                workers=(unit := draw.choice([1, 1, 1, 2, 3])) * draw.randrange(6),
                unit=unit,
                level=draw.choice([0, 0, 0, 1, 2]),
                namespace=f"{operator}-{draw.randrange(3)}",
                measured=draw.random() < 0.7,
            )
            for number in range(draw.randrange(most))
        }
        for operator in "abcd"[: draw.randint(1, 4)]
    }


def as_seen_by(operator, capacity, claims):
    """It has its own claims, and what the others have written of theirs."""
    bids = {name: division.bids(its) for name, its in claims.items()}
    read = {
        name: [division.claim_of(division.demand_of(bid.claim)) for bid in its]
        for name, its in bids.items()
        if name != operator
    }
    shares = division.divide(capacity, read | {operator: [bid.claim for bid in bids[operator]]})
    return shares, division.pass_on(bids[operator], shares[operator])


@pytest.mark.parametrize("most", [5, 100])
def test_operators_agree_on_a_division_that_fits_the_pool(most):
    for seed in range(100):
        draw = random.Random(seed)
        claims, capacity = crowd(draw, most), draw.randrange(4 * most)
        views = [as_seen_by(operator, capacity, claims) for operator in claims]

        assert all(shares == views[0][0] for shares, _ in views), seed
        assert sum(sum(own.values()) for _, own in views) <= capacity, seed


def test_a_stage_gets_what_it_would_if_one_operator_served_all():
    for seed in range(300):
        draw = random.Random(seed)
        claims, capacity = crowd(draw, 20), draw.randrange(40)
        every = {stage: claim for its in claims.values() for stage, claim in its.items()}
        found = dict.fromkeys(every, 0)
        for operator in claims:
            found |= as_seen_by(operator, capacity, claims)[1]

        assert found == sharing.share_out(capacity, every), seed


def test_an_entry_stays_small_and_no_room_is_left_idle_however_many_stages_wait():
    claims = {f"s{n}": Claim(5000 + n, n, 2, namespace=f"n{n // 999}") for n in range(1000)}
    bids = division.bids(claims)

    assert len(bids) == 33
    assert {"s999": claims["s999"]} in [bid.stages for bid in bids]
    assert sum(as_seen_by("a", 1500, {"a": claims})[1].values()) == 1500
