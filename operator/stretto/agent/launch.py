"""The command lines and the environment of an attempt."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Final, NamedTuple

from stretto.agent import devices
from stretto.agent.failure import AttemptError
from stretto.agent.filling import Filling
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import AttemptId, Start, Work
from stretto.parameters import names

THREAD_VARIABLES: Final = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "JULIA_NUM_THREADS",
    "RAYON_NUM_THREADS",
)

# Each mpiexec believes that it has the machine to itself, and would pin its ranks from core 0 up.
# Variables say otherwise to every implementation at once, and yield to flags in `mpi.args`.
_MPI_DEFAULTS: Final = {
    "HYDRA_BINDING": "none",
    "I_MPI_PIN": "0",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    # Open MPI counts physical cores, where Kubernetes counts hardware threads.
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}

_RANK_DID_NOT_START: Final = (
    "execvp error on file",
    "was unable to launch the specified application",
    "was unable to find the specified executable",
    'via the "execve" system call but failed',
)

_SEED_MASK: Final = 2**31 - 1
_LONGEST_SHOWN: Final = 80


class Command(NamedTuple):
    name: str
    """What a message calls it."""
    words: list[str]
    launcher: tuple[str, ...] = ()
    """`mpiexec` and its arguments, if it runs as ranks."""

    @property
    def line(self) -> list[str]:
        return [*self.launcher, *self.words]


class Commands(NamedTuple):
    setup: list[Command]
    main: Command
    finish: list[Command]

    def in_order(self) -> list[Command]:
        return [*self.setup, self.main, *self.finish]


def member_seed(stage_seed: int, member: int) -> int:
    """A permutation of 1 to 2³¹ - 1 that the stage's seed picks, so members never collide.

    0 is left out because many programs take it to mean "seed from the clock".
    """
    digest = hashlib.sha256(str(stage_seed).encode()).digest()
    keys = [int.from_bytes(digest[start : start + 4], "big") for start in range(0, 16, 4)]
    seed = member + 1
    while True:
        for key in keys:
            # Each step can be undone: an exclusive or, an odd multiplier, a shift folded in.
            seed = ((seed ^ key) * 0x2C1B3C6D) & _SEED_MASK
            seed ^= seed >> 15
        if seed:
            return seed


def tuned(work: Work, order: Start) -> Work:
    """The work as it is for one attempt."""
    if not (order.cores or order.fraction):
        return work
    fraction = order.fraction or work.benchmark_fraction
    return replace(work, cores=order.cores or work.cores, benchmark_fraction=fraction)


def ranks(work: Work) -> int:
    return max(1, work.cores // work.mpi.threads_per_rank) if work.mpi else 1


def environment(
    inherited: Mapping[str, str],
    work: Work,
    order: Start,
    workspace: Workspace,
    filling: Filling,
    slot: int,
) -> dict[str, str]:
    attempt = order.attempt
    own = {name: filling.text(value, f"env.{name}") for name, value in work.env.items()}
    variables = (_MPI_DEFAULTS if work.mpi else {}) | dict(inherited) | own
    variables |= devices.variables(work, slot, variables)
    variables |= {names.variable(name): value for name, value in filling.parameters.items()}
    threads = str(work.mpi.threads_per_rank if work.mpi else work.cores)
    # Libraries fall back on OMP_NUM_THREADS, so whoever sets that one means it for them all.
    if variables.get("OMP_NUM_THREADS", "").isdecimal():
        threads = variables["OMP_NUM_THREADS"]
    for name in THREAD_VARIABLES:
        variables.setdefault(name, threads)
    variables.pop("STRETTO_FRACTION", None)
    if attempt.benchmark:
        variables["STRETTO_FRACTION"] = str(work.benchmark_fraction)
    return variables | {
        "PWD": str(workspace.directory),
        "STRETTO_MEMBER": str(attempt.member),
        "STRETTO_ATTEMPT": str(attempt.attempt),
        "STRETTO_CYCLE": str(work.cycle),
        "STRETTO_SEED": str(member_seed(work.seed, attempt.member)),
        "STRETTO_CORES": str(work.cores),
        "STRETTO_PROGRESS": str(workspace.progress_file),
        "STRETTO_CHECKPOINT": str(workspace.checkpoint),
        "STRETTO_CHECKPOINT_INTERVAL": f"{max(order.checkpoint_interval, 1):.0f}",
        "STRETTO_SUMMARY": str(workspace.summary_file),
    }


def commands(work: Work, attempt: AttemptId, filling: Filling) -> Commands:
    def step(field: str, index: int, template: tuple[str, ...]) -> Command:
        words = filling.words(template, f"{field}[{index}]")
        line = shlex.join(words)
        shown = line if len(line) <= _LONGEST_SHOWN else f"{line[:_LONGEST_SHOWN]}..."
        return Command(f"the {field} command `{shown}`", words)

    launcher: tuple[str, ...] = ()
    if work.mpi:
        launcher = ("mpiexec", "-n", str(ranks(work)), *filling.words(work.mpi.args, "mpi.args"))
    words = filling.words((attempt.benchmark and work.benchmark_command) or work.command, "command")
    # After only part of the work, what `finish` expects would not be there.
    partial = attempt.benchmark and (work.benchmark_fraction < 1 or work.benchmark_command)
    finish = () if partial else work.finish
    return Commands(
        [step("setup", *each) for each in enumerate(work.setup)],
        Command("the command", words, launcher),
        [step("finish", *each) for each in enumerate(finish)],
    )


def check_program(command: list[str], variables: Mapping[str, str], directory: Path) -> None:
    # mpiexec would report a missing program as the member's own exit code.
    program = str(directory / command[0]) if "/" in command[0] else command[0]
    found = shutil.which(program, path=variables.get("PATH", os.defpath))
    if found is None:
        raise cannot_start(command[0], "no such executable file")
    if (interpreter := _interpreter(Path(found))) and not os.access(interpreter, os.X_OK):
        raise cannot_start(command[0], f"its interpreter {interpreter!r} is missing")


def _interpreter(program: Path) -> str | None:
    try:
        with program.open("rb") as file:
            shebang = re.match(rb"#![ \t]*(/[^ \t\n\0]+)", file.read(256))
    except OSError:
        return None
    return os.fsdecode(shebang[1]) if shebang else None


def cannot_start(program: str, cause: str, command: str = "the command") -> AttemptError:
    advice = (
        "A template with `mpi` needs an image with mpiexec on its PATH."
        if program == "mpiexec"
        else "Check that the image has it, and its interpreter if it is a script. "
        "No shell is involved, so each argument is an item of its own in `command`."
    )
    message = f"cannot start {program!r} for {command}: {cause}. {advice}"
    return AttemptError("CannotStart", message)


def rank_did_not_start(stderr: str) -> bool:
    """Whether this is how MPICH or Open MPI says that it could not execute the program."""
    words = " ".join(stderr.split())
    return any(phrase in words for phrase in _RANK_DID_NOT_START)
