"""Checkpoints behave alike on a volume and in a bucket."""

import threading

import pytest

from stretto.agent import snapshots
from stretto.store.checkpoints import AbandonedError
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

    def save(self, attempt, number, text=None, *, unchanged=True):
        if text:
            (self.source / "state").write_text(text)
        items = {name: seen.item for name, seen in snapshots.look(self.source).items()}
        origin, wanted = Origin(3, attempt, "spot-1"), threading.Event()
        self.checkpoints.save(origin, number, self.source, items, lambda: unchanged, wanted)

    def restore(self):
        def empty():
            for path in self.target.iterdir():
                path.unlink()

        self.target.mkdir(exist_ok=True)
        return self.checkpoints.restore(3, self.target, empty)

    def names(self):
        return sorted({name.split("/")[0] for name in self.backend.under("checkpoints/3")})


def test_a_tree_comes_back_with_its_times_modes_and_links(shelf):
    (shelf.source / "ranks/empty").mkdir(parents=True)
    (shelf.source / "ranks/0 a.bin").write_bytes(b"\0" * 3_000_000)
    (shelf.source / "_manifest.json").write_text("the program's own")
    (shelf.source / "_manifest.json").chmod(0o755)
    (shelf.source / "latest").symlink_to("ranks")
    shelf.save(0, 1)

    assert shelf.restore() == "0-spot-1-1"

    def items(directory):
        return {name: seen.item for name, seen in snapshots.look(directory).items()}

    assert items(shelf.target) == items(shelf.source)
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


@pytest.mark.parametrize(
    "left",
    [
        {"files/state": b"no manifest yet"},
        {"_manifest.json": b'{"items": {"state": [33188, 5, 0, ""]}}'},
        {"_manifest.json": b'{"items": {"state": [33188, 5, 0, ""]}}', "files/state": b"cut"},
        {"_manifest.json": b'{"items": {"sta'},
        {"_manifest.json": b'{"items": {"../out": [33188, 0, 0, ""]}}'},
        {"_manifest.json": b'{"items": {"a": [41471, 0, 0, ".."], "a/b": [41471, 0, 0, "c"]}}'},
    ],
)
def test_the_one_before_stands_in_for_one_that_is_cut_off_or_damaged(shelf, left):
    shelf.save(0, 1, "whole")
    for name, content in left.items():
        shelf.backend.write(f"checkpoints/3/0-spot-1-2/{name}", content)

    assert shelf.restore() == "0-spot-1-1"
    assert {path.name: path.read_text() for path in shelf.target.iterdir()} == {"state": "whole"}


def test_an_attempt_that_was_replaced_cannot_displace_its_successor(shelf):
    shelf.save(1, 1, "successor")
    for number in (5, 6, 7):
        shelf.save(0, number, "cut off")
    shelf.restore()
    assert (shelf.target / "state").read_text() == "successor"


def test_clearing_leaves_nothing(shelf):
    shelf.save(0, 1, "whole")
    shelf.checkpoints.clear(3)
    shelf.checkpoints.clear(3)
    assert shelf.names() == []
