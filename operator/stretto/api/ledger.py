"""Ledger: one chunk of what the operator must remember of a stage."""

from typing import Final, Literal

from stretto.api.base import GROUP, Model, Resource

STAGE_UID_LABEL: Final = f"{GROUP}/stage-uid"


def head_name(stage_uid: str) -> str:
    """The one object of a stage's ledger that is ever rewritten."""
    return f"{stage_uid}-head"


def chunk_name(stage_uid: str, digest: str) -> str:
    """Chunks are named by their content, so that no writer can spoil another's."""
    return f"{stage_uid}-{digest}"


class LedgerSpec(Model):
    format: int
    """The version of the encoding of `data`."""
    data: str
    """Compressed records, in base64."""


class Ledger(Resource):
    """Part of what Stretto must remember of a stage. Only the operator writes it."""

    kind: Literal["Ledger"] = "Ledger"
    spec: LedgerSpec
    """The records."""
