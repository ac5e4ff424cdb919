"""Whether the forecast can be believed: how often its bound holds, and how far off it is.

python -m benchmarks.planner.calibration [FILE ...] [--count 500] [--seed S] [--runtimes FILE]

A run is judged by its last forecast at or before 10%, 50% and 90% of its actual length. If it has
made none by then, that is a miss. Error and width are shares of the run's actual length.
"""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.planner import cases, scores
from benchmarks.planner.floor import floor
from benchmarks.planner.sites import TOLERANCE
from stretto.core.journal import ForecastRecord

CHECKPOINTS = (0.1, 0.5, 0.9)


class Check(NamedTuple):
    held: bool
    error: float
    # From the forecast finish to its bound.
    width: float


class Run(NamedTuple):
    family: str
    score: scores.Score
    floor: float
    checks: list[Check]


def check(forecasts: Sequence[ForecastRecord], finish: float, share: float) -> Check:
    made = [forecast for forecast in forecasts if forecast.time <= share * finish]
    if not made or not 0 < finish < math.inf:
        return Check(False, math.inf, math.inf)
    last = made[-1]
    return Check(
        finish <= last.bound + TOLERANCE,
        abs(last.finish - finish) / finish,
        (last.bound - last.finish) / finish,
    )


def run(case: cases.Case) -> Run:
    result = case.scenario.run()
    score = scores.of_stretto(case.scenario, result)
    checks = [check(result.trace.forecasts, score.finish, share) for share in CHECKPOINTS]
    return Run(case.family, score, floor(case.scenario), checks)


def report(runs: list[Run]) -> str:
    return scores.by_family(runs, _figures)


def _figures(runs: list[Run]) -> dict[str, str]:
    figures: dict[str, str] = {}
    for index, share in enumerate(CHECKPOINTS):
        checks = [run.checks[index] for run in runs]
        figures |= {
            f"at {share:.0%}: bound held": f"{sum(c.held for c in checks) / len(checks):.1%}",
            f"at {share:.0%}: no forecast": str(sum(c.error == math.inf for c in checks)),
            f"at {share:.0%}: median error": f"{median(c.error for c in checks):.1%}",
            f"at {share:.0%}: median width": f"{median(c.width for c in checks):.1%}",
        }
    found = [run.score for run in runs]
    return figures | {
        "deadlines met": scores.met(found),
        "cost / floor": scores.over_floor(found, [run.floor for run in runs]),
    }


def main() -> None:
    args = cases.parser("Check the planner's forecasts against what happened.", 500).parse_args()
    print(report(cases.each(run, cases.chosen(args), args.processes)))


if __name__ == "__main__":
    main()
