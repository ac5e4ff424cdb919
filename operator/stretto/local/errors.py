"""The one kind of error that the local cluster shows to people."""


class LocalError(Exception):
    """Something could not be installed, started or stopped. The message says what to do."""
