"""Models of how other systems decide what to rent. None of them reads the World."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from benchmarks.planner.queueing import Policy, Queue, Worker
from benchmarks.planner.sites import Site

# A pool's runtime is the mean of its latest members, once it has run a few.
_LATEST, _A_FEW = 30, 5
# Billing increments longer than this are worth using up.
_COARSE = 300


class OnPremOnly:
    def provide(self, queue: Queue) -> None:
        """The queue itself fills the free pools."""

    def keeps(self, queue: Queue, worker: Worker) -> bool:
        return True


class WorkerPerMember:
    """An Indexed Job with a node autoscaler: a slot for every member, cheapest cores first."""

    def provide(self, queue: Queue) -> None:
        priced = [site for site in queue.sites.values() if site.per_hour]
        for site in sorted(priced, key=lambda s: s.per_hour / (s.slots * s.cores)):
            unserved = queue.unfinished - sum(queue.sites[w.pool].slots for w in queue.live)
            queue.request(site, math.ceil(unserved / site.slots))

    def keeps(self, queue: Queue, worker: Worker) -> bool:
        return True


@dataclass
class FromTheMean:
    """The paper's scheduler: benchmark every pool, choose one, and rent as many workers there as
    the mean runtime calls for. It adds more whenever the rest no longer fits."""

    # Whether it takes the best price for a member, rather than the shortest time.
    thrifty: bool
    # The share of the deadline that it keeps in hand. With any, it also lets surplus workers go.
    margin: float = 0.0

    def provide(self, queue: Queue) -> None:
        if not queue.now:
            for site in queue.sites.values():
                queue.request(site, int(not queue.held(site)), probing=True)
                next(w for w in queue.live if w.pool == site.name).probing = True
        chosen = self._choice(queue)
        if chosen is None or not queue.waiting:
            return
        each = self._members(queue, chosen, queue.now + chosen.startup)
        if each >= chosen.slots:
            queue.request(chosen, math.ceil(self._shortfall(queue) / each))
        elif not any(
            worker.ready is not None or worker.pool == chosen.name for worker in queue.live
        ):
            queue.request(chosen, math.ceil(len(queue.waiting) / chosen.slots))

    def keeps(self, queue: Queue, worker: Worker) -> bool:
        site, chosen = queue.sites[worker.pool], self._choice(queue)
        if not site.per_hour:
            return True
        held, runtime = queue.now - worker.requested, _runtime(queue, site)
        paid_for = site.increment > _COARSE and held + runtime <= site.billed(held)
        if site is not chosen:
            return (paid_for and queue.now + runtime <= queue.deadline) or (
                chosen is None and site is self._best(queue) and site.increment <= _COARSE
            )
        # Half a worker more than it does, or it would be rented again at the next long member.
        spare = -self._shortfall(queue) > 1.5 * self._members(queue, site, queue.now)
        return paid_for or not (self.margin and spare)

    def _choice(self, queue: Queue) -> Site | None:
        """None while a priced pool's benchmark is still to come."""
        if any(w.probing and queue.sites[w.pool].per_hour for w in queue.live):
            return None
        return self._best(queue)

    def _best(self, queue: Queue) -> Site | None:
        def rank(site: Site) -> float:
            return queue.benchmarks[site.name] * (site.per_hour / site.slots if self.thrifty else 1)

        timed = [queue.sites[name] for name in queue.benchmarks if queue.sites[name].per_hour]
        return min(timed, key=rank, default=None)

    def _members(self, queue: Queue, site: Site, start: float) -> float:
        """How many one worker gets through in time."""
        target = (1 - self.margin) * queue.deadline
        return site.slots * max(target - start, 0) / _runtime(queue, site)

    def _shortfall(self, queue: Queue) -> float:
        """The members that the workers at hand will not get through in time."""
        need = sum(queue.weights[member] for member in queue.waiting)
        chosen = self._best(queue)
        for worker in queue.live:
            site = queue.sites[worker.pool]
            need += sum(queue.weights[member] for member in worker.running) / 2
            if site is chosen:
                need -= self._members(queue, site, max(worker.requested + site.startup, queue.now))
            elif not site.per_hour and worker.ready is not None:
                need -= self._members(queue, site, queue.now)
        return need


def _runtime(queue: Queue, site: Site) -> float:
    """By its own members; else by its benchmark, corrected by the pool that has run the most."""
    own = queue.timings[site.name]
    if len(own) >= _A_FEW or (own and site.name not in queue.benchmarks):
        return max(fmean(own[-_LATEST:]), 1e-3)
    seconds = queue.benchmarks.get(site.name, math.inf)
    known = max(queue.benchmarks, key=lambda name: len(queue.timings[name]), default=site.name)
    if len(queue.timings[known]) >= _A_FEW and queue.benchmarks[known]:
        seconds *= fmean(queue.timings[known][:_LATEST]) / queue.benchmarks[known]
    return max(seconds, 1e-3)


RIVALS: dict[str, Callable[[], Policy]] = {
    "on-prem only": OnPremOnly,
    "a worker per member": WorkerPerMember,
    "deadline policy": lambda: FromTheMean(thrifty=False),
    "cost policy": lambda: FromTheMean(thrifty=True),
    "cost policy with a margin": lambda: FromTheMean(thrifty=True, margin=0.1),
}
