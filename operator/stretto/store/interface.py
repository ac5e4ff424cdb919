"""What every kind of store does for one stage."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol


class StoreError(Exception):
    """The store failed. The same call may be made again."""


class FormatError(StoreError):
    """The store was written in a format that this release does not know. Waiting will not help."""


class BadNameError(StoreError):
    """A path leads out of the store, or the store cannot hold its name. Waiting will not help."""


class Origin(NamedTuple):
    """One attempt on one worker. No two writers ever share an origin."""

    member: int
    attempt: int
    worker: str
    benchmark: bool = False


class Store(Protocol):
    """Calls block, may come from several threads and workers at once, and raise StoreError."""

    distant: bool
    """Whether calls mostly wait, so that it pays to make several at once."""

    def open(self) -> None:
        """Check that the store can be used, and make the stage's place in it. Cheap to repeat."""

    def stage(self, origin: Origin, outputs: Mapping[str, Path]) -> None:
        """Keep these files durably, out of sight, under their relative names.

        An entry that is a directory stands for the directory alone, without what is in it.
        Raises BadNameError, before anything is sent, for a name that the store cannot hold.
        """

    def publish(self, origin: Origin) -> bool:
        """Make what was staged the member's outputs, all at once, unless it has some already.

        False if the member has none and nothing is staged.
        """

    def flush(self) -> None:
        """Make everything published so far durable."""

    def discard(self, origin: Origin) -> None:
        """Remove what was staged, if it is still there."""

    def record(
        self,
        origin: Origin,
        record: Mapping[str, object],
        log: bytes,
        kept: Mapping[str, Path] = {},
    ) -> None:
        """Keep an attempt's log, the `kept` files beside it, and last its record.

        Each appears whole or not at all. Trouble with a kept file is raised after the rest has
        been written.
        """
