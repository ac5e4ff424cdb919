"""The real core, from one reading of the ledger on: `controller/run.py` and `driver.py`."""

import math

from stretto.core import events, instructions, recovery
from stretto.core.planning import planner
from stretto.parameters.table import Table
from tests.simulation import plans
from tests.simulation.fleet import Fleet
from tests.simulation.gateway import Gateway
from tests.simulation.ledgers import Writer
from tests.simulation.reporter import Reporter

_SHORTEST_SLEEP = 0.005
_TABLE = Table(("row",), ["0", "1"])


class KilledError(Exception):
    """The operator does nothing more, not even the rest of what it was doing."""


class Run:
    def __init__(self, world, reactor):
        self.world, self.reactor, self.alive, self.began = world, reactor, True, world.now
        self.generation, self._timer = world.api.generation, math.inf
        self.writer, self.fleet = Writer(self), Fleet(self)
        self.gateway, self._reporter = Gateway(self), Reporter(self)

    def go(self):
        world, api = self.world, self.world.api
        kind = events.WorkflowAdded if world.scenario.steps else events.StageAdded
        world.promises.on_budget_seen(api.resource.spec.budget)
        stored = dict(api.ledger) if api.version else {}
        first = self.reactor.handle(kind(world.now, world.uid, api.resource, stored))
        self.owner = self.reactor.owner(world.uid)
        self.fleet.resume()
        self._follow(first)

    def at(self, time, action, *arguments):
        self.world.at(time, self._if_alive, action, arguments)

    def later(self, delay, action, *arguments):
        self.world.later(delay, self._if_alive, action, arguments)

    def call_api(self, action, *arguments):
        self.world.at(
            max(self.world.now + 0.005, self.world.api.back), self._if_alive, action, arguments
        )

    def _if_alive(self, action, arguments):
        if self.alive:
            action(*arguments)

    def may_die(self, how):
        if self.world.happens(how):
            raise KilledError

    def end(self):
        self.alive = False
        self.gateway.hang_up()

    def reload(self):
        self.world.note("ledger read again after a conflict")
        self.world.end_run()
        self.world.later(0.5, self.world.load, self.reactor)

    def on_seen(self, resource, generation):
        if generation > self.generation:
            self.generation = generation
            self.world.promises.on_budget_seen(resource.spec.budget)
            edited = events.WorkflowEdited if self.world.scenario.steps else events.StageEdited
            self.tell(edited, resource)

    def tell(self, kind, *fields):
        self.handle(kind(self.world.now, self.world.uid, *fields))

    def handle(self, event):
        self.world.trace("<", event)
        given = self.reactor.handle(event)
        self.world.promises.on_event(event, self.owner)
        self._follow(given)
        self.may_die("killed after an event")

    def _follow(self, given):
        for instruction in given:
            self.world.promises.on_instruction(instruction)
            if isinstance(instruction, instructions.Recorded):
                self.writer.after(self._carry_out, instruction)
            else:
                self._carry_out(instruction)
        self._reporter.on_change()
        # As in the driver, an owner that has not asked to be woken is not looked at.
        if self.world.uid in self.reactor.woken and (wake_at := self.owner.wake_at) != self._timer:
            self._timer = wake_at
            if wake_at < math.inf:
                self.at(max(wake_at, self.world.now + _SHORTEST_SLEEP), self._tick, wake_at)
        self.reactor.woken.clear()

    def _tick(self, wake_at):
        if wake_at == self._timer:
            self._timer = math.inf
            self.tell(events.Tick)

    def _carry_out(self, order):
        world = self.world
        if isinstance(order, instructions.MakePlan):
            self._plan(order)
            return
        world.trace("  >", order)
        match order:
            case instructions.Announce():
                return
            case instructions.RequestWorker():
                self.fleet.request(order.worker, order.first_grant)
            case instructions.GrantTime(until=until):
                self.gateway.send(order, None if until is None else max(until - world.now, 0.0))
            case instructions.ReleaseWorker():
                self.gateway.send(order)
                self.fleet.release(order.worker)
            case instructions.Assign():
                self._assign(order)
            case instructions.ReadTable():
                self.later(0.5, self.tell, events.TableRead, order.step, _TABLE)
            case _:
                self._pass_on(order)
        self.may_die("killed between two instructions")

    def _pass_on(self, order):
        stage, berth = self.reactor.stages.get(order.stage), self.fleet.berths.get(order.worker)
        if stage and berth and berth.told == stage.store_path:
            starts = isinstance(order, instructions.StartAttempt)
            self.gateway.send(order, self._unheard() if starts else None)

    def _unheard(self):
        """The pods of an earlier operator that have not come back in time."""
        if self.world.now < self.began + recovery.RECONNECTION:
            return frozenset()
        return frozenset(self.world.pods) - self.gateway.heard

    def _assign(self, order):
        holder, berth = self.owner.holder(order.worker), self.fleet.berths.get(order.worker)
        if holder and berth and holder.uid == order.stage:
            berth.told = holder.store_path
            self.gateway.send(order, (berth.told, holder.workers[order.worker].slots))

    def _plan(self, order):
        world = self.world
        if world.scenario.real_plans:
            plan = planner.plan(order.snapshot)
        else:
            plan = plans.whimsical(order.snapshot, world.draw, calm=world.now >= world.calm)
        takes = world.draw.choice([3, 20]) if world.happens("late plan") else 0.9
        self.later(takes, self._planned, order.stage, plan)

    def _planned(self, uid, plan):
        self.handle(events.PlanMade(self.world.now, uid, plan))
