"""What the planner makes of measurements."""

import math
from dataclasses import replace

import numpy as np
import pytest

from stretto.api.pool import Spread
from stretto.core.billing import Tariff
from stretto.core.planning import planner, runtimes
from stretto.core.planning.arrivals import Arrivals
from stretto.core.planning.shape import Shape
from stretto.core.planning.snapshot import PoolView, Running, Snapshot, Timing, WorkerView
from stretto.simulator.world import WorldSpec
from tests.unit.core.builders import Run, pool, stage

FREE = Tariff(0, 1, 0, 10)


def view(name="a", seconds=(), **more):
    timings = tuple(Timing(member, member, s) for member, s in enumerate(seconds))
    return PoolView(name, FREE, slots=1, cores=1, limit=10, **{"timings": timings} | more)


def snapshot(*pools, time=1000.0, running=(), fraction=None, weights=None):
    workers = tuple(WorkerView(f"w{a.member}", 0, FREE, 1, 0, 0, 0, (a,)) for a in running)
    weights = np.ones(500) if weights is None else weights
    return Snapshot(
        *(time, 0.0, None, 0.95, "Cheapest", None, 0.0, 0.0, math.inf, fraction, "program", 0),
        *(weights, np.arange(400, 500), np.arange(len(weights)), pools, workers),
    )


def test_members_that_are_still_running_correct_for_the_short_ones_ending_first():
    true = 100 * np.random.default_rng(1).lognormal(0, 0.5, 200)
    ended = np.sort(true)[:60]
    running = [Running(60 + i, False, 1000 - ended[-1]) for i in range(140)]
    seen = view(timings=tuple(Timing(i, 1000 - ended[-1], s) for i, s in enumerate(ended)))
    naive = runtimes.estimate(snapshot(seen)).paces[0]
    pace = runtimes.estimate(snapshot(seen, running=running)).paces[0]
    assert naive < 0.75 * np.median(true)
    assert pace == pytest.approx(np.median(true), rel=0.12)


def test_reported_progress_gives_an_estimate_before_any_member_ends():
    silent = snapshot(view(), running=[Running(0, False, 900)])
    halfway = snapshot(view(), running=[Running(0, False, 900, 0.5, 1000)])
    assert not runtimes.estimate(silent).firm
    assert runtimes.estimate(halfway).firm
    assert runtimes.estimate(halfway).paces[0] == pytest.approx(200, rel=0.05)


def test_a_pool_that_slows_is_followed_within_a_few_members():
    seconds = 100 * np.random.default_rng(2).lognormal(0, 0.15, 208)
    seconds[200:] *= 2
    assert runtimes.estimate(snapshot(view(seconds=seconds))).paces[0] == pytest.approx(200, 0.15)


def test_one_straggler_is_not_taken_for_a_slower_pool():
    seconds = 100 * np.random.default_rng(2).lognormal(0, 0.15, 200)
    seconds[-1] *= 10
    assert runtimes.estimate(snapshot(view(seconds=seconds))).paces[0] == pytest.approx(100, 0.06)


def test_one_member_benchmarked_on_two_pools_compares_them_whatever_its_length():
    seconds = 100 * np.random.default_rng(3).lognormal(0, 0.6, 100)
    a = view("a", seconds, benchmarks=(Timing(450, 0, 15.0),))
    b = view("b", benchmarks=(Timing(450, 0, 7.5),))
    paces = runtimes.estimate(snapshot(a, b, fraction=0.05)).paces
    assert paces[1] / paces[0] == pytest.approx(0.5, rel=0.06)


def test_weights_that_say_nothing_come_to_count_for_little():
    random = np.random.default_rng(4)
    weights = random.lognormal(0, 0.7, 500)
    seconds = 100 * random.lognormal(0, 0.1, 300)
    typical = runtimes.estimate(snapshot(view(seconds=seconds), weights=weights)).typical
    assert np.log(typical).std() < 0.1


def test_two_humps_are_not_given_the_tail_of_a_bell_curve():
    deviations = np.where(np.arange(400) % 2, 0.7, -0.7) + np.linspace(-0.05, 0.05, 400)
    shape = Shape.fit(deviations, np.ones(400, dtype=bool), 0.7)
    assert shape.exceeded_with(0.01) < math.exp(0.8)
    assert shape.mean == pytest.approx(np.exp(deviations).mean(), rel=0.02)


def test_a_straggler_is_expected_to_go_on_in_proportion():
    shape, least = Shape.normal(0.05), np.array([math.log(10)])
    assert shape.given(least, math.log(2)) > math.log(13)


def test_measured_start_ups_outweigh_the_declared_one():
    seen = view(startup=Spread(samples=10, median_seconds=200.0, sigma=0.1))
    assert Arrivals(snapshot(seen), 0).typical == pytest.approx(200, rel=0.1)


def test_an_overdue_worker_is_expected_to_take_as_long_again():
    waiting = replace(snapshot(view()), workers=(WorkerView("w", 0, FREE, 1, 400, 400, None),))
    assert Arrivals(waiting, 0).ready(400) == 1600


def test_a_benchmark_that_ignores_its_fraction_rents_nothing_and_is_reported():
    pools = [pool("onprem", 2), pool("cloud", 50, price=3.6)]
    resource = stage(60, deadline="4000s", benchmark={"fraction": 0.05})
    run = Run(pools, resource, 100, benchmark_error=20).to_the_end()
    assert run.trace.cost == 0
    assert "BenchmarkCorrected" in [decision.reason for decision in run.trace.decisions]


def test_a_later_stage_has_a_forecast_before_anything_runs():
    run = Run([pool("onprem", 2)], stage(20), 100).to_the_end()
    status = run.simulation.reactor.pools["onprem"].status()
    assert status.runtimes[0].median_seconds == pytest.approx(100, rel=0.02)
    again = stage(40, name="again", created=5000)
    run.simulation.add(again, WorldSpec(member_work=[100.0] * 40))
    run.simulation.run()
    first = run.simulation.trace("again").forecasts[0]
    assert first.time == 5000
    assert first.finish == pytest.approx(7010, abs=150)


def test_the_bound_mostly_holds_and_narrows_as_a_stage_runs():
    held, widths = [], []
    for seed in range(15):
        work = 100 * np.random.default_rng(seed).lognormal(0, 0.4, 100)
        trace = Run([pool("onprem", 4)], stage(100), work).to_the_end().trace
        times = [share * trace.finished for share in (0.1, 0.5, 0.9)]
        said = [[f for f in trace.forecasts if f.time <= time][-1] for time in times]
        held += [forecast.bound >= trace.finished for forecast in said]
        widths.append([(forecast.bound - forecast.finish) / trace.finished for forecast in said])
    assert np.mean(held) > 0.85
    early, middle, late = np.median(widths, axis=0)
    assert 0.5 > early > middle > late > 0


def test_members_of_equal_weight_get_equal_estimates_all_through_a_large_stage():
    weights = np.tile([1.0, 2.0, 4.0], 50_000)
    seen = view(seconds=10 * weights[:30])
    mean = runtimes.estimate(snapshot(seen, weights=weights)).mean
    assert mean[2] > 3 * mean[0]
    assert np.allclose(mean.reshape(-1, 3), mean[:3])


def test_under_max_running_room_that_is_free_now_goes_before_room_that_will_be():
    shared = replace(view(seconds=[10] * 20, later=9, later_at=2000.0), limit=1)
    made = planner.plan(replace(snapshot(shared), max_running=1))
    assert [request.workers for request in made.requests] == [1]
