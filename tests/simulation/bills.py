"""What the pods truly cost. A second of a priced one costs one unit."""

import math

from stretto.core.grants import SHUTDOWN


class Bills:
    def __init__(self, world):
        self.world = world
        self._increment, self._minimum = world.scenario.increment, world.scenario.minimum
        self.renting, self._settled = [], {}

    def open(self, pod):
        if pod.pool == "cloud":
            self.renting.append(pod)

    def close(self, pod):
        if pod in self.renting:
            self.renting.remove(pod)
            self._settled[pod] = self._cost(pod, pod.ended)

    def on_untraceable(self, worker):
        """Nothing tells a pod that came and went unrecorded from one that never had a node."""
        for pod in [pod for pod in self._settled if pod.name == worker]:
            del self._settled[pod]
            self.world.note("limit: a pod came and went unrecorded")

    def on_end_dated(self, pod, at):
        """A connection that ends within two seconds of its pod is taken to have ended with it."""
        early = pod in self._settled and pod.ended - 2 <= at < pod.ended
        if early and (cost := self._cost(pod, at)) < self._settled[pod]:
            self._settled[pod] = cost
            self.world.note("limit: a pod outlived its connection by a moment")

    def spent(self, now):
        return sum(self._settled.values()) + sum(self._cost(pod, now) for pod in self.renting)

    def billed(self, seconds):
        return max(math.ceil((seconds - 1e-3) / self._increment) * self._increment, self._minimum)

    def _cost(self, pod, until):
        """From when it has a machine, but for the time that its last grant was on its way.

        A grant is a length of time, as a worker's clock is not trusted, so that cannot be known.
        """
        until = max(until - pod.grant_delay, min(until, pod.grant_end + SHUTDOWN))
        return self.billed(until - pod.placed)
