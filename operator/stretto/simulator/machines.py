"""The machines of simulated pools: a worker that finds none free waits for one."""

from collections import defaultdict

from stretto.simulator.world import PoolTruth

# A stage's UID, and the name of one of its workers.
Key = tuple[str, str]


class Machines:
    def __init__(self, truths: dict[str, PoolTruth]) -> None:
        self._truths = truths
        self._pools: dict[Key, str] = {}
        self._taken: dict[str, set[Key]] = defaultdict(set)
        self._waiting: dict[str, dict[Key, None]] = defaultdict(dict)

    def ask(self, key: Key, pool: str) -> None:
        self._pools[key] = pool
        self._waiting[pool][key] = None

    def give_back(self, key: Key) -> str:
        """Returns the worker's pool."""
        pool = self._pools.pop(key)
        self._taken[pool].discard(key)
        self._waiting[pool].pop(key, None)
        return pool

    def free(self, pool: str, now: float) -> float:
        machines = self._truths.get(pool, PoolTruth()).machines_at(now)
        return max(machines - len(self._taken[pool]), 0)

    def hand_out(self, pool: str, now: float) -> list[Key]:
        """The waiting workers that get a machine now, in the order of their request."""
        waiting = self._waiting[pool]
        served = list(waiting)[: int(min(self.free(pool, now), len(waiting)))]
        for key in served:
            del waiting[key]
            self._taken[pool].add(key)
        return served
