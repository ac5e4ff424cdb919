"""What every kind of store must do. A new kind adds itself to `backend`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from stretto.client.remains import Remains
from stretto.store import layout
from stretto.store.interface import FormatError, Origin, StoreError
from stretto.store.layout import FORMAT, AttemptFile
from tests.unit.store.backends import STAGE

FIRST, SECOND = Origin(7, 0, "a"), Origin(7, 1, "b")


def test_outputs_appear_only_when_published_by_any_worker(backend, stage):
    files = {"a.txt": b"1", "deep/er/b c.bin": b"\xff"}
    stage(FIRST, files)
    assert backend.under("members") == {}
    other = backend.connect()
    assert other.publish(FIRST)
    other.flush()
    assert backend.outputs(7) == files
    assert backend.under("staged") == {}


@pytest.mark.parametrize("files", [{"out": b"first"}, {}])
def test_a_published_member_is_never_replaced(backend, stage, files):
    stage(FIRST, files)
    stage(SECOND, {"out": b"second"})
    assert all(backend.connect().publish(origin) for origin in (FIRST, FIRST, SECOND))
    assert backend.outputs(7) == files
    assert backend.under("staged") == {}


@pytest.mark.parametrize(("winner", "loser"), [(FIRST, SECOND), (SECOND, FIRST)])
def test_the_store_alone_tells_which_of_two_successes_counts(backend, stage, winner, loser):
    store, time = backend.connect(), "2026-01-01T00:00:00Z"
    record = {"parameters": {}, "pool": "p", "startTime": time, "endTime": time}
    for origin in (winner, loser):
        stage(origin, {"out": b""})
        store.record(origin, record | {"outcome": "succeeded"}, b"")
    store.publish(winner)
    for origin in (winner, loser):
        store.discard(origin)

    assert Remains(backend.location.files(), STAGE).member(7).winner.attempt == winner.attempt


def test_workers_may_race_to_publish_the_winner(backend, stage):
    for member in range(8):
        stage(Origin(member, 0, "w"), dict.fromkeys("abc", b"loser"))
        stage(winner := Origin(member, 1, "w"), dict.fromkeys("ab", b"winner"))
        stores = [backend.connect() for _ in range(4)]
        with ThreadPoolExecutor(4) as threads:
            assert all(
                threads.map(lambda store, origin: store.publish(origin), stores, [winner] * 4)
            )
        assert backend.outputs(member) == dict.fromkeys("ab", b"winner")


def test_readers_see_published_members_only(backend, stage):
    files = backend.location.files()
    assert layout.all_published(files, STAGE) == {}
    for member in (1, 10, 2):
        stage(Origin(member, 0, "w"), {"b/_manifest.json": b"{}", "a": b""})
    for member in (1, 10):
        backend.connect().publish(Origin(member, 0, "w"))
    top = f"{STAGE}/members/1"
    assert layout.published(files, STAGE, 1) == [(f"{top}/a", 0), (f"{top}/b/_manifest.json", 2)]
    assert layout.all_published(files, STAGE) == {
        member: layout.published(files, STAGE, member) for member in (1, 10)
    }
    assert list(layout.all_published(files, STAGE, {10, 2})) == [10]


def test_a_failed_attempt_keeps_files_beside_its_log(backend, tmp_path):
    (tmp_path / "report").write_text("diverged")
    origin = Origin(7, 12, "pod.log-1")
    kept = {"out": tmp_path, "out/CASE.json": tmp_path / "report"}
    backend.connect().record(origin, {}, b"", kept)
    files = backend.location.files()
    found = {
        layout.parse_attempt_file(STAGE, entry.path): b"".join(files.read(entry.path))
        for entry in files.list(layout.attempts_directory(STAGE, 7))
    }
    assert found == {
        AttemptFile(origin, "log"): b"",
        AttemptFile(origin, "record"): b"{}\n",
        AttemptFile(origin, "kept", "out/CASE.json"): b"diverged",
    }


def test_a_kept_file_that_cannot_be_stored_costs_neither_log_nor_record(backend, tmp_path):
    with pytest.raises(StoreError, match="vanished"):
        backend.connect().record(FIRST, {}, b"log", {"a": tmp_path / "vanished"})
    assert backend.under("attempts/7") == {"0-a.log": b"log", "0-a.json": b"{}\n"}


def test_a_record_is_never_seen_half_written(backend):
    store, files = backend.connect(), backend.location.files()
    record = {"summary": "x" * 200_000}
    store.record(FIRST, record, b"")
    with ThreadPoolExecutor(1) as threads:
        writes = [threads.submit(store.record, FIRST, record, b"") for _ in range(20)]
        while not writes[-1].done():
            assert json.loads(b"".join(files.read(layout.record_path(STAGE, FIRST)))) == record
    writes[-1].result()


def test_discarded_outputs_are_gone(backend, stage):
    stage(FIRST, {"out": b"1"})
    store = backend.connect()
    store.discard(FIRST)
    store.discard(FIRST)
    assert not store.publish(FIRST)
    assert backend.under("staged") == backend.under("members") == {}


def test_discarding_spares_what_was_published(backend, stage):
    stage(FIRST, {"out": b"1"})
    backend.connect().publish(FIRST)
    backend.connect().discard(FIRST)
    assert backend.outputs(7) == {"out": b"1"}


def test_staging_again_replaces_all_that_was_staged(backend, stage):
    stage(FIRST, {"old": b"1"})
    stage(FIRST, {"new": b"2"})
    backend.connect().publish(FIRST)
    assert backend.outputs(7) == {"new": b"2"}


def test_half_staged_outputs_cannot_be_published(backend, tmp_path):
    (tmp_path / "there").write_text("1")
    store = backend.connect()
    with pytest.raises(StoreError):
        store.stage(FIRST, {"a": tmp_path / "there", "b": tmp_path / "vanished"})
    assert not store.publish(FIRST)
    assert backend.under("staged") == {}


def test_a_benchmark_keeps_its_record_apart_from_the_attempt(backend):
    store = backend.connect()
    store.record(FIRST, {"outcome": "failed"}, b"\xff log")
    store.record(FIRST._replace(benchmark=True), {}, b"short")
    files = backend.under("attempts/7")
    assert json.loads(files["0-a.json"]) == {"outcome": "failed"}
    assert (files["0-a.log"], files["benchmark-0-a.log"]) == (b"\xff log", b"short")


@pytest.mark.parametrize(
    ("marker", "advice"), [(b'{"format": %d}' % (FORMAT + 1), "Upgrade"), (b"?", "damaged")]
)
def test_an_unknown_format_is_refused(backend, marker, advice):
    backend.connect().open()
    backend.write("format.json", marker)
    with pytest.raises(FormatError, match=advice):
        backend.connect().stage(FIRST, {})


def test_a_store_that_is_away_is_an_error_until_it_is_back(backend):
    store = backend.connect()
    store.open()
    backend.remove()
    for call in (store.publish, store.publish, lambda origin: store.stage(origin, {})):
        with pytest.raises(StoreError):
            call(FIRST)
    backend.restore()
    store.stage(FIRST, {})
    assert store.publish(FIRST)
