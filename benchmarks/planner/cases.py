"""The scenarios that a benchmark runs on, and running them on several processes."""

import argparse
import multiprocessing
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.planner import scenarios
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.cli import threads
from stretto.cli.scenarios import read
from stretto.errors import StrettoError
from stretto.simulator.scenario import Scenario
from stretto.simulator.world import World

T = TypeVar("T")


class Case(NamedTuple):
    name: str
    scenario: Scenario

    @property
    def family(self) -> str:
        """The name's first word."""
        return re.split(r"[-_.]", self.name)[0]


def plain_parser(description: str, count: int) -> argparse.ArgumentParser:
    """For a benchmark that generates all its cases."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--count", type=_positive, default=count, help="how many to generate")
    result.add_argument("--seed", type=int, default=0)
    result.add_argument("--processes", type=_positive, default=2)
    return result


def parser(description: str, count: int) -> argparse.ArgumentParser:
    result = plain_parser(description, count)
    result.add_argument("files", nargs="*", type=Path, help="scenarios; by default, generated ones")
    result.add_argument(
        "--runtimes", type=Path, help="a JSON file of measured runtimes, for a third of them"
    )
    return result


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, at least 1")
    return int(text)


def chosen(args: argparse.Namespace) -> list[Case]:
    try:
        measured = scenarios.measured_runtimes(args.runtimes) if args.runtimes else None
        given = [Case(file.stem, read([file])) for file in args.files]
    except (StrettoError, OSError) as error:
        raise SystemExit(str(error)) from None
    if lacking := [case.name for case in given if case.scenario.stage.spec.deadline is None]:
        raise SystemExit(f"{', '.join(lacking)}: the stage has no deadline to be judged by.")
    return given or generated(args.count, args.seed, measured)


def generated(count: int, seed: int, measured: list[list[float]] | None = None) -> list[Case]:
    return [Case(name, _typed(found)) for name, found in scenarios.generate(count, seed, measured)]


def _typed(documents: list[scenarios.Document]) -> Scenario:
    *pools, stage, world = documents
    return Scenario(
        [WorkerPool.model_validate(pool) for pool in pools],
        EnsembleStage.model_validate(stage),
        World.model_validate(world).spec,
    )


def each(function: Callable[[Case], T], cases: Sequence[Case], processes: int) -> list[T]:
    # Fresh processes, so that numpy starts with one thread in each.
    threads.use_one()
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        return pool.map(function, cases, chunksize=1)
