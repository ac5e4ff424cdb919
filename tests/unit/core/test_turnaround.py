import math

import numpy as np
import pytest

from stretto.api.pool import WorkerPoolStatus
from stretto.core.turnaround import combining, samples
from stretto.core.turnaround.history import History
from stretto.core.turnaround.phases import Phases
from stretto.core.turnaround.waits import Waits
from tests.unit.core import builders
from tests.unit.core.crowd import OPEN, Crowd

LAWS = {
    "heavy": lambda random, n: random.pareto(1.1, n),
    "two humps": lambda random, n: random.random(n) + 100 * (random.random(n) < 0.2),
}


def bounds(waits, seconds, sizes=None):
    found = []
    for index, wait in enumerate(seconds):
        found.append(waits.join(index, 0, "who", sizes[index] if sizes else 1, 0))
        waits.leave(index, wait)
    return found


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_the_bound_on_a_wait_holds_whatever_its_law(law):
    seconds = law(np.random.default_rng(0), 2000)
    found = bounds(Waits(), seconds)
    assert found[:19] == [None] * 19
    assert 0.935 < np.mean(seconds[19:] <= np.array(found[19:])) < 0.965


def test_the_bound_follows_a_change_in_either_direction():
    noise = np.random.default_rng(0).uniform(1, 2, 900)
    found = bounds(Waits(), noise * np.repeat([10, 1000, 10], 300))
    assert found[299] < 20 < 1000 < found[306]
    assert found[700] < 20


def test_small_requests_are_not_bounded_by_the_waits_of_large_ones():
    sizes = np.random.default_rng(0).choice([1, 64], 600)
    found = bounds(Waits(), [*(10.0 * sizes), 0], [*sizes, 1])
    assert found[-1] == 10


def test_a_wait_that_is_given_up_counts_only_if_it_has_outlasted_its_bound():
    bounds(waits := Waits(), [10] * 30)
    for key, seconds in enumerate([1, 500]):
        waits.join(key, 0, "who", 1, 0)
        waits.leave(key, seconds, served=False)
    assert (len(waits), waits.pending) == (31, {})


def test_history_is_bounded_and_comes_back_from_the_status():
    history = History()
    bounds(history.waits[1, True], np.arange(400.0))
    for number in range(40):
        history.saw_run(f"program{number // 2}", np.full((32, 3), 7.0), 0)
    status = WorkerPoolStatus(waits=history.of_waits(), phases=history.of_phases())
    again = History(WorkerPoolStatus.model_validate(status.manifest()))

    assert (len(again.waits[1, True]), len(status.phases)) == (200, 16)
    assert again.phases("program19").bounds() == pytest.approx([7] * 3, rel=1e-3)
    assert len(Waits("not base64")) == len(Phases(["AAAA"])) == 0


def run(random, scale=1.0, members=32):
    return random.lognormal(np.log([5, 100 * scale, 10]), 0.3, (members, 3))


@pytest.mark.parametrize(("scale", "members", "runs"), [(4, 32, 1), (0.2, 32, 1), (4, 1, 3)])
def test_phases_forget_what_has_stopped_applying(scale, members, runs):
    random, phases = np.random.default_rng(0), Phases()
    for _ in range(5):
        phases.add(run(random))
    assert len(phases) == 160
    for _ in range(runs):
        phases.add(run(random, scale, members))
    assert len(phases) == members * runs


@pytest.mark.parametrize(("members", "slots"), [(1, 1), (40, 8), (20_000, 500)])
def test_the_whole_bound_holds_and_is_far_below_the_sum_of_its_parts(members, slots):
    random, phases = np.random.default_rng(1), Phases()
    for _ in range(6):
        phases.add(run(random))
    waits = np.sort(random.exponential(50, 80))
    part = combining.Part(slots, waits, phases)
    bound = np.sort(combining.finishes([part], np.ones(members)))[949]

    def true():
        free = np.full(slots, random.exponential(50))
        for row in run(random, members=members).sum(axis=1).reshape(-1, slots):
            free = np.sort(free) + row
        return free.max()

    assert np.mean([true() <= bound for _ in range(100)]) >= 0.9
    summed = samples.bound(waits) + math.ceil(members / slots) * sum(phases.bounds())
    assert bound < 0.88 * summed


def test_pools_whose_runs_had_different_sizes_are_combined():
    random, parts = np.random.default_rng(0), []
    for members in (32, 20):
        (phases := Phases()).add(run(random, members=members))
        parts.append(combining.Part(4, np.full(60, 10.0), phases))
    assert 400 < np.median(combining.finishes(parts, np.ones(32))) < 700


def test_stages_leave_their_waits_by_urgency_and_their_phases_with_the_pool():
    crowd = Crowd(builders.pool("free", 2, urgency=OPEN)).add("sweep", [100] * 50)
    crowd.add("high", [7], at=50, urgency="High").run()
    history = crowd.simulation.reactor.pools["free"].history

    def seen(key):
        return list(history.waits[key].like(history.waits[key].situation_of_last("", 1)))

    assert seen((0, False))[:2] == [10, 10]
    assert seen((1, True)) == pytest.approx([70], abs=1)
    assert history.phases(crowd.stage("sweep").program).bounds() == pytest.approx([0, 100, 0], 1e-3)
    assert not any(waits.pending for waits in history.waits.values())
