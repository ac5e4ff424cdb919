"""Why an attempt failed."""

import signal

from stretto.dispatch.protocol import Failure

_LONGEST_MESSAGE = 2000


class AttemptError(Exception):
    def __init__(self, reason: str, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        # File names need not be UTF-8, and the message ends up in the API server.
        text = message.encode(errors="replace").decode()
        self.failure = Failure(reason, exit_code, text[:_LONGEST_MESSAGE])


def exit_error(status: int, stderr: str) -> AttemptError:
    """`status` is negative for a signal, which is reported as a shell would: 128 + its number."""
    if status >= 0:
        code, how = status, f"exited with code {status}"
    else:
        code, how = 128 - status, f"was killed by {_signal_name(-status)}"
    return AttemptError("ExitCode", f"the command {how}" + (f": {stderr}" if stderr else ""), code)


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
