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
    "metered": _pool("metered", 8, price={"perWorkerHour": 3600}),
    "coarse": _pool(
        "coarse", 5, price={"perWorkerHour": 3000, "billingIncrement": "2s", "minimumBilled": "20s"}
    ),
    "spot": _pool(
        "spot",
        6,
        preemptible=True,
        price={"perWorkerHour": 2400},
        signals={"price": "max(chaos_price)", "capacity": "max(chaos_capacity)"},
    ),
}


def market(random):
    """What Prometheus is told for the next while."""
    return {
        "chaos_price": random.randrange(2000, 2401, 100),
        "chaos_capacity": random.randint(3, 6),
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

    def __init__(self, name, attempts, random, size):
        """At size 1 each takes about a minute."""
        self._name, self._attempts, self._random, self._size = name, attempts, random, size

    def _limits(self, deadline=None, budget=None, **spec):
        if deadline:
            spec["deadline"] = f"{deadline * self._size}s"
        return spec | ({"budget": budget * self._size} if budget else {})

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
        count *= self._size
        return Work(self._members(count, seconds, **env or {}) | self._limits(**spec), {"": count})

    def plain(self):
        return self._stage(self._random.randint(30, 60), 0, pools=["free"])

    def burst(self):
        return self._stage(60, 6, pools=["free", "metered", "spot"], deadline=70, budget=900)

    def tight(self):
        """Its budget cannot cover it. It gets the free pool once that has run out."""
        pool, budget = self._random.choice(["metered", "spot"]), self._random.randint(45, 70)
        return self._stage(44, 4, pools=[pool], deadline=50, budget=budget)

    def saving(self):
        spec = {"pools": ["spot", "coarse"], "deadline": 90, "checkpointInterval": "4s"}
        return self._stage(8, 24, {"SAVES": 1}, **spec)

    def straggling(self):
        spec = {"pools": ["metered"], "deadline": 60, "speculate": True}
        late = 36 * self._size - self._random.randint(3, 9)
        return self._stage(36, 5, {"STRAGGLER": late}, **spec)

    def failing(self):
        doomed, spared = self._random.sample(range(36), 3), self._random.random() < 0.5
        spec = {"pools": ["coarse"], "deadline": 70, "quorum": "80%" if spared else "100%"}
        work = self._stage(36, 6, {"DOOMED": " ".join(map(str, doomed))}, **spec)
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
        cycles = 3 * self._size
        repeat = {"times": cycles + 1, "until": f"cycleIndex >= {cycles - 1}"}
        loop = {"name": "loop", "repeat": repeat, "steps": steps}
        runs = {
            f"loop/{cycle}/{each['name']}": each["spec"]["members"]["count"]
            for cycle in range(cycles)
            for each in steps
        }
        usual = {"steps": [loop], "pools": ["metered", "spot"], "deadline": 60}
        return Work(self._limits(**usual | spec), runs, "EnsembleWorkflow")

    def tightloop(self):
        return self.loop(pools=["metered"], budget=self._random.randint(35, 50))

    SORTS = (plain, burst, tight, saving, straggling, failing, loop, tightloop)
