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


class StoppedError(Exception):
    """The attempt was stopped before its commands had all run."""


class LostError(Exception):
    """Another worker of the attempt is gone, through no fault of the member's."""


def size(count: int) -> str:
    """Bytes, in the units of a manifest."""
    unit, scale = next(
        (each for each in (("Gi", 2**30), ("Mi", 2**20)) if count >= each[1]), ("Ki", 2**10)
    )
    return f"{count / scale:.4g}{unit}"


def exit_code(status: int) -> int:
    """`status` is negative for a signal, which is reported as a shell would: 128 + its number."""
    return status if status >= 0 else 128 - status


def exit_error(name: str, status: int, last_words: str) -> AttemptError:
    how = f"exited with code {status}" if status >= 0 else f"was killed by {_signal_name(-status)}"
    message = f"{name} {how}" + (f": {last_words}" if last_words else "")
    return AttemptError("ExitCode", message, exit_code(status))


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
