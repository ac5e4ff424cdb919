"""Finding out whether the processes that a test started are still there."""

import psutil

# Prints the pid of a grandchild that has its own session and has lost its parent.
LEAVE_ORPHAN = "(setsid sh -c 'echo $$; exec sleep 600' &)"


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
