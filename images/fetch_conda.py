"""Installs Python with MPICH and numpy. usage: fetch_conda.py CHANNEL PREFIX CACHE [SPEC...]"""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rattler

SPECS = ["python 3.12.*", "mpich", "mpi4py", "numpy", "openpyxl"]
UNUSED = ["include", "share/doc", "share/man", "share/info", "lib/python3.12/idlelib"]


async def fetch(channel: str, prefix: Path, cache: Path, specs: list[str]) -> None:
    # Told the builder's processor, the solver would pick builds that crash on an older node.
    detected = [each.into_generic() for each in rattler.VirtualPackage.detect()]
    machine = [each for each in detected if each.name.normalized not in ("__archspec", "__cuda")]
    gateway = rattler.Gateway(cache_dir=cache / "repodata")
    records = await rattler.solve([channel], specs, gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


def trim(prefix: Path) -> None:
    for directory in [*(prefix / name for name in UNUSED), *prefix.glob("lib/**/numpy/**/tests")]:
        shutil.rmtree(directory, ignore_errors=True)
    for file in [*prefix.rglob("*.a"), *prefix.rglob("*.pyc")]:
        file.unlink()
    # Unchecked, because builders and registries do not all keep the files' times.
    options = ["-q", "-j", "0", "--invalidation-mode", "unchecked-hash", "-x", "/tests?/|lib2to3"]
    python = prefix / "bin/python"
    subprocess.run([python, "-Bm", "compileall", *options, prefix / "lib/python3.12"], check=True)


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), SPECS + sys.argv[4:]))
    trim(Path(sys.argv[2]))
    # rattler's threads can crash an interpreter that shuts down.
    os._exit(0)
