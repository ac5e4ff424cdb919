"""The error that stops the operator from starting."""


class StartupError(Exception):
    """Its text names the cause and the way out."""
