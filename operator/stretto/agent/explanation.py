"""The reason and the message for whatever made an attempt fail."""

import logging

from stretto.agent.failure import AttemptError
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import Failure
from stretto.store.interface import BadNameError, StoreError

log = logging.getLogger(__name__)


def explain(error: Exception, workspace: Workspace) -> Failure:
    if isinstance(error, BadNameError):
        return AttemptError("BadInput", f"an output cannot be kept: {error}").failure
    if isinstance(error, StoreError):
        return AttemptError("StoreError", f"the store cannot be written: {error}").failure
    if not isinstance(error, AttemptError):
        if not isinstance(error, OSError):
            log.error("The agent hit a bug", exc_info=error)
        message = f"the worker could not run the member: {error}"
        return AttemptError("WorkerError", message).failure
    failure = error.failure
    if failure.reason in ("ExitCode", "MissingOutput") and workspace.disk_is_full():
        message = f"the worker's disk is full, so set or raise template.disk; {failure.message}"
        return AttemptError("OutOfDisk", message, failure.exit_code).failure
    return failure
