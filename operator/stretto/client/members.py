"""A stage's members, as people want to see them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Final, NamedTuple, Protocol, Self

from stretto.core.roster import Row
from stretto.errors import StrettoError
from stretto.parameters import ranges

STATES: Final = ("waiting", "running", "succeeded", "failed", "skipped")


class Parameters(Protocol):
    @property
    def names(self) -> Sequence[str]: ...
    @property
    def size(self) -> int: ...
    def parameters(self, member: int) -> dict[str, str]: ...


class Census(Protocol):
    """What is known of each member: from a ledger, or from the store once that is gone."""

    @property
    def design(self) -> Parameters: ...
    def rows(self) -> Iterator[Row]: ...
    def member(self, index: int) -> Row | None: ...


class Member(NamedTuple):
    """From `pool` on, fields tell of the attempt that counts, or else of the latest."""

    member: int
    state: str
    parameters: dict[str, str]
    attempts: int
    reason: str | None
    """With `exit_code` and `message`: the last failure, if the member has not succeeded."""
    exit_code: int | None
    message: str | None
    pool: str | None = None
    worker: str | None = None
    start: float | None = None
    """Seconds since the epoch."""
    seconds: float | None = None
    cpu_seconds: float | None = None
    peak_memory: int | None = None
    """Bytes."""
    summary_error: str | None = None

    def as_json(self) -> dict[str, Any]:
        return dict(zip(_JSON_KEYS, self, strict=True))


_JSON_KEYS: Final = (
    *("member", "state", "parameters", "attempts", "reason", "exitCode", "message"),
    *("pool", "worker", "start", "seconds", "cpuSeconds", "peakMemory", "summaryError"),
)


@dataclass(frozen=True)
class Selection:
    """Which members are meant. What is left empty does not narrow them."""

    states: frozenset[str] = frozenset()
    spans: tuple[range, ...] = ()
    strict: bool = True
    """Whether naming members that are not there is an error. A step's cycles may differ in size."""

    @classmethod
    def of(
        cls, states: str | Iterable[str] | None, members: str | int | Iterable[int] | None
    ) -> Self:
        given = [states] if isinstance(states, str) else states or []
        words = [word.strip() for each in given for word in each.split(",")]
        for word in words:
            if word.lower() not in STATES:
                raise StrettoError(f'There is no state "{word}". Choose from {", ".join(STATES)}.')
        if isinstance(members, Iterable) and not isinstance(members, str):
            members = ",".join(map(str, members))
            if not members:
                return cls(spans=(range(0),))
        try:
            spans = [] if members is None else ranges.parse(str(members))
        except ValueError as error:
            raise StrettoError(f'Cannot read the members "{members}": {error}.') from None
        return cls(frozenset(map(str.lower, words)), tuple(spans))

    def rows(self, roster: Census) -> Iterator[Row]:
        rows = self._named(roster) if self.spans else roster.rows()
        return (row for row in rows if not self.states or row.state in self.states)

    def _named(self, roster: Census) -> list[Row]:
        size = roster.design.size
        if self.spans[-1].stop > size and self.strict:
            raise StrettoError(
                f"There is no member {self.spans[-1][-1]}: the indexes are 0 to {size - 1}."
            )
        indexes = [index for span in self.spans for index in span[: max(size - span.start, 0)]]
        rows = [row for index in indexes if (row := roster.member(index))]
        if indexes and not rows and self.strict:
            raise StrettoError(
                "The stage's members.only leaves out all of these members, or an earlier step "
                "has lost them."
            )
        return rows


def describe(roster: Census, selection: Selection, now: float) -> Iterator[Member]:
    parameters = roster.design.parameters
    for row in selection.rows(roster):
        reason, code, message = row.failure or (None, None, None)
        count = len(row.attempts) + len(row.running)
        head = row.member, row.state, parameters(row.member), count, reason, code, message
        if row.running and not row.winner:
            _, worker, pool, start = row.running[-1]
            yield Member(*head, pool, worker, start, round(max(now - start, 0), 3))
        elif last := row.winner or (row.attempts and row.attempts[-1]):
            seconds = round(last.end - last.start, 3)
            usage = last.cpu_seconds, last.peak_memory
            yield Member(
                *head, last.pool, last.worker, last.start, seconds, *usage, last.summary_error
            )
        else:
            yield Member(*head)
