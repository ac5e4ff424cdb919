"""Programs that conda-forge lacks, unpacked from Debian's packages without root."""

import fcntl
import shutil
import subprocess
import tempfile
from pathlib import Path

from stretto.local.programs import cache_directory


def promtool():
    # It has had a package of its own since Debian 13.
    return _program("promtool", ["promtool", "prometheus"])


def node_exporter():
    return _program("prometheus-node-exporter", ["prometheus-node-exporter"])


def _program(name, packages):
    """The one on PATH, or else the one in the first of `packages` that apt knows."""
    if found := shutil.which(name):
        return Path(found)
    program = cache_directory() / "debian" / name
    program.parent.mkdir(parents=True, exist_ok=True)
    with (program.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            assert shutil.which("apt-get"), f"This test needs {name}. Put it on your PATH."
            with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
                (_unpack(packages, Path(scratch)) / "usr/bin" / name).replace(program)
    return program


def _unpack(packages, scratch):
    # With lists of our own, which need no root and are never out of date.
    (scratch / "lists/partial").mkdir(parents=True)
    options = [f"-oDir::State::lists={scratch}/lists", f"-oDir::Cache={scratch}"]

    def apt(*arguments):
        command = ["apt-get", "--quiet", *options, *arguments]
        return subprocess.run(command, cwd=scratch, capture_output=True, text=True)

    said = apt("update").stderr
    for package in packages:
        if (download := apt("download", package)).returncode == 0:
            subprocess.run(["dpkg-deb", "--extract", *scratch.glob("*.deb"), scratch], check=True)
            return scratch
        said += download.stderr
    raise AssertionError(f"apt could not fetch {' or '.join(packages)}:\n{said}")
