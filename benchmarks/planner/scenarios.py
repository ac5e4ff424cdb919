"""Generates scenarios for the simulator: pools, a stage, and the World that they meet.

python -m benchmarks.planner.scenarios DIRECTORY [--count N] [--seed S] [--runtimes FILE]
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

Document = dict[str, Any]

FAMILIES = ("metered", "hourly", "spot", "outage", "queue", "slowdown")
SHAPES = ("lognormal", "heavy", "humps")
_API = "stretto.dev/v1alpha1"


def measured_runtimes(path: Path) -> list[list[float]]:
    """Read `{"sets": {name: [seconds, ...]}}`."""
    return list(json.loads(path.read_text())["sets"].values())


def generate(
    count: int, seed: int, measured: list[list[float]] | None = None
) -> Iterator[tuple[str, list[Document]]]:
    """Scenarios by name, the families in turn. Every third round draws on `measured`, if given."""
    for index in range(count):
        random = np.random.default_rng([seed, index])
        round_, family = index // len(FAMILIES), FAMILIES[index % len(FAMILIES)]
        members = int(random.choice([96, 128, 192] if family == "hourly" else [150, 300, 600]))
        if measured and round_ % 3 == 2:
            shape = "measured"
            work = random.choice(measured[random.integers(len(measured))], members)
        else:
            shape = str(random.choice(SHAPES))
            work = draw_work(random, shape, members)
        yield f"{family}-{shape}_{seed}_{index}", _scenario(random, family, work)


def draw_work(random: np.random.Generator, shape: str, members: int) -> np.ndarray:
    if shape == "heavy":
        return (1 + random.pareto(random.uniform(2.5, 4), members)) * random.lognormal(
            0, 0.2, members
        )
    if shape == "humps":
        long = random.random(members) < random.uniform(0.1, 0.5)
        return np.where(long, random.uniform(2, 4), 1) * random.lognormal(0, 0.15, members)
    return random.lognormal(0, random.uniform(0.15, 0.55), members)


def _scenario(random: np.random.Generator, family: str, work: np.ndarray) -> list[Document]:
    hourly = family == "hourly"
    work = work * (random.uniform(40, 90) if hourly else random.uniform(120, 360)) / work.mean()
    # The deadline leaves room for the longest member, and on-prem can do only a share by then.
    deadline = max(random.uniform(1800, 6000), 2.5 * work.max(), 12 * work.mean())
    share = random.uniform(0.2, 0.7)
    onprem = max(round(share * work.sum() / deadline), 1)
    deadline = min(deadline, 0.8 * work.sum() / onprem)
    deadline = round(max(deadline, 2.5 * work.max()) / 60) * 60

    pools = [pool("onprem", 16, onprem, 15)]
    truth: Document = {"onprem": {"speed": 1.0, "startupSeconds": waits(random, 15, 4)}}
    startup = 180 if hourly else float(random.choice([45, 90, 180]))
    sizes = (
        {"small": 2, "medium": 4, "large": 8} if hourly else {"small": 8, "medium": 16, "large": 32}
    )
    for name, cores in sizes.items():
        pools.append(pool(name, cores, 100, startup, cores * random.uniform(0.04, 0.06), hourly))
        speed = (cores / 16) ** random.uniform(0.75, 1) * random.lognormal(0, 0.2)
        truth[name] = {"speed": round(speed, 4), "startupSeconds": waits(random, startup, 16)}

    if family == "spot":
        pools.append(pool("spot", 16, 100, startup, 16 * random.uniform(0.013, 0.025)))
        pools[-1]["spec"]["preemptible"] = True
        truth["spot"] = {
            "speed": round(random.lognormal(0, 0.2), 4),
            "startupSeconds": waits(random, startup, 16),
            "lifetimeSeconds": _rounded(1 + random.exponential(random.uniform(1800, 9000), 64)),
        }
    elif family == "outage":
        down = round(deadline * random.uniform(0.15, 0.65))
        back = down + deadline * (10 if random.random() < 0.6 else random.uniform(0.1, 0.3))
        truth["onprem"]["outage"] = [down, round(back)]
    elif family == "queue":
        truth["onprem"]["startupSeconds"] = waits(random, deadline * random.uniform(0.15, 0.7), 4)
    elif family == "slowdown":
        at, factor = deadline * random.uniform(0.15, 0.65), random.uniform(0.35, 0.75)
        truth["onprem"]["slowdown"] = {"at": round(at), "factor": round(factor, 2)}

    members: Document = {"count": len(work)}
    if random.random() < 0.5:
        guesses = work / work.mean() * random.lognormal(0, random.uniform(0.08, 0.3), len(work))
        members["weights"] = np.maximum(guesses.round(2), 0.01).tolist()
    stage = {
        "members": members,
        "template": {"image": "model", "command": ["model"]},
        "deadline": f"{deadline // 60}m",
        "benchmark": {"fraction": 0.05},
    }
    world = {
        "memberWork": _rounded(work),
        "benchmarkError": _rounded(random.lognormal(0, random.uniform(0.05, 0.2), len(work)), 2),
        "pools": truth,
    }
    return [
        *pools,
        {"apiVersion": _API, "kind": "EnsembleStage", "metadata": {"name": "run"}, "spec": stage},
        {"apiVersion": _API, "kind": "World", "spec": world},
    ]


def pool(
    name: str, cores: int, most: int, startup: float, price: float = 0, hourly: bool = False
) -> Document:
    spec: Document = {
        "site": "Cloud" if price else "OnPrem",
        "worker": {"cpu": cores, "memory": f"{2 * cores}Gi"},
        "maxWorkers": most,
        "startupTime": f"{startup:g}s",
    }
    if price:
        spec["price"] = {
            "perWorkerHour": round(price, 3),
            "billingIncrement": "1h" if hourly else "1s",
            "minimumBilled": "1h" if hourly else "60s",
        }
    return {"apiVersion": _API, "kind": "WorkerPool", "metadata": {"name": name}, "spec": spec}


def waits(random: np.random.Generator, typical: float, count: int) -> list[float]:
    return _rounded(typical * random.lognormal(0, 0.15, count))


def _rounded(values: np.ndarray, digits: int = 1) -> list[float]:
    return [float(value) for value in np.maximum(values.round(digits), 10.0**-digits)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Write scenarios for `stretto simulate`.")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--count", type=int, default=48)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runtimes", type=Path, help="a JSON file of measured runtimes")
    args = parser.parse_args()
    measured = measured_runtimes(args.runtimes) if args.runtimes else None
    args.directory.mkdir(parents=True, exist_ok=True)
    for name, documents in generate(args.count, args.seed, measured):
        text = yaml.safe_dump_all(documents, default_flow_style=None, sort_keys=False, width=120)
        (args.directory / f"{name}.yaml").write_text(text)


if __name__ == "__main__":
    main()
