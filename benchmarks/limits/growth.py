"""The real core, driven to the end of a stage or a workflow of a given size by the simulator."""

import base64
import json
import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Final, NamedTuple

from benchmarks.limits import manifests
from benchmarks.limits.manifests import Object, pool, workflow
from stretto.agent.summaries import LARGEST
from stretto.api.pool import WorkerPool
from stretto.api.stage import MAX_POOLS, EnsembleStage
from stretto.api.tuning import MAX_COMBINATIONS
from stretto.api.workflow import MAX_CYCLES, MAX_STEPS, EnsembleWorkflow
from stretto.core import events, ledger, status
from stretto.core.reactor import Owner
from stretto.core.workflow import graph
from stretto.core.workflow import ledger as workflow_ledger
from stretto.core.workflow import status as workflow_status
from stretto.core.workflow.state import Workflow
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import WorldSpec

STATUS_LIMIT: Final = 256 * 2**10
OBJECT_LIMIT: Final = 3 * 2**19
"""Of etcd."""
_EVENTS_PER_WRITE: Final = 100


class Scene(NamedTuple):
    manifest: Object
    pools: list[Object]
    seconds: float
    """Of a member."""
    summary: int = 0
    """The bytes of each member's."""


class Case(NamedTuple):
    name: str
    limit: int
    scene: Callable[[int], Scene]
    """Its work is at most in proportion to the size."""


class Usage(NamedTuple):
    succeeded: bool
    cpu_seconds: float
    status: int
    ledger: int
    """The bytes of its largest object, the head or a chunk."""


def _pools(count: int) -> Scene:
    pools = [pool(index, 2, price=0 if index % 2 else 1 + index / 100) for index in range(count)]
    return Scene(manifests.on_pools(count, 5 * count, deadline="5m"), pools, 60)


def _steps(steps: list[Object]) -> Scene:
    return Scene(workflow(*steps, deadline="1h", budget=100), [pool(0, 2), pool(1, 20, 1)], 1)


def _cycles(count: int) -> Scene:
    return Scene(workflow(manifests.nested(count // 100, 10, 10)), [pool(0, 1)], 0.01)


def _tuning(count: int) -> Scene:
    stage = manifests.tuned(count // 100, 10, 10, members=100, benchmark={"fraction": 0.1})
    return Scene(stage, [pool(0, 4)], 60)


def _summaries(size: int) -> Scene:
    return Scene(manifests.stage({"count": 1000}), [pool(0, 100)], 1, size)


POOLS: Final = Case("pools", MAX_POOLS, _pools)
ROW: Final = Case("steps in a row", MAX_STEPS, lambda n: _steps(manifests.in_a_row(n, 2)))
SIDE: Final = Case("steps side by side", MAX_STEPS, lambda n: _steps(manifests.side_by_side(n, 2)))
CYCLES: Final = Case("cycles of loops nested 3 deep", MAX_CYCLES, _cycles)
TUNING: Final = Case("tuning combinations for 100 members", MAX_COMBINATIONS, _tuning)
SUMMARIES: Final = Case("bytes in each of 1,000 summaries", LARGEST, _summaries)
CASES: Final = CYCLES, SIDE, ROW, POOLS, TUNING, SUMMARIES
"""The first takes as long as the others together."""


class _Summarising(Simulation):
    """Its members write summaries that differ, and hardly compress."""

    def __init__(self, pools: list[WorkerPool], size: int) -> None:
        self._size, self._random = size, random.Random(0)
        super().__init__(pools, {})

    def _handle(self, event: events.Event) -> None:
        if self._size and isinstance(event, events.AttemptEnded):
            noise = base64.b64encode(self._random.randbytes(self._size)).decode()
            text = json.dumps({"x": noise[: self._size - 8]}, separators=(",", ":"))
            event = replace(event, findings=events.Findings(summary=text))
        super()._handle(event)


def drive(scene: Scene) -> Usage:
    simulation = _Summarising([WorkerPool.model_validate(p) for p in scene.pools], scene.summary)
    uid = simulation.add(*_with_world(scene))
    started, count, largest_status, largest_object = time.process_time(), 0, 0, 0
    while True:
        going, count = simulation.step(), count + 1
        if (not going or count % _EVENTS_PER_WRITE == 0) and (
            owner := simulation.reactor.owner(uid)
        ):
            shown, stored = _write(owner, simulation.now)
            largest_status, largest_object = max(largest_status, shown), max(largest_object, stored)
        if not going:
            succeeded = bool(owner and owner.ending and owner.ending.succeeded)
            return Usage(succeeded, time.process_time() - started, largest_status, largest_object)


def _with_world(scene: Scene) -> tuple[EnsembleStage | EnsembleWorkflow, WorldSpec]:
    if scene.manifest["kind"] == "EnsembleWorkflow":
        flow = EnsembleWorkflow.model_validate(scene.manifest)
        steps = {n.path: {"memberWork": [scene.seconds]} for n in graph.build(flow.spec).leaves()}
        return flow, WorldSpec.model_validate({"steps": steps})
    stage = EnsembleStage.model_validate(scene.manifest)
    options = stage.spec.tuning.values if stage.spec.tuning else {}
    # Each value has an effect of its own, and the best is not listed first.
    candidates = [
        {"options": {name: value}, "factor": 1 + (7 * index + 3) % 10 / 10}
        for name, values in options.items()
        for index, value in enumerate(values)
    ]
    work = [scene.seconds] * (stage.spec.members.count or 1)
    return stage, WorldSpec.model_validate({"memberWork": work, "candidates": candidates})


def _write(owner: Owner, now: float) -> tuple[int, int]:
    """As the operator would. Returns the sizes of the status and of the largest Ledger."""
    if isinstance(owner, Workflow):
        shown = workflow_status.status(owner, now).manifest()
        write = workflow_ledger.prepare(owner, now)
    else:
        shown, write = status.status(owner, now).manifest(), ledger.prepare(owner, now)
    write.commit()
    objects = write.head, *write.chunks.values()
    return len(json.dumps(shown)), max(len(each.model_dump_json()) for each in objects)
