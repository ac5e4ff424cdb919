"""A rough model of a run of a step: how long it takes and what it costs, hurried or at ease.

It only shares time and money out. Within its share, each step is planned as any stage is.
"""

import math
import statistics
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from stretto.api.stage import EnsembleStageSpec
from stretto.core import admission
from stretto.core.admission import Fit
from stretto.core.billing import Tariff
from stretto.core.members import State
from stretto.core.signals import capacity
from stretto.core.stage import program
from stretto.core.workflow import amendments
from stretto.core.workflow.lessons import USUAL_SIGMA
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.state import Lesson, Workflow

NEVER = 1e9
# From a step's last member to the next step's first.
_TURNOVER = 0.3
# Rented time that goes on starting up and on the last members' ragged end.
_WASTE = 1.15
_CORES_EXPONENT = 0.85
_NORMAL = statistics.NormalDist()


class _Offer(NamedTuple):
    """What a pool is to every step."""

    speed: float
    tariff: Tariff
    workers: int


class Supply(NamedTuple):
    pool: str
    seconds: float
    slots: int
    workers: int
    tariff: Tariff

    @property
    def price(self) -> float:
        """Of one member."""
        return self.tariff.per_hour / 3600 * self.seconds / self.slots


@dataclass(frozen=True)
class Load:
    members: float
    sigma: float
    seats: float
    free: tuple[Supply, ...]
    # The cheapest first.
    priced: tuple[Supply, ...]
    known: bool
    peak: float

    @cached_property
    def narrow(self) -> bool:
        """Whether the free pools run all of it at once, so that renting gains little."""
        return min(self.members, self.seats) <= sum(s.workers * s.slots for s in self.free)

    @cached_property
    def slowest(self) -> float:
        """On the free pools; or, if there are none, on one worker of the cheapest."""
        supplies = self.free or [supply._replace(workers=1) for supply in self.priced[:1]]
        start = 0.0 if self.free or not supplies else supplies[0].tariff.startup
        return start + self._time(list(supplies))

    @cached_property
    def fastest(self) -> float:
        if self.narrow or not self.priced:
            return self.slowest
        start = min(supply.tariff.startup for supply in self.priced)
        return min(start + self._time([*self.free, *self.priced]), self.slowest)

    def seconds(self, ease: float) -> float:
        return self.fastest + ease * (self.slowest - self.fastest)

    def deviation(self, seconds: float) -> float:
        """Of the time that a run takes, however it is steered."""
        if not self.known:
            return seconds
        member = min((supply.seconds for supply in (*self.free, *self.priced)), default=0.0)
        return max(self.sigma, 0.1) * member + 0.03 * seconds

    def left_over(self, seconds: float) -> float:
        """The members that the free pools do not get done in this time."""
        if self.free and seconds >= self.slowest:
            return 0.0
        done = sum(supply.workers * self._per_worker(supply, seconds) for supply in self.free)
        return max(self.members - done, 0.0)

    def cost(self, seconds: float) -> float:
        left, total = self.left_over(seconds) if self.priced else 0.0, 0.0
        if not left:
            return 0.0
        for supply in self.priced:
            taken = min(left, supply.workers * max(self._per_worker(supply, seconds), supply.slots))
            left, total = left - taken, total + taken * supply.price
        return _WASTE * (total + left * self.priced[-1].price)

    def workers(self, seconds: float) -> dict[str, float]:
        """For each free pool what it fills; for each priced one what it would need by itself."""
        wanted, seats, left = {}, min(self.members, self.seats), self.left_over(seconds)
        for supply in sorted(self.free, key=lambda supply: supply.seconds):
            wanted[supply.pool] = min(supply.workers, max(math.ceil(seats / supply.slots), 0))
            seats -= wanted[supply.pool] * supply.slots
        needed = {s.pool: left / max(self._per_worker(s, seconds), s.slots) for s in self.priced}
        least = 0 if self.free else 1
        return wanted | {s.pool: min(max(needed[s.pool], least), s.workers) for s in self.priced}

    def _per_worker(self, supply: Supply, seconds: float) -> float:
        waves = 1 + (seconds - _TURNOVER) / supply.seconds - self._longest_of_wave
        return supply.slots * max(waves, 0.0)

    @cached_property
    def _longest_of_wave(self) -> float:
        free = sum(supply.workers * supply.slots for supply in self.free)
        return self._longest(min(self.members, self.seats, free or 8))

    def _time(self, supplies: list[Supply]) -> float:
        seats = rate = 0.0
        for supply in sorted(supplies, key=lambda supply: supply.seconds):
            taken = min(
                supply.workers * supply.slots, min(max(self.members, 1), self.seats) - seats
            )
            seats, rate = seats + taken, rate + taken / supply.seconds
        if not rate:
            return NEVER
        even = (seats * self._longest(seats) + max(self.members - seats, 0)) / rate
        return _TURNOVER + max(even, self.peak * seats / rate)

    def _longest(self, count: float) -> float:
        """The longest of so many members, over their mean."""
        score = _NORMAL.inv_cdf((max(count, 1) - 0.375) / (max(count, 1) + 0.25))
        return max(math.exp(self.sigma * score - self.sigma**2 / 2), 1.0)


def loads(workflow: Workflow, leaves: list[Node]) -> dict[Node, Load]:
    """A step that has never run is guessed to be like the others, member for member."""
    lessons = {node: _lesson(workflow, node) for node in workflow.root.leaves()}
    seen = [min(lesson.seconds.values()) for lesson in lessons.values() if lesson]
    guess = statistics.geometric_mean(seen) if seen else 1.0
    offers = {name: _offer(workflow, name) for name in workflow.pools}
    return {node: _load(workflow, node, lessons[node], guess, offers) for node in leaves}


def _lesson(workflow: Workflow, node: Node) -> Lesson | None:
    if lesson := workflow.places[node].lesson:
        return lesson
    if node not in workflow.programs:
        workflow.programs[node] = program(workflow.resource.metadata.namespace, node.spec)
    key = workflow.programs[node]
    seen = {name: p.runtimes[key] for name, p in workflow.pools.items() if key in p.runtimes}
    seconds = {name: s.median_seconds * math.exp(s.sigma**2 / 2) for name, s in seen.items()}
    return Lesson(seconds, max(s.sigma for s in seen.values())) if seen else None


def _fits(workflow: Workflow, node: Node) -> tuple[EnsembleStageSpec, dict[str, Fit]]:
    if node not in workflow.fits:
        spec, pools = amendments.amended(workflow.spec, node), workflow.pools
        names = (name for name in spec.pools or pools if name in pools)
        fits = {name: admission.loosest(spec, pools[name].resource.spec) for name in names}
        workflow.fits[node] = spec, fits
    return workflow.fits[node]


def _offer(workflow: Workflow, name: str) -> _Offer:
    pool = workflow.pools[name]
    tariff = Tariff.of(pool.resource.spec)
    if not tariff.free:
        tariff = tariff._replace(per_hour=pool.signals.reading("price") or tariff.per_hour)
    admitted = pool.resource.spec.admits(workflow.namespace_labels)
    workers = _obtainable(workflow, name) if admitted else 0
    return _Offer(pool.signals.forecast("speed") or 1.0, tariff, workers)


def _load(
    workflow: Workflow, node: Node, lesson: Lesson | None, guess: float, offers: dict[str, _Offer]
) -> Load:
    (spec, fits), supplies = _fits(workflow, node), []
    measured = next((name for name in lesson.seconds if name in fits), None) if lesson else None
    for name, (slots, cores, width) in fits.items():
        speed, tariff, workers = offers[name]
        seconds = guess
        if lesson and measured:
            ratio = (fits[measured].cores / cores) ** _CORES_EXPONENT
            seconds = lesson.seconds.get(name, lesson.seconds[measured] * ratio)
        if width > 1:
            # Those that run one member together count as one.
            tariff, workers = tariff._replace(per_hour=tariff.per_hour * width), workers // width
        if slots and workers:
            supplies.append(Supply(name, max(seconds / speed, 1e-3), slots, workers, tariff))
    may_rent = workflow.asked_to_spend or spec.budget is not None or spec.deadline is not None
    priced = sorted((s for s in supplies if may_rent and not s.tariff.free), key=lambda s: s.price)
    free = tuple(supply for supply in supplies if supply.tariff.free)
    sigma, seats = lesson.sigma if lesson else USUAL_SIGMA, spec.max_running or math.inf
    known, peak = measured is not None, lesson.peak if lesson else 1.0
    return Load(_members(workflow, node), sigma, seats, free, tuple(priced), known, peak)


def _obtainable(workflow: Workflow, name: str) -> int:
    pool, holders = workflow.pools[name], list(workflow.holders())
    ready = sum(
        worker.pool == name and worker.ready is not None and worker.released is None
        for holder in holders
        for worker in holder.workers.values()
    )
    uses = [step.uses.get(name) for step in workflow.running.values()]
    if pool.core_hours_due <= 0 or any(use and use.trouble for use in uses):
        return ready
    own = {holder.uid for holder in holders}
    due = math.inf if workflow.deadline is None else workflow.deadline
    ahead = (uid for uid, claim in pool.claims.items() if uid not in own and claim.due < due)
    room = pool.portion - sum(pool.shares.get(uid, 0) for uid in ahead)
    return int(max(min(room, pool.workers + capacity.room(pool)), ready))


def _members(workflow: Workflow, node: Node) -> int:
    """As many as in its last run; else as it declares; else as in the largest so far."""
    if step := workflow.running.get(node):
        return step.members.total - step.members.count(State.SKIPPED)
    if latest := workflow.places[node].latest:
        return latest.succeeded
    if design := workflow.designs.get(node):
        return design.total
    members = node.spec.members
    sizes = (design.total for design in workflow.designs.values())
    return (members.rows or max(sizes, default=1)) * (members.count or 1)
