"""All that a pool has measured of turnaround, and how its status keeps that."""

from collections import defaultdict
from collections.abc import Hashable

from stretto.api import units
from stretto.api.pool import WorkerPoolStatus
from stretto.api.urgency import URGENCIES, MeasuredPhases, MeasuredWaits
from stretto.core.planning.plan import Floats
from stretto.core.turnaround.phases import Phases
from stretto.core.turnaround.waits import Waits

# The status is written whole, as often as once a second.
_WAITS_STORED, _PROGRAMS = 200, 16


class History:
    def __init__(self, status: WorkerPoolStatus | None = None) -> None:
        self.waits: dict[tuple[int, bool], Waits] = defaultdict(Waits)
        """By level, and by whether other stages had to make room first."""
        for each in (status and status.waits) or ():
            self.waits[URGENCIES.index(each.urgency), each.full] = Waits(
                each.history, each.quantile
            )
        self._programs = {each.program: each for each in (status and status.phases) or ()}

    def phases(self, program: str) -> Phases:
        return Phases(self._programs[program].runs if program in self._programs else ())

    def saw_run(self, program: str, run: Floats, now: float) -> None:
        phases = self.phases(program)
        phases.add(run)
        self._programs.pop(program, None)
        self._programs[program] = MeasuredPhases(
            program=program, last_seen=units.rfc3339(now), runs=phases.packed()
        )
        if len(self._programs) > _PROGRAMS:
            del self._programs[next(iter(self._programs))]

    def end_wait(self, key: Hashable, now: float, *, served: bool) -> None:
        for waits in self.waits.values():
            waits.leave(key, now, served=served)

    def of_waits(self) -> list[MeasuredWaits] | None:
        return [
            MeasuredWaits(
                urgency=URGENCIES[level],
                full=full,
                samples=len(waits),
                bound_seconds=waits.latest_bound and round(waits.latest_bound, 3),
                quantile=round(waits.quantile, 4),
                history=waits.history(_WAITS_STORED),
            )
            for (level, full), waits in sorted(self.waits.items())
            if len(waits)
        ] or None

    def of_phases(self) -> list[MeasuredPhases] | None:
        return list(self._programs.values()) or None
