"""Deadlines met and cost over the floor, for Stretto and for rival policies on the same scenarios.

python -m benchmarks.planner.compare [FILE ...] [--count 48] [--seed S] [--runtimes FILE]
"""

from typing import NamedTuple

from benchmarks.planner import cases, scores
from benchmarks.planner.floor import floor
from benchmarks.planner.rivals import RIVALS
from stretto.cli.summary import table


class Contest(NamedTuple):
    family: str
    floor: float
    by_policy: dict[str, scores.Score]


def contest(case: cases.Case) -> Contest:
    scenario = case.scenario
    by_policy = {name: scores.of_rival(scenario, name) for name in RIVALS}
    by_policy["Stretto"] = scores.of_stretto(scenario, scenario.run())
    return Contest(case.family, floor(scenario), by_policy)


def report(contests: list[Contest]) -> str:
    families = dict.fromkeys(contest.family for contest in contests)
    groups = [*([c for c in contests if c.family == name] for name in families), contests]
    met, cost = [["DEADLINES MET", *families, "all"]], [["COST / FLOOR", *families, "all"]]
    for policy in contests[0].by_policy:
        runs = [
            ([c.by_policy[policy] for c in group], [c.floor for c in group]) for group in groups
        ]
        met.append([policy, *(scores.met(found) for found, _ in runs)])
        cost.append([policy, *(scores.over_floor(found, floors) for found, floors in runs)])
    return f"{table(met)}\n\n{table(cost)}"


def main() -> None:
    args = cases.parser("Compare Stretto's planner with rival policies.", count=48).parse_args()
    print(report(cases.each(contest, cases.chosen(args), args.processes)))


if __name__ == "__main__":
    main()
