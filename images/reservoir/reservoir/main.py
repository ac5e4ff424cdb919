"""The program: starts MPI and PETSc, and makes any rank's failure the whole run's."""

import gc
import os
import sys
import traceback

import petsc4py
from mpi4py import MPI

from reservoir.errors import CollectiveError
from reservoir.options import read_run


def main() -> int:
    comm = MPI.COMM_WORLD
    try:
        run = read_run(sys.argv[1:], os.environ)
        # Before anything imports PETSc. Its own handler would report a SIGTERM as a crash.
        petsc4py.init(["reservoir", "-no_signal_handler"])
        from reservoir.member import run_member

        # What is there by now stays to the end, so no collection need look at it.
        gc.freeze()
        gc.enable()
        run_member(run, comm)
    except CollectiveError as error:
        if comm.rank == 0:
            print(f"reservoir: {error}", file=sys.stderr, flush=True)
        return error.exit_code
    except (OSError, MemoryError) as error:
        print(f"reservoir: {type(error).__name__}: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    else:
        return 0
    if comm.size > 1:
        # The other ranks know nothing of this failure, and would wait for this one for ever.
        sys.stderr.flush()
        comm.Abort(1)
    return 1
