"""What a seed stands for: the pools, the stage or workflow, and the faults that are let loose."""

import functools
import random

from tests.simulation import steps
from tests.unit.core import builders
from tests.unit.core.script import DEAR
from tests.unit.core.workflow import flows

STARTUP = 5
LIFETIME = 60

FAULTS = {
    # Each with its chance at an opportunity: a message, a write, a pod, an attempt, a schedule.
    "order lost": 0.04,
    "order late": 0.15,
    "order repeated": 0.15,
    "report lost": 0.05,
    "report late": 0.15,
    "report repeated": 0.15,
    "partition": 0.4,
    "killed after an event": 0.03,
    "killed between two instructions": 0.04,
    "killed with a write on its way": 0.08,
    "killed between a write and its instructions": 0.08,
    "killed while it creates a pod": 0.2,
    "write lost": 0.15,
    "answer to a write lost": 0.15,
    "ledger away": 0.04,
    "API server away": 0.03,
    "stale pods": 0.3,
    "stale stage": 0.6,
    "late plan": 0.3,
    "pod refused": 0.2,
    "pod waits for a node": 0.3,
    "eviction with notice": 0.4,
    "eviction without notice": 0.3,
    "node vanishes": 0.2,
    "agent crashes": 0.3,
    "node fails every member": 0.4,
    "node cannot run members": 0.2,
    "member fails": 0.3,
    "member takes its pod down": 0.15,
    "straggler": 0.25,
    "publish error": 0.2,
    "published, but answered with an error": 0.2,
    "store refuses for good": 0.08,
    "staged outputs vanish": 0.1,
    "suspension": 0.8,
    "budget raised": 0.5,
    "budget lowered": 0.5,
    "deadline edited": 0.6,
    "pool shrunk": 0.3,
    "pool removed": 0.3,
    "deletion": 0.1,
    "rerun": 0.7,
}
# Each with its share of the schedules, which it makes several times as slow.
TRAITS = {"large": 0.06, "workflow": 0.03, "real-plans": 0.003, "wild-prices": 0.02}
TRAITS |= {"tuned": 0.04, "spanning": 0.04, "skipping": 0.03}
# Enough members for some to be sent ahead. It has dice of its own, so a seed's other draws stand.
TRAITS |= {"queues": 0.04}
_FEW_WORKERS = (0, 1), (0, 1), (0, 1), (1, 1), (1, 1), (0, 2)
_STORE = {"store": {"volume": {"claimName": "results"}}, "outputs": ["out"]}


class Scenario:
    """Most schedules have a few kinds of fault only: one kind tends to hide what another shows."""

    def __init__(self, seed, only=()):
        """It has the `TRAITS` that `only` names, whatever its seed says."""
        self.draw = draw = random.Random(seed)
        choose, chance = draw.choice, draw.random
        dice = dict.fromkeys(TRAITS, chance) | {"queues": random.Random(f"queues {seed}").random}
        traits = {trait: dice[trait]() < share or trait in only for trait, share in TRAITS.items()}
        self.queues = traits["queues"]
        large, self.real_plans = traits["large"], traits["real-plans"]
        self.wild_prices = traits["wild-prices"]
        share = choose([0.1, 0.2, 0.3, 0.5])
        self.rates = {fault: rate for fault, rate in FAULTS.items() if chance() < share}
        self.calm = choose([80, 160]) if large else 40
        self.saves = chance() < 0.25
        self.status_spacing = 1 if chance() < 0.15 else 30
        self.chunk_records = choose([8, 8, 500])

        cpu, lifetime = choose([1, 1, 2]), choose([None, None, None, f"{LIFETIME}s"])
        self.increment, self.minimum = choose([(1, 0), (1, 0), (1, 20), (7, 10), (30, 0)])
        price = DEAR, f"{self.increment}s", f"{self.minimum}s", self.wild_prices
        free, cloud = choose([(0, 2), (1, 1), (1, 2), (2, 2)] if large else _FEW_WORKERS)
        if spans := traits["spanning"] and not traits["workflow"]:
            free, cloud = choose([(0, 2), (0, 3), (2, 2), (1, 4)])
        self.pools = {"cloud": _pool("cloud", cloud, cpu, lifetime, *price)}
        if free:
            self.pools["free"] = _pool("free", free, cpu, lifetime)
        terms = {"deadline": choose(["40s", "150s"]), "budget": choose([None, 35, 70, 150, 2000])}
        self.steps = steps.draw_small(draw, large=large) if traits["workflow"] else None
        if self.steps:
            self.resource = flows.workflow(*self.steps, **terms)
            return
        members = {"count": choose([3, 4, 4, 6, 6, 12] if large else [1, 1, 1, 2, 2, 3])}
        if self.queues:
            members["count"] += 6
            self.calm *= 2
        if traits["skipping"]:
            members = {"count": members["count"] + 3, "min": 1}
        template = {"image": "model", "command": ["model"], "cores": 2 * cpu if spans else 1}
        if traits["tuned"]:
            terms["tuning"] = {"options": {"mode": ["a", "b", "c"]}}
            terms["tuning"]["cores"] = [1, cpu * (1 + spans)]
        self.resource = builders.stage(
            members,
            template=template | {"mpi": {"spanWorkers": True}} if spans else template,
            retries=choose([0, 1, 2]),
            retryDelay=choose([None, None, "5s"]),
            maxRunning=choose([None, None, 1, 2]),
            speculate=free + cloud > 1 and chance() < (0.6 if "straggler" in self.rates else 0.05),
            benchmark={"fraction": 0.1} if chance() < 0.1 else None,
            **choose([*[{}] * 8, {"whenLate": "Fail"}, {"whenLate": "StopAtQuorum", "quorum": 1}]),
            **terms | _STORE,
        )


@functools.cache
def _pool(name, workers, cpu, lifetime, price=None, increment=None, minimum=None, signal=False):
    return builders.pool(
        name,
        workers,
        cpu=cpu,
        startup=f"{STARTUP}s",
        maxWorkerLifetime=lifetime,
        preemptible=price is not None and workers > 1,
        price=price,
        increment=increment,
        minimum=minimum,
        **{"signals": {"price": "price"}} if signal else {},
    )
