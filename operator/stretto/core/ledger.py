"""The ledger's format: what must survive a restart, as the data of Ledger objects.

The head holds the live state and the journal's newest records. Older records are sealed into
chunks, which never change and are written first, so one write of the head commits everything.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from stretto.api.ledger import LedgerSpec, chunk_name, head_name
from stretto.core.billing import Meter, Tariff
from stretto.core.events import AttemptId, Choice, Failure
from stretto.core.journal import (
    AttemptRecord,
    Decision,
    ForecastRecord,
    Journal,
    LeftOut,
    Pardon,
    Record,
    Rerun,
    Revocation,
    StepRecord,
    Trace,
    WorkerRecord,
)
from stretto.core.stage import Stage
from stretto.core.worker import Attempt, Worker
from stretto.parameters.table import Table

FORMAT = 4
_CHUNK_RECORDS = 500
# A head names at most so many chunks. Then the list becomes a chunk too, which heads the next list.
_CHUNKS_NAMED = 1000
# Of summaries, or of a table's rows. An object has room for several times as much.
_CHUNK_CHARACTERS = 150_000
_KINDS: dict[str, Any] = {
    "a": AttemptRecord,
    "r": Revocation,
    "p": Pardon,
    "n": Rerun,
    "l": LeftOut,
    "s": StepRecord,
    "w": WorkerRecord,
    "d": Decision,
    "f": ForecastRecord,
}
_TAGS = {kind: tag for tag, kind in _KINDS.items()}
_WORKER_FIELDS = (
    *("name", "pool", "cpu", "slots", "cores", "lifetime"),
    *("requested", "granted", "placed", "ready", "released", "pod", "since", "created"),
    "gang",
)


class UnreadableLedgerError(Exception):
    """The ledger is damaged, or from a newer release. It must be left as it is."""


class Draft(NamedTuple):
    """One journal's part in a write."""

    uid: str
    journal: Journal
    head: dict[str, Any]
    chunks: dict[str, LedgerSpec]
    # How many of the oldest records the new chunks take.
    sealed: int


@dataclass(frozen=True)
class Write:
    """Create the chunks, by name; write the head; then `commit`."""

    revision: int
    head: LedgerSpec
    drafts: list[Draft]

    @property
    def chunks(self) -> dict[str, LedgerSpec]:
        return {name: chunk for each in self.drafts for name, chunk in each.chunks.items()}

    def commit(self) -> None:
        """Forget the records that are now safe in chunks."""
        for _, journal, head, _, sealed in self.drafts:
            journal.chunks, journal.table = head["chunks"], head["table"]
            del journal.tail[:sealed]


def prepare(stage: Stage, now: float, packed: list[LedgerSpec] | None = None) -> Write:
    """`packed` is `unwritten_table(stage)`, for a caller that cannot wait for a large one."""
    drafted = draft_stage(stage, now, packed)
    return Write(stage.revision, pack(drafted.head), [drafted])


def draft_stage(
    stage: Stage, now: float, packed: list[LedgerSpec] | None, share: float = 1.0
) -> Draft:
    table = unwritten_table(stage) if packed is None else packed
    drafted = draft(stage.uid, stage.journal, table, share)
    head = {
        "time": now,
        "created": stage.created,
        "opened": stage.opened,
        "rerun": stage.rerun,
        "started": stage.started,
        "deadline": stage.deadline,
        "ending": stage.ending,
        "workersRequested": stage.workers_requested,
        "workers": worker_rows(stage),
        "unpublished": list(stage.unpublished.values()),
        "said": sorted(stage.said),
        "kept": stage.members.kept,
    }
    return drafted._replace(head=head | drafted.head)


def draft(uid: str, journal: Journal, table: list[LedgerSpec], share: float) -> Draft:
    """`share` is how much of an object its newest records may take."""
    *full, rest = _batches(journal.tail, share)
    sealed = [pack(_rows(batch)) for batch in full]
    named = journal.chunks + list(map(_digest, sealed))
    if len(named) > share * _CHUNKS_NAMED:
        sealed.append(pack({"chunks": named}))
        named = [_digest(sealed[-1])]
    head = {
        "chunks": named,
        "table": journal.table or list(map(_digest, table)),
        "records": _rows(rest),
    }
    chunks = {chunk_name(uid, _digest(chunk)): chunk for chunk in (*table, *sealed)}
    return Draft(uid, journal, head, chunks, sum(map(len, full)))


def _batches(records: list[Record], share: float) -> Iterator[list[Record]]:
    """The full ones, and then what is left over, even if that is nothing."""
    first = size = 0
    for end, record in enumerate(records, 1):
        size += len(record.summary or "") if isinstance(record, AttemptRecord) else 0
        if end - first >= share * _CHUNK_RECORDS or size >= share * _CHUNK_CHARACTERS:
            yield records[first:end]
            first, size = end, 0
    yield records[first:]


def unwritten_table(stage: Stage) -> list[LedgerSpec]:
    """One text, cut anywhere: a single row may be too long for an object."""
    if (table := stage.design.table) is None or stage.journal.table:
        return []
    text = json.dumps([table.names, table.rows], separators=(",", ":"), ensure_ascii=False)
    starts = range(0, len(text), _CHUNK_CHARACTERS)
    return [pack(text[start : start + _CHUNK_CHARACTERS]) for start in starts]


def _digest(chunk: LedgerSpec) -> str:
    return hashlib.sha256(chunk.data.encode()).hexdigest()[:16]


class Stored:
    """A ledger as it was read back."""

    def __init__(
        self, uid: str, objects: Mapping[str, LedgerSpec], head: dict[str, Any] | None = None
    ) -> None:
        """`head` is for a step, whose head is part of its workflow's."""
        self._uid, self._objects = uid, objects
        head = head or self._unpack(head_name(uid))
        # Format 1 had no tables and no reruns, and its records lack fields that have defaults.
        self.head: dict[str, Any] = {"opened": head["created"], "rerun": 0, "table": []} | head

    def table(self) -> Table | None:
        """The table as it was when the stage started."""
        parts = [self._unpack(chunk_name(self._uid, digest)) for digest in self.head["table"]]
        if not parts:
            return None
        names, rows = json.loads("".join(parts))
        return Table(tuple(names), rows)

    def tail(self) -> list[Record]:
        return [_record(row) for row in self.head["records"]]

    def records(self) -> Iterator[Record]:
        unread = self.head["chunks"][::-1]
        while unread:
            chunk = self._unpack(chunk_name(self._uid, unread.pop()))
            if isinstance(chunk, dict):
                unread += reversed(chunk["chunks"])
            else:
                yield from map(_record, chunk)
        yield from self.tail()

    def workers(self) -> list[Worker]:
        return workers(self.head["workers"])

    def trace(self) -> Trace:
        head = self.head
        live = [worker.record(head["time"], ended=False) for worker in self.workers()]
        finished = head["ending"][0] if head["ending"] else None
        return trace(head["created"], head["deadline"], finished, [*self.records(), *live])

    def _unpack(self, name: str) -> Any:
        spec = self._objects.get(name)
        if spec is None:
            raise UnreadableLedgerError(f"Ledger {name} is missing. Restore it from a backup.")
        if spec.format > FORMAT:
            raise UnreadableLedgerError(
                f"Ledger {name} has format {spec.format}, and this release of Stretto knows only "
                f"up to {FORMAT}. Upgrade Stretto."
            )
        try:
            return json.loads(zlib.decompress(base64.b64decode(spec.data)))
        except (ValueError, zlib.error) as error:
            raise UnreadableLedgerError(f"Ledger {name} is damaged: {error}") from error


def trace(
    created: float, deadline: float | None, finished: float | None, records: list[Record]
) -> Trace:
    workers = [record for record in records if isinstance(record, WorkerRecord)]
    return Trace(
        created,
        deadline,
        finished,
        sorted(workers, key=lambda worker: int(worker.name.rpartition("-")[2])),
        [record for record in records if isinstance(record, AttemptRecord)],
        [record for record in records if isinstance(record, Decision)],
        [record for record in records if isinstance(record, ForecastRecord)],
        sorted((r for r in records if isinstance(r, StepRecord)), key=lambda step: step.start),
    )


def workers(rows: list[Any]) -> list[Worker]:
    return [
        Worker(
            **{name: row.get(name) for name in _WORKER_FIELDS},
            tariff=Tariff(*row["tariff"]),
            meter=_meter(row.get("meter")),
            carried=row.get("carried", 0.0),
            level=row.get("level", 0),
            running={AttemptId(*key): _attempt(Attempt(*rest)) for key, *rest in row["running"]},
        )
        for row in rows
    ]


def worker_rows(stage: Stage) -> list[dict[str, Any]]:
    return [_worker_row(worker) for worker in stage.workers.values()]


def _worker_row(worker: Worker) -> dict[str, Any]:
    return {name: getattr(worker, name) for name in _WORKER_FIELDS} | {
        "tariff": worker.tariff,
        "meter": worker.meter,
        "carried": worker.carried,
        "level": worker.level,
        "running": [
            (key, a.start, a.credit, a.saved, a.choice, a.fraction, a.mates)
            for key, a in worker.running.items()
        ],
    }


def _attempt(read: Attempt) -> Attempt:
    read.choice, read.mates = _choice(read.choice), tuple(read.mates)
    return read


def _choice(row: Any) -> Choice | None:
    return None if row is None else Choice(tuple(map(tuple, row[0])), row[1])


def _meter(row: list[Any] | None) -> Meter | None:
    """Before format 3 no price changed, and no worker had one."""
    return None if row is None else Meter(row[0], tuple(map(tuple, row[1])))


def _rows(records: list[Record]) -> list[list[Any]]:
    return [[_TAGS[type(record)], *_brief(record)] for record in records]


def _brief(record: Record) -> tuple[Any, ...]:
    """Most attempts are neither tuned nor spread, and there may be a million of them."""
    plain = isinstance(record, AttemptRecord) and not (record.choice or record.mates)
    return record[: AttemptRecord._fields.index("choice")] if plain else record


def _record(row: list[Any]) -> Record:
    record: Record = _KINDS[row[0]](*row[1:])
    if isinstance(record, AttemptRecord) and (record.choice or record.mates):
        record = record._replace(choice=_choice(record.choice), mates=tuple(record.mates))
    if isinstance(record, AttemptRecord | Revocation) and record.failure is not None:
        return record._replace(failure=Failure(*record.failure))
    return record


def pack(value: object) -> LedgerSpec:
    data = zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 3)
    return LedgerSpec(format=FORMAT, data=base64.b64encode(data).decode())
