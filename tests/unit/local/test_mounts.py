from pathlib import Path

import pytest

from stretto.local.mounts import Mounts

MOUNTS = Mounts(
    {
        "/data/": Path("/real/data"),
        "/data/in": Path("/real/inputs"),
        "/real": Path("/elsewhere"),
        "/dev/shm": Path("/real/shm"),
        "/tmp": Path("/real/tmp"),
        "/dev/termination-log": Path("/real/last-words"),
    }
)


@pytest.mark.parametrize(
    ("text", "rewritten"),
    [
        ("/data", "/real/data"),
        ("--out=/data/x", "--out=/real/data/x"),
        ("/data/in/x:/data/inner", "/real/inputs/x:/real/data/inner"),
        ("cat '/data/a' >/data/b", "cat '/real/data/a' >/real/data/b"),
        ("file:///data/x ${X:-/data}", "file:///real/data/x ${X:-/real/data}"),
        ("/dev/termination-log", "/real/last-words"),
    ],
)
def test_a_mount_path_is_rewritten_once_by_its_longest_match(text, rewritten):
    assert MOUNTS.rewrite(text) == rewritten


@pytest.mark.parametrize(
    "text",
    ["/database", "/data.csv", "/srv/data", "./data", "${HOME}/data", "s3://data/x", "*/data"],
)
def test_a_part_of_another_path_is_left_alone(text):
    assert MOUNTS.rewrite(text) == text


def test_system_paths_are_left_alone_even_when_mounted():
    assert MOUNTS.rewrite("/dev/shm/x /tmp/script") == "/dev/shm/x /tmp/script"
