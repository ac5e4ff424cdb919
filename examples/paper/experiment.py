"""Runs scenario.yaml at the paper's five deadlines, under Stretto and the paper's two policies.

python -m examples.paper.experiment [--picture FILE]
"""

import argparse
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.planner import cases, scores
from benchmarks.planner.floor import floor
from examples.paper import chart
from stretto.api import units
from stretto.cli import drawing, scenarios
from stretto.cli.summary import table
from stretto.simulator.preview import edited

SCENARIO = Path(__file__).with_name("scenario.yaml")
MINUTES = (120, 108, 96, 72, 24)
POLICIES = {"Stretto": "#2f6fb2", "deadline policy": "#e69f00", "cost policy": "#009e73"}

# The floor, and each policy's score.
Row = tuple[float, dict[str, scores.Score]]


def run(case: cases.Case) -> Row:
    scenario = case.scenario
    found = {"Stretto": scores.of_stretto(scenario, scenario.run())}
    found |= {name: scores.of_rival(scenario, name) for name in POLICIES if name not in found}
    return floor(scenario), found


def experiment() -> list[Row]:
    scenario = scenarios.read([SCENARIO])
    stages = [edited(scenario.stage, deadline=f"{minutes}m") for minutes in MINUTES]
    return cases.each(run, [cases.Case("paper", replace(scenario, stage=s)) for s in stages], 2)


def text(rows: list[Row]) -> str:
    def cell(score: scores.Score) -> str:
        return f"{'late: ' * (not score.met)}{units.money(score.cost)} in {score.finish / 60:.1f}m"

    lines = [
        [f"{minutes}m", units.money(least), *map(cell, found.values())]
        for minutes, (least, found) in zip(MINUTES, rows, strict=True)
    ]
    return table([["DEADLINE", "FLOOR", *map(str.upper, POLICIES)], *lines])


def figure(rows: list[Row]) -> Figure:
    subtitle = "128 members on one free node and five EC2 types, billed by the hour. Simulated."
    picture = drawing.figure(5.0, "The paper's experiment", subtitle)
    cost, finish = picture.subplots(1, 2)
    results = {name: [row[name] for _, row in rows] for name in POLICIES}
    chart.draw(finish, cost, MINUTES, results, POLICIES, floors=[least for least, _ in rows])
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the paper's experiment, and draw it.")
    parser.add_argument("--picture", type=Path, default=Path("paper.png"))
    path = parser.parse_args().picture
    rows = experiment()
    print(text(rows))
    drawing.save(figure(rows), path)
    print(f"\nChart: {path}")


if __name__ == "__main__":
    main()
