"""The other operators of a pool: which are alive, and which serve the same namespaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from stretto.api import units
from stretto.api.operators import OperatorEntry

# One that holds or wants something writes this often, and is missed after this long.
RENEWAL, SILENCE = 10.0, 30.0
# One that is alive answers a rival within this.
ANSWER = 3.0


@dataclass
class Operator:
    """The one that this core belongs to."""

    name: str
    namespaces: tuple[str, ...]
    """None are named if it serves all."""
    since: str
    started: float
    loaded: bool = False
    """Whether the core has its stages, and so knows what it holds."""
    stopped: bool = False

    def serves(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces

    def overlaps(self, entry: OperatorEntry) -> bool:
        return entry.namespaces is None or any(map(self.serves, entry.namespaces))


def holds_or_wants(entry: OperatorEntry) -> bool:
    return bool(entry.reserved or entry.demands or entry.core_hours_reserved)


class _Sighting(NamedTuple):
    serial: int
    time: float
    heard: bool
    """Whether it has written since it was first seen."""


class Peers:
    """Silence is judged by how long an entry has not changed: no other clock is trusted."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self.entries: dict[str, OperatorEntry] = {}
        self._sightings: dict[str, _Sighting] = {}

    def see(self, entries: Mapping[str, OperatorEntry], now: float) -> None:
        self.entries = {name: e for name, e in entries.items() if name != self._operator.name}
        before, self._sightings = self._sightings, {}
        for name, entry in self.entries.items():
            last = before.get(name)
            same = last is not None and last.serial == entry.serial
            fresh = _Sighting(entry.serial, now, heard=last is not None)
            self._sightings[name] = last if last and same else fresh

    def is_quiet(self, name: str, now: float) -> bool:
        patience = ANSWER if self.entries[name].stopped else SILENCE
        return now >= self._sightings[name].time + patience

    def absent(self, now: float) -> list[str]:
        """Those that hold or want something, and do not write. An idle one has no need to."""
        busy = (name for name, entry in self.entries.items() if holds_or_wants(entry))
        return sorted(name for name in busy if self.is_quiet(name, now))

    def rivals(self) -> list[str]:
        return sorted(name for name, e in self.entries.items() if self._operator.overlaps(e))

    def seniors(self, now: float) -> list[str]:
        """The rivals that came first, and may still be alive."""
        mine = units.timestamp(self._operator.since), self._operator.name
        return [
            name
            for name in self.rivals()
            if (units.timestamp(self.entries[name].since), name) < mine
            if not self.is_quiet(name, now)
        ]

    def answered(self, name: str) -> bool:
        return self._sightings[name].heard and not self.entries[name].stopped

    def disputed(self, name: str) -> str:
        theirs, mine = self.entries[name].namespaces, self._operator.namespaces
        both = [each for each in theirs or mine if self._operator.serves(each)]
        return f"the namespace{'s' * (len(both) > 1)} {', '.join(both)}" if both else "everything"

    def tidied(self, now: float) -> tuple[dict[str, OperatorEntry], float]:
        """The entries that stay, and the core-hours to be charged for those that do not.

        The workers of a rival that has died are in this operator's own books by now.
        """
        kept, charged = {}, 0.0
        for name, entry in self.entries.items():
            left = [each for each in entry.namespaces or () if not self._operator.serves(each)]
            if not (self._operator.loaded and self.is_quiet(name, now)):
                kept[name] = entry
            elif left and entry.gone:
                charged += entry.core_hours_granted
            elif left == entry.namespaces or (left and holds_or_wants(entry)):
                kept[name] = entry.model_copy(update={"namespaces": left})
        return kept, charged
