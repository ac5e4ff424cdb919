"""Which members a step still has: one that is lost under a quorum is left out of what follows."""

import base64
import hashlib
import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stretto.core.members import State
from stretto.core.workflow.holders import Step
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.state import Outcome, Workflow

Mask = NDArray[np.bool_]


def ensemble(workflow: Workflow, node: Node, size: int, table: str | None) -> str:
    """Rows make an ensemble of their own. A mere count continues the last one of its size."""
    members = node.spec.members
    if table or members.table or members.grid or members.list:
        rows = members.model_dump_json(include={"grid", "list", "table", "count"})
        return hashlib.sha256((table or rows).encode()).hexdigest()[:16]
    newest = max(_before(workflow, node, size), key=lambda each: each.number, default=None)
    return newest.ensemble if newest else ""


def absent(workflow: Workflow, step: Step, own_sources: Iterable[Outcome]) -> Mask:
    size = step.members.size
    mask = np.zeros(size, dtype=bool)
    earlier = _before(workflow, step.node, size)
    for lost in {each.lost for each in earlier if each.ensemble == step.run.ensemble}:
        mask |= _unpack(lost, size)
    for source in own_sources:
        if source.size == size:
            mask |= ~_unpack(source.published, size)
    return mask


def outcome(step: Step) -> Outcome:
    members, run = step.members, step.run
    published, lost = np.zeros(members.size, dtype=bool), np.zeros(members.size, dtype=bool)
    published[members.having(State.SUCCEEDED)] = True
    for span in step.design.chosen:
        lost[span.start : span.stop] = True
    counts = members.size, members.total, members.count(State.SUCCEEDED)
    return Outcome(
        *(run.number, run.cycles, *counts),
        failed=members.count(State.FAILED),
        ensemble=run.ensemble,
        published=_pack(published),
        lost=_pack(lost & ~published),
    )


def published(source: Outcome) -> Mask:
    return _unpack(source.published, source.size)


def _before(workflow: Workflow, node: Node, size: int) -> list[Outcome]:
    outcomes = (workflow.places[other].latest for other in node.in_sight())
    return [each for each in outcomes if each and each.size == size]


def _pack(mask: Mask) -> str:
    return base64.b64encode(zlib.compress(np.packbits(mask).tobytes())).decode()


def _unpack(text: str, size: int) -> Mask:
    packed = np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype=np.uint8)
    return np.unpackbits(packed, count=size).astype(bool)
