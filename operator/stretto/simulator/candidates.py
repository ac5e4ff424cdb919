"""How an attempt fares with its candidate of `tuning`, and by chance."""

import json
import math
import random

from stretto.core.events import Failure, Findings
from stretto.core.instructions import StartAttempt
from stretto.simulator.world import WorldSpec

_FAILURE = Failure("ExitCode", 1, "the World has this candidate fail.")


def fate(
    world: WorldSpec, order: StartAttempt, pool: str, failure: Failure | None, findings: Findings
) -> tuple[float, Failure | None, Findings]:
    """How many times its work it takes, and how it ends."""
    factor = 1.0
    if world.noise:
        luck = random.Random(f"{order.stage} {order.worker} {tuple(order.attempt)}")
        factor = math.exp(luck.gauss(0, world.noise))
    for truth in world.candidates:
        if order.choice and truth.holds(*order.choice, pool):
            factor *= truth.factor
            failure = _FAILURE if truth.fails else failure
            if truth.summary is not None:
                findings = findings._replace(summary=json.dumps(truth.summary))
    return factor, failure, findings
