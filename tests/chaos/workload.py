"""The pools, and the sorts of stage and workflow that are run on them."""

from dataclasses import dataclass, field
from pathlib import Path

_SCRIPT = Path(__file__).with_name("member.sh").read_text()


def _pool(name, workers, **spec):
    cloud = "price" in spec
    return {
        "site": "Cloud" if cloud else "OnPrem",
        "nodeSelector": {"pool": name},
        "worker": {"cpu": 2, "memory": "1Gi"},
        "maxWorkers": workers,
        "startupTime": "2s" if cloud else "0s",
    } | spec


# A priced worker costs about 1 a second.
POOLS = {
    "free": _pool("free", 3, signals={"speed": "max(chaos_speed)"}),
    "metered": _pool("metered", 5, price={"perWorkerHour": 3600}),
    "coarse": _pool(
        "coarse", 3, price={"perWorkerHour": 3000, "billingIncrement": "2s", "minimumBilled": "20s"}
    ),
    "spot": _pool(
        "spot",
        4,
        preemptible=True,
        price={"perWorkerHour": 2400},
        signals={"price": "max(chaos_price)", "capacity": "max(chaos_capacity)"},
    ),
}


def market(random):
    """What Prometheus is told for the next while."""
    return {
        "chaos_price": random.randrange(2000, 2401, 100),
        "chaos_capacity": random.randint(2, 4),
        "chaos_speed": random.choice([0.8, 1, 1]),
    }


@dataclass
class Work:
    """A manifest's spec, and what must come of it."""

    spec: dict
    runs: dict
    """The number of members in each directory of its store."""
    kind: str = "EnsembleStage"
    doomed: list = field(default_factory=list)
    phase: str = "Succeeded"


class Author:
    """Each method in SORTS writes one sort of work."""

    def __init__(self, name, attempts, random):
        self._name, self._attempts, self._random = name, attempts, random

    def _members(self, count, seconds, run="", **env):
        env |= {"RUN": f"{self._name}/{run}".rstrip("/"), "STEPS": seconds}
        template = {
            "image": "member",
            "command": ["sh", "-ec", _SCRIPT],
            "env": {k: str(v) for k, v in (env | {"ATTEMPTS": self._attempts}).items()},
            "cores": 1,
        }
        members = {"count": count, "seed": self._random.randrange(10**6)}
        return {"members": members, "template": template, "outputs": ["out", "copy"]}

    def _stage(self, count, seconds, env=None, **spec):
        return Work(self._members(count, seconds, **env or {}) | spec, {"": count})

    def plain(self):
        return self._stage(self._random.randint(30, 60), 0, pools=["free"])

    def burst(self):
        return self._stage(60, 4, pools=["free", "metered", "spot"], deadline="70s", budget=900)

    def tight(self):
        """Its budget cannot cover it. It gets the free pool once that has run out."""
        pool, budget = self._random.choice(["metered", "spot"]), self._random.randint(45, 70)
        return self._stage(44, 4, pools=[pool], deadline="50s", budget=budget)

    def saving(self):
        spec = {"pools": ["spot", "coarse"], "deadline": "90s", "checkpointInterval": "4s"}
        return self._stage(8, 24, {"SAVES": 1}, **spec)

    def straggling(self):
        spec = {"pools": ["metered"], "deadline": "60s", "speculate": True}
        return self._stage(36, 3, {"STRAGGLER": self._random.randint(20, 33)}, **spec)

    def failing(self):
        doomed, spared = self._random.sample(range(36), 3), self._random.random() < 0.5
        spec = {"pools": ["coarse"], "deadline": "70s", "quorum": 30 if spared else 36}
        work = self._stage(36, 4, {"DOOMED": " ".join(map(str, doomed))}, **spec)
        work.doomed, work.phase = doomed, "Succeeded" if spared else "Failed"
        return work

    def loop(self, **spec):
        def step(name, count, source, **fields):
            members = self._members(count, 2, f"loop/{{{{ cycle }}}}/{name}")
            return {"name": name, "spec": members | {"inputs": [source | {"to": "in"}]}} | fields

        steps = [
            step("guess", 6, {"step": "update", "cycle": "Previous"}),
            step("score", 6, {"step": "guess"}, afterEach="guess"),
            step("update", 1, {"step": "score"}, after=["score"]),
        ]
        loop = {"name": "loop", "repeat": {"times": 5, "until": "cycleIndex >= 2"}, "steps": steps}
        runs = {
            f"loop/{cycle}/{each['name']}": each["spec"]["members"]["count"]
            for cycle in range(3)
            for each in steps
        }
        usual = {"steps": [loop], "pools": ["metered", "spot"], "deadline": "100s"}
        return Work(usual | spec, runs, "EnsembleWorkflow")

    def tightloop(self):
        return self.loop(pools=["metered"], budget=self._random.randint(35, 50))

    SORTS = (plain, burst, tight, saving, straggling, failing, loop, tightloop)
