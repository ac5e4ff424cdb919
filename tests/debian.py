"""Programs that conda-forge lacks, unpacked from Debian's packages without root."""

import fcntl
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from stretto.local.programs import cache_directory

# Nothing has run ldconfig or update-alternatives, and Open MPI must be told where it has moved.
_RELOCATED = """\
#!/bin/sh
root={root}
for each in "$root"/lib/*-linux-gnu "$root"/usr/lib/*-linux-gnu "$root"/usr/lib/*-linux-gnu/*/; do
    LD_LIBRARY_PATH=${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}$each
done
export LD_LIBRARY_PATH OPAL_DESTDIR="$root" PMIX_DESTDIR="$root"
exec "$root/usr/bin/{name}" "$@"
"""


def promtool():
    # It has had a package of its own since Debian 13.
    return _program("promtool", ["promtool", "prometheus"])


def node_exporter():
    return _program("prometheus-node-exporter", ["prometheus-node-exporter"])


def opm():
    """A directory that holds OPM's `flow` and `summary`, and not the mpiexec that they bring."""
    if found := shutil.which("flow"):
        return Path(found).parent

    def fetch(scratch, place):
        apt, _ = _apt(scratch)
        packages = "libopm-simulators-bin", "libopm-common-bin"
        done = apt("install", "--download-only", "--no-install-recommends", "--yes", *packages)
        assert done.returncode == 0, f"apt could not fetch OPM Flow:\n{done.stderr}"
        root = scratch / "root"
        for package in scratch.glob("archives/*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
        (root / "launchers").mkdir()
        for name in ("flow", "summary"):
            launcher = root / "launchers" / name
            launcher.write_text(_RELOCATED.format(root=shlex.quote(str(place)), name=name))
            launcher.chmod(0o755)
        return root

    return _cached("flow", fetch) / "launchers"


def _program(name, packages):
    """The one on PATH, or else the one in the first of `packages` that apt knows."""
    if found := shutil.which(name):
        return Path(found)
    return _cached(name, lambda scratch, _: _unpack(packages, scratch) / "usr/bin" / name)


def _cached(name, fetch):
    """`fetch` gets a scratch directory and the final place, and returns what is to go there."""
    place = cache_directory() / "debian" / name
    place.parent.mkdir(parents=True, exist_ok=True)
    with (place.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not place.exists():
            assert shutil.which("apt-get"), f"This test needs {name}. Put it on your PATH."
            with tempfile.TemporaryDirectory(dir=place.parent) as scratch:
                fetch(Path(scratch), place).replace(place)
    return place


def _apt(scratch):
    """apt-get with lists of its own, which need no root; and its complaints on fetching those."""
    (scratch / "lists/partial").mkdir(parents=True)
    (scratch / "archives/partial").mkdir(parents=True)
    options = [
        f"-oDir::State::lists={scratch}/lists",
        f"-oDir::Cache={scratch}",
        f"-oDir::Cache::archives={scratch}/archives",
        "-oDebug::NoLocking=true",
    ]

    def apt(*arguments):
        command = ["apt-get", "--quiet", *options, *arguments]
        return subprocess.run(command, cwd=scratch, capture_output=True, text=True)

    return apt, apt("update").stderr


def _unpack(packages, scratch):
    apt, said = _apt(scratch)
    for package in packages:
        if (download := apt("download", package)).returncode == 0:
            subprocess.run(["dpkg-deb", "--extract", *scratch.glob("*.deb"), scratch], check=True)
            return scratch
        said += download.stderr
    raise AssertionError(f"apt could not fetch {' or '.join(packages)}:\n{said}")
