"""Where things go in a timeline, whether it is drawn as a picture or on a page."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from stretto.api.workflow import EnsembleWorkflowStatus
from stretto.client import runs
from stretto.core.journal import AttemptRecord, StepRecord, Trace, WorkerRecord

# A deadline further off than this many times the run would squeeze the run out of the picture.
_FARTHEST_DEADLINE = 2.5


class Window(NamedTuple):
    """The time that is shown."""

    start: float
    length: float
    now: float
    deadline: float | None
    """None also if it lies outside."""


class Bar(NamedTuple):
    start: float
    end: float
    state: str
    runs: list[StepRecord]

    @property
    def kind(self) -> str:
        """Its state, or `short` if it succeeded without some of its members."""
        short = self.state == "succeeded" and any(run.succeeded < run.total for run in self.runs)
        return "short" if short else self.state

    @property
    def cycle(self) -> str:
        return ".".join(map(str, self.runs[0].cycles)) if len(self.runs) == 1 else ""


def window(trace: Trace, running: Sequence[AttemptRecord] = ()) -> Window:
    now = max(
        trace.finished or 0.0,
        trace.created + 1,
        *(worker.ended or worker.ready or worker.requested for worker in trace.workers),
        *(attempt.end for attempt in (*trace.attempts, *running)),
        *(run.end or run.start for run in trace.steps),
        *(forecast.time for forecast in trace.forecasts),
    )
    expected = trace.forecasts[-1].finish if trace.forecasts and trace.finished is None else now
    length = max(now, expected if math.isfinite(expected) else now) - trace.created
    deadline = trace.deadline
    if deadline is not None and not 0 < deadline - trace.created <= _FARTHEST_DEADLINE * length:
        deadline = None
    length = max(length, (deadline or trace.created) - trace.created)
    return Window(trace.created, length, now, deadline)


def arrange(trace: Trace) -> dict[str, list[list[WorkerRecord]]]:
    """Each pool's lanes. A new worker takes over the lane of one that has ended."""
    lanes: dict[str, list[list[WorkerRecord]]] = defaultdict(list)
    spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for worker in trace.workers:
        spans[worker.pool].append((worker.requested, end(worker, math.inf)))
    places = {pool: iter(_pack(its_spans)) for pool, its_spans in spans.items()}
    for worker in trace.workers:
        place = next(places[worker.pool])
        if place == len(lanes[worker.pool]):
            lanes[worker.pool].append([])
        lanes[worker.pool][place].append(worker)
    return lanes


def end(worker: WorkerRecord, otherwise: float) -> float:
    return otherwise if worker.ended is None else worker.ended


def rows(attempts: Sequence[AttemptRecord], most: float) -> list[int]:
    """The row within its worker's lane of each attempt, in order of their starts."""
    # An attempt's times are taken from two clocks, so neighbours may overlap by a little.
    return _pack([(a.start, a.end - 0.2 * (a.end - a.start)) for a in attempts], most)


def step_bars(
    trace: Trace, status: EnsembleWorkflowStatus | None, window: Window, steps_across: int
) -> dict[str, list[Bar]]:
    """Each step's bars. Runs that are too short and too close to tell apart share one."""
    step = window.length / steps_across
    bars: dict[str, list[Bar]] = {each.name: [] for each in (status.steps if status else [])}
    for run, state in zip(trace.steps, runs.states(trace.steps, status), strict=True):
        own, stop = bars.setdefault(run.step, []), window.now if run.end is None else run.end
        if own and own[-1].state == state and stop - own[-1].start < step:
            own[-1].runs.append(run)
            own[-1] = own[-1]._replace(end=stop)
        else:
            own.append(Bar(run.start, stop, state, [run]))
    return {name: own for name, own in bars.items() if own}


def _pack(spans: list[tuple[float, float]], most: float = math.inf) -> list[int]:
    """A row for each span, in order of their starts, so that no two in a row overlap."""
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    places = []
    for start, stop in spans:
        while busy and (busy[0][0] <= start or (not free and len(busy) >= most)):
            heapq.heappush(free, heapq.heappop(busy)[1])
        places.append(heapq.heappop(free) if free else len(busy))
        heapq.heappush(busy, (stop, places[-1]))
    return places
