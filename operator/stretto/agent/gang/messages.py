"""What a lead and a mate say to each other.

The lead says `Join`, and the mate `Joined` or `Busy`. The lead sends its files, and the mate says
`Ready`. Each `Run` is answered by an `Exited`, and `Dismiss` by `Dismissed`. A mate may say
`Failed` or `Leaving` at any time. When the connection ends, the mate kills what it runs.

The two may be of different releases, so these change only as those of `dispatch.protocol` may.
"""

from dataclasses import dataclass

from stretto.dispatch.protocol import Failure, Start


@dataclass(frozen=True, slots=True)
class Join:
    order: Start
    """With the mate's share of the limits, and without the mates and their keys."""
    store_path: str
    workers: int
    root: str
    """The name of the lead's workspace. In pods, that gives every rank the same paths."""


@dataclass(frozen=True, slots=True)
class Joined:
    directory: str


@dataclass(frozen=True, slots=True)
class Busy:
    why: str


@dataclass(frozen=True, slots=True)
class Ready:
    pass


@dataclass(frozen=True, slots=True)
class Run:
    line: str
    """For a shell, as ssh would pass it."""


@dataclass(frozen=True, slots=True)
class Exited:
    code: int
    stderr: str


@dataclass(frozen=True, slots=True)
class Failed:
    failure: Failure


@dataclass(frozen=True, slots=True)
class Leaving:
    notice: float
    """How long its ranks may still live."""


@dataclass(frozen=True, slots=True)
class Warn:
    """Send SIGTERM to the ranks of Open MPI."""


@dataclass(frozen=True, slots=True)
class Dismiss:
    pass


@dataclass(frozen=True, slots=True)
class Dismissed:
    """Nothing of the attempt is left on the mate."""

    cpu_seconds: float
    peak_memory: int


Message = (
    Join | Joined | Busy | Ready | Run | Exited | Failed | Leaving | Warn | Dismiss | Dismissed
)
