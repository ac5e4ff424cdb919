"""Those who edit the stage and the pools, whether an operator is there or not; and Prometheus."""

from stretto.core import events
from tests.unit.core.script import DEAR

_AMPLE = 1e6
_ABSURD_PRICES = 0, -1, 1e300, 1e-300, float("nan"), 1e5 * DEAR, 1e-5 * DEAR


class User:
    def __init__(self, world):
        self.world, self._draw, self._api = world, world.draw, world.api
        self._seen_at = 0.0
        for fault in _EDITS:
            if fault in world.rates and world.draw.random() < world.rates[fault]:
                world.later(world.draw.uniform(0, world.calm / 2), self._meddle, fault)
        world.at(world.calm + 30, self._top_up)
        if world.scenario.wild_prices:
            world.note("with wild prices")
            self._poll()

    def _meddle(self, fault):
        # Few edits to a finished stage are worth their time.
        if not self._api.deleted and (self._api.finished is None or self._draw.random() < 0.2):
            self.world.note(fault)
            _EDITS[fault](self)

    def _edit(self, **changes):
        world, api = self.world, self._api
        if api.deleted:
            return
        world.trace("edit:", changes)
        api.resource = _with_spec(api.resource, **changes)
        api.generation += 1
        lag = self._draw.choice([1, 10, 40]) if world.happens("stale stage") else 0.01
        self._seen_at = max(self._seen_at, api.back, world.now + lag)
        world.at(self._seen_at, world.on_stage_seen, api.resource, api.generation)

    def suspend(self):
        self._edit(suspend=True)
        self.world.later(self._draw.choice([0.1, 2, 30]), lambda: self._edit(suspend=False))

    def scale_budget(self, factor):
        if budget := self._api.resource.spec.budget:
            self._edit(budget=budget * factor)

    def move_deadline(self):
        self._edit(deadline=self._draw.choice(["10s", "60s", "1h"]))

    def _top_up(self):
        """So that every schedule can end."""
        if self._api.resource.spec.budget and self._api.finished is None:
            self.world.note("budget topped up")
            self._edit(budget=_AMPLE)

    def on_failed(self):
        spec = self._api.resource.spec
        if not spec.rerun and self.world.happens("rerun"):
            changes = {"rerun": 1, "budget": spec.budget and _AMPLE}
            self.world.later(self._draw.choice([0.1, 20]), lambda: self._edit(**changes))

    def change_pool(self, *, remove):
        name = self._draw.choice(list(self.world.pools))
        pool = self.world.scenario.pools[name]
        self.world.later(self._draw.choice([1, 30]), self._set_pool, name, pool)
        self._set_pool(name, None if remove else _with_spec(pool, max_workers=0))

    def _set_pool(self, name, pool):
        world = self.world
        world.pools[name] = pool
        event = events.PoolSeen(world.now, pool) if pool else events.PoolRemoved(world.now, name)
        world.on_pool_event(event)

    def delete(self):
        self._api.deleted = True
        self.world.later(self._draw.choice([0.01, 5]), self.world.on_deleted)

    def _poll(self):
        world, draw = self.world, self._draw
        price = DEAR * draw.lognormvariate(-0.5, 1.2)
        if draw.random() < 0.2:
            price = draw.choice(_ABSURD_PRICES)
        calm = world.now >= world.calm
        if not calm:
            world.later(draw.expovariate(1 / 6), self._poll)
        elif self._api.finished is None and not self._api.deleted:
            world.later(60, self._poll)
        read = events.SignalRead(world.now, "cloud", "price", "price", DEAR if calm else price)
        world.on_pool_event(read)


def _with_spec(resource, **changes):
    return resource.model_copy(update={"spec": resource.spec.model_copy(update=changes)})


_EDITS = {
    "suspension": User.suspend,
    "budget raised": lambda user: user.scale_budget(2),
    "budget lowered": lambda user: user.scale_budget(0.3),
    "deadline edited": User.move_deadline,
    "pool shrunk": lambda user: user.change_pool(remove=False),
    "pool removed": lambda user: user.change_pool(remove=True),
    "deletion": User.delete,
}
