"""Checkpoints behave alike on a volume and in a bucket."""

import json
import threading
import zlib

import pytest

from stretto.agent import snapshots
from stretto.store.checkpoints import AbandonedError, Reach, Snapshot
from stretto.store.interface import Origin
from tests.unit.store.backends import STAGE


@pytest.fixture
def shelf(backend, tmp_path):
    return Shelf(backend, tmp_path)


class Shelf:
    def __init__(self, backend, directory):
        self.backend, self.checkpoints = backend, backend.location.checkpoints(STAGE)
        self.source, self.target = directory / "source", directory / "target"
        self.source.mkdir()
        self.replaced, self.stopped = frozenset(), threading.Event()

    def save(self, attempt, number, text=None, *, unchanged=True, reach=None):
        if text:
            (self.source / "state").write_text(text)
        items = {name: seen.item for name, seen in snapshots.look(self.source).items()}
        origin, wanted = Origin(3, attempt, "spot-1"), threading.Event()
        snapshot = Snapshot(self.source, items, reach or Reach(0, number))
        self.checkpoints.save(origin, number, snapshot, lambda: unchanged, wanted)
        self.checkpoints.prune(origin, self.replaced)

    def restore(self):
        def empty():
            for path in self.target.iterdir():
                path.unlink()

        self.target.mkdir(exist_ok=True)
        if found := self.checkpoints.restore(Origin(3, 9, "w"), self.target, empty, self.stopped):
            self.replaced = found.replaced
        return found and found.name

    def names(self):
        return sorted({name.split("/")[0] for name in self.backend.under("checkpoints/3")})


def test_a_tree_comes_back_with_its_times_modes_and_links(shelf):
    (shelf.source / "ranks/empty").mkdir(parents=True)
    (shelf.source / "ranks/0 a.bin").write_bytes(b"\0" * 3_000_000)
    (shelf.source / "_manifest.json").write_text("the program's own")
    (shelf.source / "_manifest.json").chmod(0o755)
    (shelf.source / "latest").symlink_to(shelf.source / "ranks")
    shelf.save(0, 1)

    assert shelf.restore() == "0-spot-1-1"

    def items(directory):
        return {name: seen.item for name, seen in snapshots.look(directory).items()}

    assert items(shelf.target) == items(shelf.source)
    assert (shelf.target / "latest").resolve() == shelf.target / "ranks"
    assert (shelf.target / "latest/0 a.bin").read_bytes() == b"\0" * 3_000_000


def test_a_member_that_never_saved_has_nothing_to_restore(shelf):
    assert shelf.restore() is None


def test_two_are_kept_and_the_newest_is_restored(shelf):
    for number in (8, 9, 10):
        shelf.save(0, number, f"step {number}")
    assert shelf.names() == ["0-spot-1-10", "0-spot-1-9"]
    assert shelf.restore() == "0-spot-1-10"


def test_one_that_changed_while_it_was_copied_leaves_nothing(shelf):
    shelf.save(0, 1, "whole")
    with pytest.raises(AbandonedError):
        shelf.save(0, 2, "torn", unchanged=False)
    assert shelf.names() == ["0-spot-1-1"]


def manifest(items):
    rest = {"crc32": {"state": zlib.crc32(b"later")}, "progress": 0, "seconds": 9}
    return {"_manifest.json": json.dumps({"items": items} | rest).encode()}


FILE, LINK = [33188, 5, 0, ""], [41471, 0, 0, ".."]


@pytest.mark.parametrize(
    ("left", "restored"),
    [
        (manifest({"state": FILE}) | {"files/state": b"later"}, "later"),
        ({"files/state": b"no manifest yet"}, "whole"),
        (manifest({"state": FILE}), "whole"),
        (manifest({"state": FILE}) | {"files/state": b"cut"}, "whole"),
        (manifest({"state": FILE}) | {"files/state": b"l\0ter"}, "whole"),
        ({"_manifest.json": b'{"items": {"sta'}, "whole"),
        (manifest({"../out": FILE}), "whole"),
        (manifest({"a": LINK, "a/b": LINK}), "whole"),
    ],
)
def test_the_one_before_stands_in_for_one_that_is_cut_off_or_damaged(shelf, left, restored):
    shelf.save(0, 1, "whole")
    for name, content in left.items():
        shelf.backend.write(f"checkpoints/3/0-spot-1-2/{name}", content)

    shelf.restore()
    assert {path.name: path.read_text() for path in shelf.target.iterdir()} == {"state": restored}


@pytest.mark.parametrize(
    ("first", "rival", "restored"),
    [
        (Reach(0, 900), Reach(0, 60), "first"),
        (Reach(0, 60), Reach(0, 900), "rival"),
        (Reach(0.3, 900), Reach(0.8, 600), "rival"),
    ],
)
def test_of_two_attempts_the_one_that_came_further_is_restored(shelf, first, rival, restored):
    shelf.save(1, 1, "rival", reach=rival)
    shelf.save(0, 7, "first", reach=first)
    shelf.restore()
    assert (shelf.target / "state").read_text() == restored


def test_an_attempt_removes_what_it_found_but_not_what_its_rival_has_saved_since(shelf):
    shelf.save(0, 1, "found")
    shelf.restore()
    shelf.save(0, 2, "saved since")
    for number in (1, 2, 3):
        shelf.save(1, number, "own")
    assert shelf.names() == ["0-spot-1-2", "1-spot-1-2", "1-spot-1-3"]


def test_restoring_can_be_stopped(shelf):
    shelf.save(0, 1, "whole")
    shelf.stopped.set()
    with pytest.raises(AbandonedError):
        shelf.restore()


def test_clearing_leaves_nothing(shelf):
    shelf.save(0, 1, "whole")
    shelf.checkpoints.clear(3)
    shelf.checkpoints.clear(3)
    assert shelf.names() == []
