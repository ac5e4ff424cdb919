"""The pools as a page shows them: each in a colour of its own, as long as the colours last."""

from collections.abc import Iterable
from typing import NamedTuple

_COLOURS = 8


class Group(NamedTuple):
    label: str
    look: str
    pools: frozenset[str]


def groups(names: Iterable[str]) -> list[Group]:
    names = list(names)
    alone = names if len(names) <= _COLOURS else names[: _COLOURS - 1]
    found = [Group(name, f"pool{i}", frozenset([name])) for i, name in enumerate(alone)]
    if rest := names[len(alone) :]:
        found.append(Group(f"{len(rest):,} other pools", f"pool{len(alone)}", frozenset(rest)))
    return found
