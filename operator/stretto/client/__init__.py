"""Stretto from Python: `from stretto.client import Client`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stretto.client.blocking import Client
    from stretto.client.download import Downloaded
    from stretto.client.handles import Stage, Workflow
    from stretto.client.members import Member
    from stretto.client.retry import Retried
    from stretto.errors import StrettoError

__all__ = ["Client", "Downloaded", "Member", "Retried", "Stage", "StrettoError", "Workflow"]


def __getattr__(name: str) -> object:
    # Each command imports one module of this package, and must not pay for the others.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("stretto.client.blocking"), name)
