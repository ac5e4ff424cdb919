"""Failures that every rank meets at the same point, so that all can leave in good order."""


class CollectiveError(Exception):
    exit_code: int


class BadInputError(CollectiveError):
    exit_code = 2


class NotConvergedError(CollectiveError):
    exit_code = 3


class StoppedError(CollectiveError):
    exit_code = 143
