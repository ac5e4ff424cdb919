import math

import pytest

from benchmarks.planner import calibration, cases, compare, scores
from benchmarks.planner.floor import floor
from benchmarks.planner.large import mid_run
from benchmarks.planner.rivals import RIVALS
from examples.paper import experiment
from stretto.cli.scenarios import read
from stretto.core.journal import ForecastRecord
from tests.unit.simulator import small


def test_the_simplest_rivals_do_what_a_hand_calculation_gives():
    scenario = small.scenario()
    assert scores.of_rival(scenario, "on-prem only") == (1210, 600, 0)
    assert scores.of_rival(scenario, "a worker per member") == pytest.approx((110, 600, 22 * 0.11))


def test_the_cost_policy_takes_the_cheap_pool_and_the_deadline_policy_the_fast():
    pools = [small.cloud(), small.pool("fast", 30, price={"perWorkerHour": 36})]
    scenario = small.scenario(pools=pools, world={"pools": {"fast": {"speed": 2}}}, benchmark={})
    assert 2.4 < scores.of_rival(scenario, "cost policy").cost < 3
    assert 12 < scores.of_rival(scenario, "deadline policy").cost < 14


@pytest.mark.parametrize("case", cases.generated(6, seed=1), ids=lambda case: case.family)
def test_no_rival_meets_a_deadline_for_less_than_the_floor(case):
    found = [scores.of_rival(case.scenario, name) for name in RIVALS]
    assert min(score.cost for score in found if score.met) >= floor(case.scenario) > 0


def test_the_benchmarks_price_agrees_with_the_cores():
    scenario = small.scenario()
    result = scenario.run()
    assert scores.of_stretto(scenario, result).cost == pytest.approx(result.trace.cost)


def test_a_run_is_judged_by_its_last_forecast_and_none_is_a_miss():
    forecasts = [ForecastRecord(*times, None, 0, 0) for times in [(20, 80, 90), (60, 95, 105)]]
    assert [calibration.check(forecasts, 100, share) for share in (0.1, 0.5, 0.9)] == [
        (False, math.inf, math.inf),
        (False, 0.2, 0.1),
        (True, 0.05, 0.1),
    ]


def test_the_reports_have_a_column_for_each_family():
    case = cases.Case("small-1", small.scenario())
    rows = [line.split() for line in compare.report([compare.contest(case)]).splitlines()]
    assert rows[0][-2:] == ["small", "all"]
    assert ["on-prem", "only", "0/1", "0/1"] in rows
    assert ["Stretto", "1/1", "1/1"] in rows
    rows = [line.split() for line in calibration.report([calibration.run(case)]).splitlines()]
    assert ["deadlines", "met", "1/1", "1/1"] in rows


def test_the_timed_snapshot_is_from_the_middle_of_a_run():
    snapshot = mid_run(members=400, workers=24)
    assert 100 < len(snapshot.waiting) < 350
    assert len(snapshot.pools) == 10
    assert len({worker.pool for worker in snapshot.workers}) > 3


def test_the_papers_experiment_sets_stretto_beside_two_policies_that_pay_for_five_benchmarks():
    row = least, found = experiment.run(cases.Case("paper", read([experiment.SCENARIO])))
    assert found["Stretto"].met
    assert least <= found["Stretto"].cost
    assert min(found["cost policy"].cost, found["deadline policy"].cost) >= 1.97
    assert experiment.text([row] * 5).count(f"{found['Stretto'].cost:.2f} in") >= 5
    heights = [bar.get_height() for bar in experiment.figure([row] * 5).axes[0].patches]
    assert heights[::5] == [score.cost for score in found.values()]
