"""Adds what the signals tell to the snapshot that the planner works on."""

import math
from dataclasses import replace

from stretto.core.billing import Tariff
from stretto.core.planning.snapshot import PoolView, Snapshot, Timing, WorkerView
from stretto.core.pool import Pool
from stretto.core.signals import capacity
from stretto.core.signals.board import Board


def informed(snapshot: Snapshot, pools: dict[str, Pool]) -> Snapshot:
    boards = [pools[view.name].signals for view in snapshot.pools]
    # A signal may have been taken off its pool since the members ran.
    timed = any(t.speed for view in snapshot.pools for t in (*view.timings, *view.benchmarks))
    if not (timed or any(board.signals for board in boards)):
        return snapshot
    held = [sum(w.pool == index for w in snapshot.workers) for index in range(len(boards))]
    return replace(
        snapshot,
        pools=tuple(_pool(v, pools[v.name], n) for v, n in zip(snapshot.pools, held, strict=True)),
        workers=tuple(_worker(w, boards[w.pool], snapshot.time) for w in snapshot.workers),
    )


def _pool(view: PoolView, pool: Pool, held: int) -> PoolView:
    board, room = pool.signals, capacity.room(pool)
    # Other stages make way for this one's share only where `maxWorkers` is what limits the pool.
    within_reach = room + (pool.workers if capacity.whole(pool) else held + view.held_below)
    limit = int(min(view.limit, within_reach))
    return replace(
        view,
        tariff=_priced(view.tariff, board),
        limit=limit,
        # Other stages give back what they hold, and no more.
        later=int(min(view.later, max(pool.workers + room - limit, 0))),
        full=within_reach == held,
        forecasts={n: f for n, s in board.signals.items() if (f := s.forecast) is not None},
        errors={name: signal.error for name, signal in board.signals.items()},
        timings=_timed(view.timings, board),
        benchmarks=_timed(view.benchmarks, board),
    )


def _priced(tariff: Tariff, board: Board) -> Tariff:
    price = board.forecast("price")
    return tariff if price is None or tariff.free else tariff._replace(per_hour=price)


def _timed(timings: tuple[Timing, ...], board: Board) -> tuple[Timing, ...]:
    """An attempt that ended before the first reading gets its speed from the signal's history."""
    if board.forecast("speed") is None:
        # Times at normal speed would have a slow pool recover at the moment its signal is lost.
        return tuple(t._replace(speed=None) if t.speed else t for t in timings)
    return tuple(
        t if t.speed else t._replace(speed=board.speed_between(t.start, t.start + t.seconds))
        for t in timings
    )


def _worker(view: WorkerView, board: Board, now: float) -> WorkerView:
    running = view.running
    if board.forecast("speed") is not None:
        running = tuple(
            attempt._replace(
                speed=board.speed_between(attempt.start, now) or 1.0,
                progress_speed=board.speed_between(attempt.start, attempt.progress_at) or 1.0,
            )
            for attempt in running
        )
    startup, told = board.signals.get("startup"), math.inf
    if view.ready is None and startup is not None and startup.track is not None:
        told = startup.track.at(view.requested)
    return replace(view, tariff=_priced(view.tariff, board), running=running, told_startup=told)
