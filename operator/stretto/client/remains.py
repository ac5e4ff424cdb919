"""What the store can tell of the members of a step's run whose ledger has been pruned."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Self

from stretto.api import units
from stretto.core.events import Failure
from stretto.core.journal import AttemptRecord
from stretto.core.roster import Row
from stretto.store import layout
from stretto.store.files import Files
from stretto.store.interface import Origin


class Remains:
    """A `Census` from attempts' records. Attempts that left none are not in it. Blocks."""

    def __init__(self, files: Files, store_path: str) -> None:
        listed = {path for path, _ in files.list(layout.attempts_directory(store_path))}
        origins = {
            path: found.origin
            for path in listed
            if (found := layout.parse_attempt_file(store_path, path))
            and found.kind == "record"
            and not found.origin.benchmark
        }
        self._unused = {
            o[:2] for o in origins.values() if layout.unused_path(store_path, o) in listed
        }
        self._attempts: dict[int, list[AttemptRecord]] = defaultdict(list)
        self._parameters: dict[int, dict[str, str]] = {}
        paths = sorted(origins, key=origins.__getitem__)
        for path, pieces in zip(paths, files.read_each(paths), strict=True):
            data, origin = b"".join(pieces), origins[path]
            try:
                record = json.loads(data)
                attempt = _attempt(origin, record)
                parameters = {name: str(value) for name, value in record["parameters"].items()}
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                continue
            self._attempts[origin.member].append(attempt)
            self._parameters[origin.member] = parameters
        self.names = list({name: None for each in self._parameters.values() for name in each})
        self.size = max(self._parameters, default=-1) + 1

    @property
    def design(self) -> Self:
        return self

    def parameters(self, member: int) -> dict[str, str]:
        return dict.fromkeys(self.names, "") | self._parameters[member]

    def rows(self) -> Iterator[Row]:
        return map(self._row, self._parameters)

    def member(self, index: int) -> Row | None:
        return self._row(index) if index in self._parameters else None

    def _row(self, index: int) -> Row:
        attempts = self._attempts[index]
        if won := [attempt for attempt in attempts if attempt.outcome == "succeeded"]:
            used = [each for each in won if (index, each.attempt) not in self._unused]
            return Row(index, "succeeded", attempts, (), (used or won)[-1], None)
        failure = next((each.failure for each in reversed(attempts) if each.failure), None)
        failed = attempts[-1].outcome == "failed"
        return Row(index, "failed" if failed else "waiting", attempts, (), None, failure)


def _attempt(origin: Origin, record: dict[str, Any]) -> AttemptRecord:
    failure = None
    if "reason" in record:
        failure = Failure(record["reason"], record.get("exitCode"), record["message"])
    return AttemptRecord(
        *(origin.member, origin.attempt, False, origin.worker, record["pool"]),
        start=units.timestamp(record["startTime"]),
        end=units.timestamp(record["endTime"]),
        outcome=record["outcome"],
        failure=failure,
        cpu_seconds=record.get("cpuSeconds"),
        peak_memory=record.get("peakMemory"),
        summary=json.dumps(record["summary"]) if "summary" in record else None,
        summary_error=record.get("summaryError"),
    )
