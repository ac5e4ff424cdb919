"""The command line and the member's variables, checked and turned into a run."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assimilate.analysis import coefficients
from assimilate.errors import BadInputError
from assimilate.flags import INDEX, command_line
from assimilate.scales import Scale
from stretto.parameters import names

SOURCE = "source"
"""The column of the table of members that names each one's directory."""


@dataclass(frozen=True)
class Run:
    ensemble: Path
    observations: Path
    sheet: str | None
    decimal: Literal["Point", "Comma"] | None
    output: Path
    fields: list[str]
    parameters: list[str]
    scales: dict[str, Scale]
    method: str
    alpha: float
    inflation: float
    radius: tuple[float, ...] | None
    spacing: tuple[float, ...] | None
    positions: Path | None
    outliers: float | None
    skip_unmatched: bool
    min_members: int
    seed: int
    cycle: int
    summary: Path | None

    def scale(self, name: str) -> Scale:
        return self.scales.get(name, Scale())


def read_run(arguments: Sequence[str], environ: Mapping[str, str]) -> Run:
    def index(given: int | None, variable: str) -> int:
        try:
            return INDEX(environ.get(variable) or "0") if given is None else given
        except argparse.ArgumentTypeError as error:
            raise BadInputError(f"{variable}: {error}. Correct it, or unset it.") from None

    args = command_line().parse_args(arguments)
    _check_variables(args)
    _check_localization(args)
    args.seed, args.cycle = index(args.seed, "STRETTO_SEED"), index(args.cycle, "STRETTO_CYCLE")
    summary = environ.get("STRETTO_SUMMARY")
    return Run(
        **{name: value for name, value in vars(args).items() if name in Run.__annotations__},
        scales=_scales(args),
        alpha=_alpha(args),
        summary=Path(summary) if summary else None,
    )


def _check_variables(args: argparse.Namespace) -> None:
    variables = [*args.fields, *args.parameters]
    if not variables:
        raise BadInputError("nothing is to be updated. Name --fields, --parameters or both.")
    if twice := [name for name in variables if variables.count(name) > 1]:
        raise BadInputError(f'"{twice[0]}" is named twice in --fields and --parameters. Keep one.')
    if SOURCE in map(str.lower, args.parameters):
        raise BadInputError(f'--parameters: members.csv has a "{SOURCE}" of its own. Rename yours.')
    try:
        names.check(args.parameters)
    except ValueError as error:
        raise BadInputError(f"--parameters: {error}.") from None


def _check_localization(args: argparse.Namespace) -> None:
    placed = (args.spacing is not None) + (args.positions is not None)
    if args.radius is None and placed:
        raise BadInputError("--spacing and --positions serve localization. Give --radius too.")
    if args.radius is not None and not args.fields:
        raise BadInputError("--radius localizes fields, and --fields names none. Leave it out.")
    if args.radius is not None and placed != 1:
        raise BadInputError("--radius needs the cells' places. Give --spacing or else --positions.")


def _scales(args: argparse.Namespace) -> dict[str, Scale]:
    scales = {name: Scale("log") for name in args.log}
    for name, low, high in args.bounds:
        if name in args.log and high <= 0:
            raise BadInputError(f'--bounds are on "{name}" itself, which --log keeps above 0.')
        scales[name] = Scale("log" if name in args.log else "linear", low, high)
    for name, low, high in args.logit:
        if name in scales:
            raise BadInputError(f'"{name}" has --logit, and another scale or bounds. Keep one.')
        scales[name] = Scale("logit", low, high)
    variables = [*args.fields, *args.parameters]
    for name in scales:
        if name not in variables:
            raise BadInputError(
                f'"{name}" has a scale or bounds, and is not among --fields or --parameters. '
                + names.hint(name, variables)
            )
    return scales


def _alpha(args: argparse.Namespace) -> float:
    given = (args.iterations is not None) + (args.weights is not None)
    if args.method != "esmda":
        if given:
            raise BadInputError("--iterations and --weights are ES-MDA's. Add --method esmda.")
        return 1.0
    if given != 1:
        raise BadInputError("--method esmda needs --iterations or else --weights.")
    alphas = coefficients(args.weights or [1.0] * args.iterations)
    if args.cycle >= len(alphas):
        raise BadInputError(
            f"ES-MDA has {len(alphas)} updates, in cycles 0 to {len(alphas) - 1}, and this is "
            f"cycle {args.cycle}. One more would count the data twice. Raise --iterations, or end "
            "the last cycle after its forecast."
        )
    return alphas[int(args.cycle)]
