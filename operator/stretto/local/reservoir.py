"""The reservoir simulator, the analysis and MPI as commands here, in place of their images."""

import hashlib
import shlex
import tempfile
from pathlib import Path
from typing import Literal

from stretto.local.errors import LocalError
from stretto.local.programs import cache_directory, environment

_SPECS = ["python 3.12.*", "petsc 3.25.* real*", "petsc4py", "mpich", "mpi4py", "numpy", "openpyxl"]

_PACKAGES = Path(__file__).resolve().parents[2]

Mpi = Literal["mpich", "openmpi"]

_MEMORY_ONLY = """\
#!/bin/sh
# Shared memory only: no network port is opened.
export MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=self,sm
"""

_NETWORKED = """\
#!/bin/sh
export MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=self,sm,tcp UCX_NET_DEVICES=lo
# Every worker is on this machine.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl_tcp_if_include=lo
# With one host name for all workers, ranks disagree on who is their neighbour, and hang.
export OMPI_MCA_btl=self,tcp OMPI_MCA_coll=^han
"""

_TUNING = """\
# These hooks serve RDMA alone, and installing them spins for 0.4 s.
export UCX_MEM_EVENTS=no
export OMP_NUM_THREADS="${OMP_NUM_THREADS:-1}"
"""

_SETTINGS = _MEMORY_ONLY + _TUNING

# Isolated, so that neither the user's Python settings nor a member's files are imported.
_RESERVOIR = """\
exec {python} -I -c '
import sys
sys.path.insert(0, sys.argv.pop(1))
import reservoir.__main__
' {source} "$@"
"""

# It reads tables with Stretto's own reader. The package is found without putting its parent on
# the path, where the libraries of another Python may lie.
_ASSIMILATE = """\
exec {python} -I -c '
import importlib.machinery, importlib.util, sys
sys.path.insert(0, sys.argv.pop(1))
found = importlib.machinery.PathFinder.find_spec("stretto", [sys.argv.pop(1)])
sys.modules["stretto"] = importlib.util.module_from_spec(found)
import assimilate.__main__
' {source} {packages} "$@"
"""

# Hydra, MPICH's usual mpiexec, listens on every interface whatever it is told. gforker, its
# one-machine sibling, has no listening socket. Each rank is put under the script below.
_MPIEXEC = """\
left=$#
while [ "$left" -gt 0 ]; do
    case $1 in
        -bind-to|--bind-to) shift 2; left=$((left - 2)); continue ;;  # gforker never binds.
        -genv|-env) words=3 ;;
        -n|-np|-wdir|-path|-maxtime|-genvlist|-envlist) words=2 ;;
        -*) words=1 ;;
        *) break ;;
    esac
    while [ "$words" -gt 0 ] && [ "$left" -gt 0 ]; do
        set -- "$@" "$1"; shift; words=$((words - 1)); left=$((left - 1))
    done
done
if [ "$left" -le 0 ]; then
    echo "usage: mpiexec -n RANKS COMMAND [ARGUMENT...]" >&2
    exit 2
fi
set -- "$@" "${{0%/*}}/../rank"
while [ "$left" -gt 0 ]; do set -- "$@" "$1"; shift; left=$((left - 1)); done
exec {gforker} "$@"
"""

# gforker counts a rank that a signal killed as a success; a shell makes that 128 + the signal.
# SIGINT and SIGQUIT are how gforker ends the ranks that are left when one has failed.
# If a rank's output closes before it is reaped, gforker spins for 1 to 2 s, so that is held open.
_RANK = """\
#!/bin/sh
trap 'kill -KILL $! 2>/dev/null; exit 1' INT QUIT
trap 'kill -TERM $! 2>/dev/null; wait $!; exit' TERM
trap 'while kill -0 $$ 2>/dev/null; do sleep 0.002; done &' EXIT
"$@" &
wait $!
"""


def install() -> list[Path]:
    """Return the directories to put on PATH. They hold `reservoir`, `assimilate`, `mpiexec`."""
    programs = petsc_environment() / "bin"
    python, source = shlex.quote(str(programs / "python")), shlex.quote(str(source_root()))
    gforker = shlex.quote(str(programs / "mpiexec.gforker"))
    analysis = _ASSIMILATE.format(
        python=python,
        source=shlex.quote(str(source_root("assimilate"))),
        packages=shlex.quote(str(_PACKAGES)),
    )
    scripts = {
        "rank": _RANK,
        "bin/mpiexec": _SETTINGS + _MPIEXEC.format(gforker=gforker),
        "bin/reservoir": _SETTINGS + _RESERVOIR.format(python=python, source=source),
        "bin/assimilate": _SETTINGS + analysis,
    }
    return _launchers(scripts)


def install_spanning(mpi: Mpi) -> list[Path]:
    """Like `install`, with `reservoir` and an `mpiexec` that can span workers.

    That listens on every interface, so give the cluster a network namespace of its own.
    """
    programs = petsc_environment(mpi) / "bin"
    python, source = shlex.quote(str(programs / "python")), shlex.quote(str(source_root()))
    settings = _NETWORKED + _TUNING
    return _launchers(
        {
            "bin/mpiexec": f'#!/bin/sh\nexec {shlex.quote(str(programs / "mpiexec"))} "$@"\n',
            "bin/reservoir": settings + _RESERVOIR.format(python=python, source=source),
        }
    )


def _launchers(scripts: dict[str, str]) -> list[Path]:
    # Named by content, so that a checkout and an installed copy do not replace each other's.
    key = hashlib.sha256(repr(scripts).encode()).hexdigest()[:10]
    directory = cache_directory() / "launchers" / f"reservoir-{key}"
    try:
        for name, text in scripts.items():
            if not (directory / name).exists():
                _write_script(directory / name, text)
    except OSError as error:
        raise LocalError(
            f"Cannot write to {directory}: {error.strerror}. "
            "Set STRETTO_CACHE to a directory that you can write to."
        ) from error
    return [directory / "bin"]


def petsc_environment(mpi: Mpi = "mpich") -> Path:
    """The prefix that holds PETSc, MPI and the Python that can import them."""
    if mpi == "mpich":
        return environment("petsc", _SPECS)
    return environment(f"petsc-{mpi}", [mpi if spec == "mpich" else spec for spec in _SPECS])


def source_root(program: str = "reservoir") -> Path:
    """The directory that holds a program's package: a checkout's, or else the wheel's copy."""
    for images in (_PACKAGES / "stretto_images", _PACKAGES.parent / "images"):
        if (images / program / program / "__main__.py").is_file():
            return images / program
    raise LocalError(f"The source of `{program}` is not beside {_PACKAGES}. Reinstall Stretto.")


def _write_script(path: Path, text: str) -> None:
    # By a rename, since another process may be installing or running it at the same time.
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        partial = Path(scratch) / path.name
        partial.write_text(text)
        partial.chmod(0o755)
        partial.replace(path)
