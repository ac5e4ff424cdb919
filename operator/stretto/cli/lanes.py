"""The timeline's upper panel: a lane for each worker, with its attempts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from stretto.api import units
from stretto.cli import drawing, layout
from stretto.cli.drawing import ALARM, FAINT, INK, MUTED
from stretto.cli.summary import PoolTotals
from stretto.core.journal import AttemptRecord, Trace

# Start, end, top, bottom.
Box = tuple[float, float, float, float]

# What cannot be told apart at about this many steps along an axis is drawn as one.
_STEPS_ACROSS = 600
_STEPS_DOWN = 400
_MARKED = {"benchmark": INK, "failed": ALARM, "lost": "#e377c2", "cancelled": "#9aa5b1"}


def draw(
    axes: Axes,
    trace: Trace,
    running: Sequence[AttemptRecord],
    totals: Sequence[PoolTotals],
    now: float,
    to_x: Callable[[Any], Any],
) -> list[Artist]:
    """Returns the legend's entries. A workflow's trace does not say what a ready worker did."""
    colours = drawing.pool_colours(pool.name for pool in totals)
    between = "ready" if trace.steps else "idle"
    lanes = layout.arrange(trace)
    count = sum(map(len, lanes.values()))
    attempts: dict[str, list[AttemptRecord]] = defaultdict(list)
    for attempt in sorted([*trace.attempts, *running], key=lambda attempt: attempt.start):
        for name in (attempt.worker, *attempt.mates):
            attempts[name].append(attempt)
    boxes: dict[tuple[str, str], list[Box]] = defaultdict(list)
    step = (now - trace.created) / _STEPS_ACROSS
    margin = 0.08 if count <= 80 else 0.0
    unfinished = set(running)
    top, middles, losses = 0.0, [], []
    for pool, its_lanes in lanes.items():
        # A small pool among large ones gets taller lanes, so that its label has room.
        height = max(1.0, count / 10 / len(its_lanes))
        middles.append(top + height * len(its_lanes) / 2)
        for lane in its_lanes:
            edges = (top + margin * height, top + (1 - margin) * height)
            for worker in lane:
                end = layout.end(worker, now)
                ready = end if worker.ready is None else worker.ready
                boxes["starting", pool].append((worker.requested, ready, *edges))
                boxes[between, pool].append((ready, end, *edges))
                rows = max(int(_STEPS_DOWN / 2 / count), 1)
                for kind, box in _boxes(attempts[worker.name], unfinished, edges, rows, step):
                    boxes[kind, pool].append(box)
                if worker.lost:
                    losses.append((to_x(end), top + height / 2))
            top += height
        top += 0.02 * count + 0.1
    for (kind, pool), its_boxes in boxes.items():
        drawn = _joined(its_boxes, step / 4) if trace.steps else its_boxes
        axes.add_collection(_collection(drawn, kind, colours[pool], step, count, to_x))
    axes.set_ylim(max(top, 1), -0.02 * count - 0.1)
    axes.set_yticks(middles, _labels(totals, list(lanes)), color=INK, size=9.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
    legend = _legend({kind for kind, _ in boxes}, next(iter(colours.values()), MUTED))
    if losses:
        cross: dict[str, Any] = {"marker": "x", "color": INK, "linestyle": ""}
        axes.plot(*zip(*losses, strict=True), markersize=6 if count <= 40 else 3, **cross)
        legend.append(Line2D([], [], label="worker lost", **cross))
    return legend


def _boxes(
    attempts: list[AttemptRecord],
    unfinished: set[AttemptRecord],
    edges: tuple[float, float],
    most_rows: int,
    step: float,
) -> list[tuple[str, Box]]:
    places = layout.rows(attempts, most_rows)
    height = (edges[1] - edges[0]) / (max(places, default=0) + 1)
    boxes: list[tuple[str, Box]] = []
    last: dict[tuple[str, int], int] = {}
    for attempt, row in zip(attempts, places, strict=True):
        kind: str = "benchmark" if attempt.benchmark else attempt.outcome
        if attempt in unfinished:
            kind = "running"
        start, end = attempt.start, attempt.end
        index = last.get((kind, row))
        if index is not None and end - start < 2 * step and start - boxes[index][1][1] < step / 2:
            before = boxes[index][1]
            boxes[index] = kind, (before[0], max(end, before[1]), *before[2:])
            continue
        last[kind, row] = len(boxes)
        top = edges[0] + row * height
        boxes.append((kind, (start, max(end, start + step / 2), top, top + height)))
    return boxes


def _joined(boxes: list[Box], gap: float) -> list[Box]:
    """A long loop can have a new worker in a lane many times for each pixel."""
    joined = boxes[:1]
    for box in boxes[1:]:
        start, end, *edges = joined[-1]
        if box[2] == edges[0] and box[0] - end < gap:
            joined[-1] = (start, *box[1:])
        else:
            joined.append(box)
    return joined


def _style(kind: str, colour: str) -> dict[str, Any]:
    if kind == "starting":
        return {"facecolor": FAINT, "edgecolor": "#aab3bd", "hatch": "////", "linewidth": 0}
    if kind == "idle":
        return {"facecolor": _paler(colour, 0.78), "linewidth": 0}
    if kind == "ready":
        return {"facecolor": _paler(colour, 0.2), "linewidth": 0}
    if kind == "running":
        colour = _paler(colour, 0.45)
    return {"facecolor": _MARKED.get(kind, colour), "edgecolor": "white", "linewidth": 0}


def _paler(colour: str, share: float) -> str:
    red, green, blue = (part + (1 - part) * share for part in to_rgb(colour))
    return to_hex((red, green, blue))


def _collection(
    boxes: list[Box], kind: str, colour: str, step: float, lanes: int, to_x: Callable[[Any], Any]
) -> PolyCollection:
    start, end, top, bottom = np.array(boxes).T
    xs, ys = to_x(np.stack([start, end, end, start])), np.stack([top, top, bottom, bottom])
    style = _style(kind, colour)
    style.update(zorder=1.5 if kind == "ready" else 1, antialiased=lanes <= 80)
    if kind not in ("starting", "idle", "ready"):
        style["zorder"] = 2 if kind == "succeeded" else 3
        thin = lanes > 80 or np.median(bottom - top) < lanes / 100
        if thin and kind == "succeeded" and np.median(end - start) < 60 * step:
            # An outline would cover so thin a box, so neighbours differ in shade instead.
            style["facecolor"] = [colour, _paler(colour, 0.25)]
        elif not thin:
            style["linewidth"] = np.where(end - start > 1.5 * step, 0.5, 0)
    return PolyCollection(list(np.stack([xs.T, ys.T], axis=-1)), **style)


def _labels(pools: Sequence[PoolTotals], names: list[str]) -> list[str]:
    totals = {pool.name: pool for pool in pools}
    labels = []
    for name in names:
        members, cost = totals[name].members, totals[name].cost
        price = f"cost {units.money(cost)}" if cost else "free"
        labels.append(f"{drawing.short(name)}\n{members:,} member{'s' * (members != 1)}, {price}")
    return labels


def _legend(kinds: set[str], colour: str) -> list[Artist]:
    names = {"succeeded": "member"} | {k: f"worker {k}" for k in ("starting", "idle", "ready")}
    order = ["succeeded", "running", *_MARKED, "starting", "idle", "ready"]
    return [Patch(label=names.get(k, k), **_style(k, colour)) for k in order if k in kinds]
