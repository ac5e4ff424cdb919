"""The fields, split over ranks: each rank holds one stretch of cells, of every member.

Files hold whole members, so the ranks take turns at them and swap the stretches. No rank holds
more than its share and one member.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from mpi4py import MPI

from assimilate import files
from assimilate.files import Stored
from assimilate.members import Member


class Shares:
    """Every method is collective."""

    def __init__(self, members: list[Member], comm: MPI.Intracomm) -> None:
        self._members, self._comm = members, comm
        self.shapes = members[0].shapes
        self._cuts = {
            name: [math.prod(shape) * rank // comm.size for rank in range(comm.size + 1)]
            for name, shape in self.shapes.items()
        }
        self.values: dict[str, Stored] = {}
        for name in self.shapes:
            single = all(name in member.single for member in members)
            shape = (len(members), len(self.cells(name)))
            self.values[name] = np.empty(shape, np.float32 if single else np.float64)

        for rows, mine in self._turns():
            parts: list[dict[str, Stored]] = [{} for _ in range(comm.size)]
            if mine:
                fields = files.read_fields(mine.directory, list(self.shapes))
                for name, cuts in self._cuts.items():
                    flat = fields[name].ravel()
                    for part, (start, stop) in zip(parts, pairwise(cuts), strict=True):
                        part[name] = flat[start:stop]
            for row, part in zip(rows, comm.alltoall(parts), strict=False):
                for name, values in part.items():
                    self.values[name][row] = values

    def cells(self, name: str) -> range:
        return range(*self._cuts[name][self._comm.rank : self._comm.rank + 2])

    def write(self, directory: Path) -> None:
        for rows, mine in self._turns():
            parts = [{name: each[row] for name, each in self.values.items()} for row in rows]
            parts = self._comm.alltoall(parts + [{}] * (self._comm.size - len(rows)))
            if mine:
                fields = {
                    name: np.concatenate([part[name] for part in parts]).reshape(shape)
                    for name, shape in self.shapes.items()
                }
                (target := directory / str(mine.index)).mkdir(parents=True)
                files.write_fields(mine.directory, target, fields)

    def _turns(self) -> Iterator[tuple[range, Member | None]]:
        """A member for each rank at a time: their rows, and this rank's member if it has one."""
        count, rank, size = len(self._members), self._comm.rank, self._comm.size
        for first in range(0, count, size):
            rows = range(first, min(first + size, count))
            yield rows, self._members[rows[rank]] if rank < len(rows) else None
