"""A reader's machine: a copy of the repository, and what a page has them install."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

from stretto.local import cluster, programs, prometheus, reservoir, s3
from tests import debian
from tests.cluster.chart.helm import Helm
from tests.docs.pages import ROOT


def _libraries():
    """Those that pages name beside Stretto's own. What they depend on is among Stretto's."""
    place = programs.cache_directory() / f"libraries-{sysconfig.get_config_var('SOABI')}"
    if not place.exists():
        with tempfile.TemporaryDirectory(dir=place.parent) as scratch:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*pip, f"--target={scratch}/new", "pandas", "resfo"], check=True)
            Path(scratch, "new").replace(place)
    return place


# Each gives a directory, for the PATH or for Python.
EXTRAS = {
    "flow": debian.opm,
    "helm": lambda: Helm(ROOT).program.parent,
    "promtool": lambda: debian.promtool().parent,
    "libraries": _libraries,
}


def prepare(directory, needs):
    """Returns the copy, and the variables of a shell in it. Nothing can be downloaded later."""
    for part in (cluster, prometheus, reservoir, s3):
        part.install()
    extras = {name: EXTRAS[name]() for name in needs}
    copy = directory / "stretto"
    _copy(copy)
    _borrow_environment(copy / ".venv", extras.pop("libraries", ""))
    # Not the tests' own programs, so that a page which forgets to activate fails.
    ours = Path(sysconfig.get_path("scripts"))
    path = [each for each in os.get_exec_path() if Path(each) != ours]
    (directory / "tmp").mkdir()
    return copy, {
        "PATH": os.pathsep.join(map(str, [*extras.values(), *path, "/usr/sbin", "/sbin"])),
        "HOME": str(directory / "home"),
        "TMPDIR": str(directory / "tmp"),
        "LANG": "C.UTF-8",
        "KUBECONFIG": str(directory / "no-cluster"),
        "STRETTO_CACHE": str(programs.cache_directory()),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "FILES": str(copy / "tests/docs/files"),
    } | {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}


def _copy(copy):
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, copy / name)


def _borrow_environment(directory, libraries):
    """What `make install` leaves. It reads the tests' packages, and pip cannot change those."""
    venv.create(directory, symlinks=True)
    (packages,) = directory.glob("lib/python*/site-packages")
    lines = [f"import site; site.addsitedir({each!r})" for each in site.getsitepackages()]
    (packages / "borrowed.pth").write_text("\n".join([*lines, str(libraries)]))
    for name in ("stretto", "kubectl-stretto", "stretto-agent", "pip", "pytest"):
        text = Path(sysconfig.get_path("scripts"), name).read_text()
        script = directory / "bin" / name
        script.write_text(f"#!{directory}/bin/python\n" + text.partition("\n")[2])
        script.chmod(0o755)
    (directory / "installed").touch()
