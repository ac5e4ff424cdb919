"""Lays parameters and nested summaries out as the columns of one table."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Final, NamedTuple

from stretto.errors import StrettoError

# As many as a spreadsheet has. Members that each make up keys of their own would otherwise give a
# table that grows with the square of their number.
MAX_COLUMNS: Final = 16_384

_FIXED: Final = ("member", "state", "reason", "summaryError")
_INTEGER: Final = re.compile("0|-?[1-9][0-9]{0,17}")

Path = tuple[str, ...]


class Result(NamedTuple):
    member: int
    state: str
    parameters: dict[str, str]
    summary: dict[str, Any] | None
    reason: str | None = None
    summary_error: str | None = None

    def as_json(self) -> dict[str, Any]:
        return dict(zip((*self._fields[:-1], "summaryError"), self, strict=True))


class Columns(NamedTuple):
    """Each part maps names to values, one for each member. No name is in two parts."""

    before: dict[str, list[Any]]
    parameters: dict[str, list[Any]]
    summaries: dict[str, list[Any]]
    after: dict[str, list[Any]]

    def all(self) -> dict[str, list[Any]]:
        return self.before | self.parameters | self.summaries | self.after

    def typed(self) -> "Columns":
        return self._replace(parameters={n: numbers(v) for n, v in self.parameters.items()})


class Sheet(NamedTuple):
    """A table, which is laid out only in the form that is asked for."""

    rows: int
    noun: str
    """What a row stands for."""
    flat: Callable[[], Columns]
    records: Callable[[], Iterable[dict[str, Any]]]

    @classmethod
    def of(cls, names: Sequence[str], results: Sequence[Result]) -> "Sheet":
        return cls(
            len(results),
            "member",
            lambda: flatten(names, results),
            lambda: map(Result.as_json, results),
        )


def flatten(
    names: Sequence[str], results: Sequence[Result], first: dict[str, list[Any]] | None = None
) -> Columns:
    """`names` are the parameters'. `first` has columns to go before all others."""
    fixed = {*_FIXED, *(first or {})}
    parameters = {
        f"parameters.{name}" if name in fixed else name: [
            r.parameters.get(name, "") for r in results
        ]
        for name in names
    }
    after = {"reason": [result.reason for result in results]}
    if any(result.summary_error for result in results):
        after["summaryError"] = [result.summary_error for result in results]
    return Columns(
        {
            **(first or {}),
            "member": [r.member for r in results],
            "state": [r.state for r in results],
        },
        parameters,
        spread([result.summary for result in results], {*fixed, *parameters}),
        after,
    )


def spread(summaries: Sequence[dict[str, Any] | None], taken: set[str]) -> dict[str, list[Any]]:
    """A column for each key, under a name that the other columns have not `taken`."""
    found: dict[Path, dict[int, object]] = {}
    for place, summary in enumerate(summaries):
        for path, value in _leaves(summary or {}):
            found.setdefault(path, {})[place] = value
        if len(found) + len(taken) > MAX_COLUMNS:
            raise StrettoError(
                f"The summaries have too many different keys for a table, whose limit is "
                f"{MAX_COLUMNS:,} columns. Use -o json, or choose fewer members."
            )
    heads, places = _heads(list(found), taken), range(len(summaries))
    return {heads[path]: list(map(values.get, places)) for path, values in found.items()}


def text(value: object) -> str:
    if isinstance(value, str):
        return value
    if type(value) in (int, float):
        return repr(value)
    return "" if value is None else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def numbers(cells: list[str]) -> list[Any]:
    """As numbers, but only if each is written as its number prints, unlike `007` or `1.10`."""
    distinct = set(cells)
    if all(map(_INTEGER.fullmatch, distinct)):
        return list(map(int, cells))
    try:
        values = {cell: float(cell) for cell in distinct}
    except ValueError:
        return cells
    plain = all(
        math.isfinite(value) and cell in (repr(value), f"{value:.15g}", f"{value:.12g}")
        for cell, value in values.items()
    )
    # 1 and 1.0 must stay apart.
    if plain and len(set(values.values())) == len(values):
        return [values[cell] for cell in cells]
    return cells


def _leaves(summary: dict[str, Any]) -> Iterator[tuple[Path, object]]:
    # No recursion: a summary may be nested as deeply as Python allows.
    stack: list[tuple[Path, Iterator[tuple[str, Any]]]] = [((), iter(summary.items()))]
    while stack:
        above, items = stack[-1]
        for key, value in items:
            if value and isinstance(value, dict):
                stack.append(((*above, key), iter(value.items())))
                break
            yield (*above, key), value
        else:
            stack.pop()


def _heads(paths: list[Path], taken: set[str]) -> dict[Path, str]:
    """Keys that clash with nothing keep their names, whichever member came first."""
    heads: dict[Path, str] = {}
    clashing = []
    for path in sorted(paths, key=lambda path: (len(path), path)):
        if (name := ".".join(path)) and name not in taken:
            taken.add(heads.setdefault(path, name))
        else:
            clashing.append(path)
    for path in clashing:
        name = ".".join(("summary", *path))
        while name in taken:
            name += "_"
        taken.add(heads.setdefault(path, name))
    return heads
