"""The command line and the member's variables, checked and turned into a run."""

import argparse
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

from reservoir.errors import BadInputError
from reservoir.model import Fluids, Gauges, Geology, Model, Solver

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    model: Model
    geology: Geology
    solver: Solver
    days: float
    steps: int
    member: int
    seed: int
    fraction: float
    progress: Path | None
    summary: Path | None
    checkpoint: Path | None
    checkpoint_interval: float
    restart: Path | None
    permeability_from: Path | None
    draw: int | None
    gauges: Gauges | None

    def step_ends(self, start: float = 0.0) -> list[float]:
        """A fraction of the run is its first steps, at full size, the last of them cut short."""
        share = self.fraction * self.steps
        # Rounded, since 0.07 * 100 is a hair over 7.
        count = max(1, math.ceil(round(share, 9)))
        return [start + self.days * min(step, share) / self.steps for step in range(1, count + 1)]


@dataclass(frozen=True)
class _Kind(Generic[T]):
    wanted: str
    convert: Callable[[str], T]
    accept: Callable[[T], bool]

    def __call__(self, text: str) -> T:
        try:
            value = self.convert(text)
            if self.accept(value):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not {self.wanted}")


def _triple(each: _Kind[T], wanted: str) -> _Kind[tuple[T, ...]]:
    return _Kind(
        wanted,
        lambda text: tuple(map(each.convert, text.lower().replace("×", "x").split("x"))),
        lambda values: len(values) == 3 and all(map(each.accept, values)),
    )


_COUNT = _Kind("a whole number of 1 or more", int, lambda n: n >= 1)
_INDEX = _Kind("a whole number of 0 or more", int, lambda n: n >= 0)
_POSITIVE = _Kind("a number above 0", float, lambda x: 0 < x < math.inf)
_SIGMA = _Kind("a number from 0 to 10", float, lambda x: 0 <= x <= 10)
_SHARE = _Kind("a number above 0 and at most 1", float, lambda x: 0 < x <= 1)
_SATURATION = _Kind("a number of 0 or more and below 1", float, lambda x: 0 <= x < 1)
# Beyond this the flow's imbalance would show in the saturations.
_TOLERANCE = _Kind("a number above 0 and at most 1e-4", float, lambda x: 0 < x <= 1e-4)
_CELLS = _triple(_COUNT, "three counts of 1 or more, such as 20x20x20")
_LENGTHS = _triple(_POSITIVE, "three lengths above 0, such as 500x500x40")

_NUMBERS: list[tuple[str, Callable[[str], object], str, str]] = [
    ("--grid", _CELLS, "20x20x20", "cells in x, y and z"),
    ("--size", _LENGTHS, "500x500x40", "the reservoir's extent, m"),
    ("--steps", _COUNT, "20", "time steps, each with one pressure solve"),
    ("--days", _POSITIVE, "3600", "the time that this run covers"),
    ("--porosity", _SHARE, "0.2", "the share of the rock that is pores"),
    ("--permeability", _POSITIVE, "100", "the median horizontal permeability, mD"),
    ("--sigma", _SIGMA, "1.2", "the standard deviation of its natural logarithm"),
    ("--correlation", _LENGTHS, "150x150x15", "its correlation lengths, m"),
    ("--vertical-ratio", _POSITIVE, "0.1", "vertical over horizontal permeability"),
    ("--oil-viscosity", _POSITIVE, "5", "cP"),
    ("--water-viscosity", _POSITIVE, "1", "cP"),
    ("--connate-water", _SATURATION, "0.2", "the initial, immobile water saturation"),
    ("--residual-oil", _SATURATION, "0.2", "the oil saturation that water cannot displace"),
    ("--injection-rate", _POSITIVE, "300", "m3/day"),
    ("--producer-bhp", _POSITIVE, "200", "the producers' bottom-hole pressure, bar"),
    ("--well-radius", _POSITIVE, "0.1", "m"),
    ("--rtol", _TOLERANCE, "1e-8", "the pressure solve's relative residual"),
    ("--max-iterations", _COUNT, "10000", "of one pressure solve"),
    ("--rate-error", _POSITIVE, "3", "an observed rate's standard deviation, m3/day"),
    ("--bhp-error", _POSITIVE, "1", "an observed pressure's standard deviation, bar"),
]
_CHOICES = [
    ("--wells", ["five-spot", "pair"], "an injector amid four producers, or one of each"),
    ("--ksp", ["cg", "gmres", "bicg", "bcgs"], "the Krylov method"),
    ("--pc", ["bjacobi", "jacobi", "gamg", "none"], "the preconditioner"),
]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInputError(f"{message}. See reservoir --help.")


def _parser() -> _Parser:
    parser = _Parser(
        prog="reservoir",
        usage="%(prog)s [options]",
        description="Simulate a waterflood, and write wells.csv, responses.csv and state.npz in "
        "this directory.",
        allow_abbrev=False,
    )
    for flag, kind, default, meaning in _NUMBERS:
        form = "XxYxZ" if "x" in default else "N"
        parser.add_argument(
            flag, type=kind, default=default, metavar=form, help=f"{meaning} (default: {default})"
        )
    for flag, choices, meaning in _CHOICES:
        parser.add_argument(
            flag, choices=choices, default=choices[0], help=f"{meaning} (default: {choices[0]})"
        )
    parser.add_argument(
        "--seed",
        type=_INDEX,
        metavar="N",
        help="of the permeability (default: STRETTO_SEED, or else STRETTO_MEMBER, or else 0)",
    )
    parser.add_argument(
        "--observe",
        type=_POSITIVE,
        metavar="DAY",
        help="write the well data up to this day, with noise, to observations.csv",
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--restart", type=Path, metavar="FILE", help="carry on from the day that a state.npz has"
    )
    start.add_argument(
        "--permeability-from",
        type=Path,
        metavar="FILE",
        help="start at day 0, with the permeability that a state.npz has",
    )
    start.add_argument(
        "--draw",
        type=_COUNT,
        metavar="N",
        help="simulate nothing: write N states of day 0 to members/<index>/state.npz",
    )
    return parser


def read_run(arguments: Sequence[str], environ: Mapping[str, str]) -> Run:
    def variable(name: str, kind: Callable[[str], T], default: T) -> T:
        try:
            return kind(environ[name]) if environ.get(name) else default
        except argparse.ArgumentTypeError as error:
            raise BadInputError(f"{name}: {error}. Correct it, or unset it.") from None

    args = _parser().parse_args(arguments)
    if args.connate_water + args.residual_oil >= 1:
        raise BadInputError(
            "--connate-water and --residual-oil add up to 1 or more, so nothing can flow. "
            "Lower one of them."
        )
    if math.prod(args.grid) * 7 >= 2**31:
        raise BadInputError(
            f"--grid has {math.prod(args.grid):,} cells, and PETSc's 32-bit indexes allow "
            f"{2**31 // 7:,}. Coarsen it."
        )
    if args.draw and args.observe:
        raise BadInputError("--draw simulates nothing that --observe could see. Leave one out.")
    fluids = Fluids(args.oil_viscosity, args.water_viscosity, args.connate_water, args.residual_oil)
    member = variable("STRETTO_MEMBER", _INDEX, 0)
    return Run(
        model=Model(
            cells=args.grid,
            size=args.size,
            porosity=args.porosity,
            vertical_ratio=args.vertical_ratio,
            fluids=fluids,
            pattern=args.wells,
            well_radius=args.well_radius,
            injection_rate=args.injection_rate,
            producer_bhp=args.producer_bhp,
        ),
        geology=Geology(args.permeability, args.sigma, args.correlation),
        solver=Solver(args.ksp, args.pc, args.rtol, args.max_iterations),
        days=args.days,
        steps=args.steps,
        member=member,
        seed=variable("STRETTO_SEED", _INDEX, member) if args.seed is None else args.seed,
        fraction=variable("STRETTO_FRACTION", _SHARE, 1.0),
        progress=variable("STRETTO_PROGRESS", Path, None),
        summary=variable("STRETTO_SUMMARY", Path, None),
        checkpoint=variable("STRETTO_CHECKPOINT", Path, None),
        checkpoint_interval=variable("STRETTO_CHECKPOINT_INTERVAL", _POSITIVE, 60.0),
        restart=args.restart,
        permeability_from=args.permeability_from,
        draw=args.draw,
        gauges=Gauges(args.observe, args.rate_error, args.bhp_error) if args.observe else None,
    )
