"""The one kind of error that a command shows to people."""


class CommandError(Exception):
    """A command cannot go on. The message names the cause and the way out."""
