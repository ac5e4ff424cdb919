"""The program: starts MPI, and makes any rank's failure the whole run's."""

import os
import sys
import traceback

from mpi4py import MPI

from assimilate.errors import BadInputError
from assimilate.options import read_run
from assimilate.step import run_step


def main() -> int:
    comm = MPI.COMM_WORLD
    try:
        run_step(read_run(sys.argv[1:], os.environ), comm)
    except BadInputError as error:
        if comm.rank == 0:
            print(f"assimilate: {error}", file=sys.stderr, flush=True)
        return 2
    except (OSError, MemoryError) as error:
        print(f"assimilate: {type(error).__name__}: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    else:
        return 0
    if comm.size > 1:
        # The other ranks know nothing of this failure, and would wait for this one for ever.
        sys.stderr.flush()
        comm.Abort(1)
    return 1
