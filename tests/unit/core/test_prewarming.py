import random

import pytest

from benchmarks import workflow_log
from stretto.api.pool import WorkerPool
from stretto.core import events, pool_conditions
from stretto.core.events import PriorityClass
from stretto.core.prewarm.habits import Habits, Submission
from tests.unit.core import builders
from tests.unit.core.script import DEAR, Script, cluster


class Site:
    """A pool whose nodes take 30 s and cost 1 a second, and whose placeholders come as asked."""

    def __init__(self, cap=1e6, workers=4, **terms):
        self.resource = builders.pool(
            "cloud", workers, price=DEAR, startup="30s", prewarm={"maxCostPerDay": cap}, **terms
        )
        self.reactor, self.now, self.pods, self.billed = cluster(self.resource), 0, {}, []

    @property
    def status(self):
        return pool_conditions.status(self.reactor.pools["cloud"], self.now)

    def until(self, time):
        while self.now < time:
            holds = self.reactor.pools["cloud"].prewarming.holds
            self.now += 1 if holds or time - self.now < 200 else min(20, time - self.now)
            self.billed += [self.now] * len(self.pods)
            running = {name: self.now - since >= 30 for name, since in self.pods.items()}
            self.reactor.handle(events.PlaceholdersSeen(self.now, "cloud", running))
            wanted = (name for hold in holds for name in hold.wanted)
            self.pods = {name: self.pods.get(name, self.now) for name in wanted}
        return self

    def submit(self, time, program="forecast", workers=2, lasts=5, waits=False):
        """Returns how many nodes were ready for it."""
        self.until(time)
        ready = sum(time - since >= 30 for since in self.pods.values())
        template = {"image": program, "command": [program, f"--date={time}"]}
        resource = builders.stage(9, name=f"s{time}", created=time, template=template, budget=1e6)
        script = Script(self.reactor, resource)
        script.plan({"cloud": workers})
        if ready:
            script.at(time + 1).connect("cloud-0")
        self.until(time + lasts + 30 * (waits and not ready))
        script.at(self.now).send(events.StageRemoved)
        return ready

    def restart(self):
        stored = self.resource.manifest() | {"status": self.status.manifest()}
        self.reactor = cluster(WorkerPool.model_validate(stored), time=self.now)


def test_a_recurring_stage_finds_its_nodes_ready_from_the_fourth_time_on():
    site, draw = Site(), random.Random(0)
    ready = [site.submit(600 * n + draw.randrange(5)) for n in range(1, 9)]
    score = site.until(site.now + 20).status.prewarm

    assert ready == [0, 0, 0, 2, 2, 2, 2, 2]
    assert (score.hits, score.misses, score.seconds_saved, score.wasted) == (5, 0, 5 * 29, 0)
    assert score.cost == pytest.approx(len(site.billed), rel=0.05)
    assert score.next.workers == 2


@pytest.mark.parametrize("period", [60, 900])
@pytest.mark.parametrize("by_the_clock", [True, False])
def test_the_pattern_is_kept_when_prewarming_makes_the_stage_end_sooner(period, by_the_clock):
    site, ready = Site(), []
    for number in range(1, 10):
        time = period * number if by_the_clock else site.now + period
        ready.append(site.submit(time, lasts=2, waits=True))
    assert ready[3:] == [2] * 6
    assert site.status.prewarm.misses == 0


def test_other_stages_in_between_do_not_hide_a_timetable():
    site, draw, ready = Site(), random.Random(0), []
    for number in range(1, 7):
        ready.append(site.submit(600 * number))
        site.submit(site.now + draw.randrange(20, 400), "other" + "abcdef"[number - 1])
    assert ready[3:] == [2, 2, 2]


def test_a_sequel_is_expected_a_while_after_its_predecessor_ends():
    site, draw, ready = Site(), random.Random(0), []
    for _ in range(5):
        site.submit(site.now + draw.randrange(500, 5000), lasts=draw.randrange(10, 900))
        ready.append(site.submit(site.now + 120, "analysis", workers=3))
    assert ready[2:] == [3, 3, 3]


def test_a_stage_that_stays_away_is_one_miss():
    site = Site()
    for number in range(1, 5):
        site.submit(600 * number)
    score = site.until(9000).status.prewarm
    assert (score.hits, score.misses, site.pods, score.next) == (1, 1, {}, None)
    assert 60 < score.wasted < 150


def test_submissions_at_random_are_not_worth_holding_nodes_for():
    site, draw = Site(), random.Random(0)
    for _ in range(30):
        site.submit(site.now + int(draw.expovariate(1 / 3000)) + 1)
    assert len(site.billed) < 0.005 * 2 * site.now


def test_the_cap_holds_in_any_24_hours_and_through_restarts():
    site, said = Site(cap=500), set()
    for number in range(1, 41):
        site.until(3600 * number - 10).restart()
        said.update(each.reason for each in site.until(site.now + 2).status.conditions)
        site.submit(3600 * number)
    days = [sum(start <= time < start + 86400 for time in site.billed) for start in site.billed]
    assert 300 < max(days) <= 500
    assert max(site.billed) > 100_000
    assert "CapReached" in said


def test_a_restart_keeps_the_habits_and_counts_a_live_stage_once():
    site = Site()
    for number in range(1, 4):
        site.submit(600 * number)
    live = Script(site.reactor, builders.stage(1, created=site.now))
    before = site.status.prewarm.habits
    site.restart()
    Script(site.reactor, live.stage.resource, time=site.now)
    assert site.status.prewarm.habits == before
    assert site.submit(2400) == 2


def test_placeholders_stay_within_max_workers_and_the_allocation():
    site = Site(workers=2)
    for number in range(1, 4):
        site.submit(600 * number)
    Script(site.reactor, builders.stage(9, created=site.now, budget=1e6)).plan({"cloud": 1})
    assert site.submit(2400) == 1

    site = Site(allocation={"coreHours": 0.2})
    for number in range(1, 12):
        site.submit(600 * number)
    assert len(site.billed) / 3600 < site.status.core_hours_used <= 0.2


def test_nothing_is_held_with_a_class_that_workers_could_not_displace():
    site = Site()
    site.reactor.handle(events.PriorityClassSeen(0, "stretto-placeholder", PriorityClass(0)))
    assert [site.submit(600 * number) for number in range(1, 6)] == [0] * 5
    assert "below 0" in site.status.conditions[0].message


def test_the_history_is_bounded_and_a_flood_leaves_that_of_others():
    site = Site()
    memory = site.reactor.pools["cloud"].prewarming.memory
    site.submit(1)
    [kind] = site.status.prewarm.kinds
    for number in range(2000):
        other = kind.model_copy(update={"kind": f"k{number}"})
        memory.add(f"flood{number % 9}", other, 1.8e9 + number)
    assert len(site.status.prewarm.model_dump_json()) < 20_000
    assert len(memory.habits["default"].submissions) == 1
    assert kind in site.status.prewarm.kinds


def test_three_users_who_repeat_workflows_are_foreseen():
    users, hits = {}, []
    for job in workflow_log.jobs(seed=0, count=1500):
        habits = users.setdefault(job.user, Habits())
        if habits.submissions:
            hits.append(habits.likely(job.time)[0] == job.program)
        habits.add(Submission(job.time, job.program))
    assert sum(hits) / len(hits) >= 0.96
