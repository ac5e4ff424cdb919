"""What can be wrong with the run as a whole, and with one member."""


class BadInputError(Exception):
    """Every rank meets it at the same point, so that all can leave in good order."""


class BadMemberError(Exception):
    """The member is dropped. The message says why."""
