"""The command line's flags, and the form of each one's value."""

import argparse
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

from assimilate.errors import BadInputError

T = TypeVar("T")


def _kind(
    wanted: str, convert: Callable[[str], T], accept: Callable[[T], object]
) -> Callable[[str], T]:
    def read(text: str) -> T:
        try:
            if accept(value := convert(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")

    return read


def _lengths(text: str) -> tuple[float, ...]:
    """The last one given stands for the remaining axes too."""
    given = tuple(map(float, re.split("[xX×]", text)))
    return given + given[-1:] * (3 - len(given))


def _range(text: str) -> tuple[str, float, float]:
    name, span = text.split("=")
    low, high = span.split(":")
    return name, float(low or "-inf"), float(high or "inf")


def _positive(values: Sequence[float]) -> bool:
    return all(0 < each < math.inf for each in values)


INDEX = _kind("a whole number of 0 or more", int, lambda n: n >= 0)
_STEPS = _kind("a whole number from 1 to 10000", int, lambda n: 1 <= n <= 10_000)
_MEMBERS = _kind("a whole number of 2 or more", int, lambda n: n >= 2)
_POSITIVE = _kind("a number above 0", float, lambda x: 0 < x < math.inf)
_FACTOR = _kind("a factor of 1 or more, such as 1.05", float, lambda x: 1 <= x < math.inf)
_NAME = _kind("a name of letters, digits, _, . and -", str, re.compile(r"\w[\w.-]*").fullmatch)
_LENGTHS = _kind(
    "one to three lengths above 0, such as 400 or 400x400x20",
    _lengths,
    lambda each: len(each) == 3 and _positive(each),
)
_WEIGHTS = _kind(
    "numbers above 0, such as 8,4,2,1", lambda t: [*map(float, t.split(","))], _positive
)
_BOUNDS = _kind("NAME=LOW:HIGH, such as sw=0.2:0.8 or rate=0:", _range, lambda r: r[1] < r[2])
_INTERVAL = _kind("NAME=LOW:HIGH, such as poro=0:0.4", _range, lambda r: _positive([r[2] - r[1]]))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInputError(f"{message}. See assimilate --help.")


def command_line() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="assimilate",
        usage="%(prog)s [--fields NAME...] [--parameters NAME...] [options]",
        description="Update an ensemble with observations, and write members/, members.csv, "
        "fit.csv and analysis.json.",
        allow_abbrev=False,
    )

    def one(
        flag: str, kind: Callable[[str], object], form: str, text: str, usual: str = ""
    ) -> None:
        text += f" (default: {usual})" if usual else ""
        parser.add_argument(flag, type=kind, metavar=form, default=usual or None, help=text)

    def many(flag: str, kind: Callable[[str], object], form: str, text: str) -> None:
        parser.add_argument(
            flag, type=kind, metavar=form, nargs="+", action="extend", default=[], help=text
        )

    one("--ensemble", Path, "DIR", "holds a directory for each member", "ensemble")
    one("--observations", Path, "FILE", "a CSV, TSV or xlsx table", "observations.csv")
    one("--sheet", str, "NAME", "the table's sheet, in a workbook")
    parser.add_argument("--decimal", choices=["Point", "Comma"], help="the table's decimal mark")
    one("--output", Path, "DIR", "where to write", ".")
    many("--fields", _NAME, "NAME", "arrays to update: NAME.npy, or in state.npz")
    many("--parameters", str, "NAME", "numbers to update, in parameters.json")
    many("--log", str, "NAME", "update its logarithm")
    many("--logit", _INTERVAL, "NAME=LOW:HIGH", "update it on a scale that keeps it inside")
    many("--bounds", _BOUNDS, "NAME=LOW:HIGH", "cut it off there after the update")
    parser.add_argument(
        "--method", choices=["enkf", "etkf", "esmda"], default="enkf", help="(default: enkf)"
    )
    one("--iterations", _STEPS, "N", "ES-MDA's updates, of equal weight")
    one("--weights", _WEIGHTS, "A,B,...", "or the proportions of its inflation coefficients")
    one("--inflation", _FACTOR, "N", "multiplies the updated spread", "1")
    one("--radius", _LENGTHS, "XxYxZ", "localize: how far an observation reaches")
    one("--spacing", _LENGTHS, "XxYxZ", "the size of a cell, in fields indexed [z, y, x]")
    one("--positions", Path, "FILE", "or a .npy file with a row of coordinates for each cell")
    one("--outliers", _POSITIVE, "N", "reject observations N standard deviations from the forecast")
    parser.add_argument(
        "--skip-unmatched", action="store_true", help="pass over observations with no response"
    )
    one("--min-members", _MEMBERS, "N", "fail if fewer are left", "2")
    one("--seed", INDEX, "N", "of the perturbations (default: STRETTO_SEED, or else 0)")
    one("--cycle", INDEX, "N", "which update this is (default: STRETTO_CYCLE, or else 0)")
    return parser
