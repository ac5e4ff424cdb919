"""The reservoir simulator: its share of time outside PETSc and numpy, and its speed-up on 2 ranks.

The share is of CPU time, on 1 rank. A Python profiler cannot see numpy's operators or petsc4py's
calls, so glibc's `sprofil` samples the native program counter. A sample is inside if it falls in
the machine code of PETSc, petsc4py, numpy or their BLAS. All else is outside: the interpreter, even
where it runs numpy's Python, and libc, libm and MPI, even where PETSc or numpy called them.

Sampling runs from the end of start-up, which is Python, the imports, and starting MPI and PETSc, to
the last output file. A second figure includes start-up, and counts all of it as outside.

The speed-up is of the whole command's wall time, with start-up and output. Both sides run under
the local `mpiexec`, in turns.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.speed.results import Panel, Result, Row
from stretto.cli.demo.specs import COMMAND
from stretto.local import reservoir

_LARGE = ["reservoir", "--grid", "40x40x40"]
# A member is too short for one run to give enough samples.
_MEMBERS_A_ROUND = 2

# For the Python that has PETSc. Its arguments are the simulator's source, and then its options.
_SAMPLER = """
import ctypes, gc, json, re, signal, sys, time
sys.path.insert(0, sys.argv.pop(1))
gc.disable()
import reservoir.main, petsc4py
petsc4py.init(["reservoir", "-no_signal_handler"])
import numpy.random, reservoir.member
startup = time.process_time()

class Region(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_void_p), ("size", ctypes.c_size_t),
                ("start", ctypes.c_size_t), ("scale", ctypes.c_ulong)]

def region(start, bins, scale):
    counts = (ctypes.c_uint * bins)()
    return Region(ctypes.addressof(counts), ctypes.sizeof(counts), start, scale), counts

PAGE, inside = 4096, []
for line in open("/proc/self/maps"):
    span, mode, *_, path = line.split(maxsplit=5)
    if "x" in mode and re.search(r"/site-packages/(numpy|petsc4py)/|/lib(petsc|openblas)", path):
        inside.append([int(address, 16) // PAGE for address in span.split("-")])

# One region over them all, with a count for each page. Given several, glibc counts a sample as in
# none whenever the one before was in another.
first, last = inside[0][0], inside[-1][1]
libraries, pages = region(first * PAGE, last - first, 65536 * 4 // PAGE)
overflow, elsewhere = region(0, 1, 2)  # By sprofil's convention, this gets every other sample.
PROF_UINT = 1
if ctypes.CDLL(None).sprofil((Region * 2)(libraries, overflow), 2, None, PROF_UINT):
    sys.exit("Cannot sample PETSc and numpy with sprofil.")
signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)  # As often as the kernel's tick allows.
began = time.process_time()
code = reservoir.main.main()
seconds = time.process_time() - began
signal.setitimer(signal.ITIMER_PROF, 0)
within = sum(sum(pages[start - first : end - first]) for start, end in inside)
print(json.dumps([startup, seconds, within, sum(pages) + elsewhere[0] - within]))
sys.exit(code)
"""


class Profile(NamedTuple):
    """CPU seconds of start-up and of the rest, and the samples of the rest."""

    startup: float
    seconds: float
    inside: int
    outside: int

    @property
    def share(self) -> float:
        return self.outside / (self.inside + self.outside)

    @property
    def share_with_startup(self) -> float:
        return (self.startup + self.share * self.seconds) / (self.startup + self.seconds)


def install() -> None:
    reservoir.install()


def run(rounds: int) -> Result:
    # Unmeasured: it leaves the libraries in the page cache, and the bytecode compiled.
    _launch(2, COMMAND)
    members = [profile(COMMAND[1:]) for _ in range(rounds * _MEMBERS_A_ROUND)]
    large = profile(_LARGE[1:])
    pairs = [(_wall_time(1), _wall_time(2)) for _ in range(rounds)]
    one, two = (list(times) for times in zip(*pairs, strict=True))
    alone, together = statistics.median(one), statistics.median(two)
    return Result(
        rows=[
            _share_row("the demo's member", members),
            _share_row("40³", [large]),
            Row(
                case="Reservoir simulator, 40³: speed-up on 2 ranks",
                stretto=f"{alone / together:.2f}×, in {together:.1f} s",
                beside=f"1 rank: {alone:.1f} s",
                target="none",
                met=None,
            ),
        ],
        panels=[Panel("Reservoir simulator, 40³", "s", {"1 rank": one, "2 ranks": two})],
    )


def profile(options: Sequence[str]) -> Profile:
    python = str(reservoir.petsc_environment() / "bin" / "python")
    log = _launch(1, [python, "-I", "-c", _SAMPLER, str(reservoir.source_root()), *options])
    return Profile(*json.loads(log.splitlines()[-1]))


def _share_row(size: str, profiles: Sequence[Profile]) -> Row:
    total = Profile(*map(sum, zip(*profiles, strict=True)))
    return Row(
        case=f"Reservoir simulator, {size}: time outside PETSc and numpy",
        stretto=f"{total.share:.1%} of {total.seconds / len(profiles):.2f} s",
        beside=f"with {total.startup / len(profiles):.2f} s of start-up: "
        f"{total.share_with_startup:.0%}",
        target="none",
        met=None,
    )


def _wall_time(ranks: int) -> float:
    began = time.perf_counter()
    _launch(ranks, _LARGE)
    return time.perf_counter() - began


def _launch(ranks: int, command: Sequence[str]) -> str:
    # Nothing is inherited, so that no PETSC_OPTIONS or STRETTO_FRACTION changes what is measured.
    environment = {"PATH": os.pathsep.join([*map(str, reservoir.install()), os.defpath])}
    with tempfile.TemporaryDirectory(prefix="stretto-speed-") as directory:
        return subprocess.check_output(
            ["mpiexec", "-n", str(ranks), *command], cwd=directory, env=environment, text=True
        )
