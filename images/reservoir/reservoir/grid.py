"""The grid, distributed by a DMDA: a rank's cells, their faces, and their neighbours."""

import numpy as np
from mpi4py import MPI
from petsc4py import PETSc

from reservoir.errors import BadInputError
from reservoir.model import Field, Indexes

FACE_AXES = np.array([0, 1, 2, 0, 1, 2])
_FACE_SIGNS = np.array([-1, -1, -1, 1, 1, 1])


class Grid:
    """A rank's box of cells. A field has a value for each cell; one on faces is [face, cell].

    Each cell has its own six faces, so a face between two cells appears once for each, and a rank
    fills its own matrix rows without sending anything. Beyond a wall lies the cell itself.

    The cells are in order of x + y + z. Each still follows its three lower neighbours, so ILU has
    the factors that it has in order of z, y, x. But no row of its triangular solves has to wait
    for the row just before, so the processor can overlap them.
    """

    def __init__(self, cells: tuple[int, int, int], comm: MPI.Intracomm) -> None:
        self.comm = comm
        self.shape = cells[::-1]
        da = PETSc.DMDA().create(
            sizes=cells,
            proc_sizes=_partition(cells, comm.size),
            stencil_type=PETSc.DMDA.StencilType.STAR,
            stencil_width=1,
            comm=comm,
        )
        self._box = tuple(slice(*span) for span in reversed(da.getRanges()))
        self._box_shape = tuple(span.stop - span.start for span in self._box)
        position = np.mgrid[self._box].reshape(3, -1)[::-1]
        self._in_box = np.argsort(position.sum(axis=0), kind="stable")
        self.position: Indexes = position[:, self._in_box]
        self.count: int = self.position.shape[1]
        self.is_open = np.concatenate(
            [self.position > 0, self.position < np.array(cells)[:, None] - 1]
        )

        # The cells, and those beyond their faces, as numbered over all ranks.
        self.numbers, self.numbers_beyond = self._number(da)
        # The latter as places in a Halo. No two faces of a box have the same cell of another rank.
        self.beyond = self.numbers_beyond - self.numbers[0]
        foreign = (self.beyond < 0) | (self.beyond >= self.count)
        self.ghosts = self.numbers_beyond[foreign]
        self.beyond[foreign] = self.count + np.arange(len(self.ghosts))

    def _number(self, da: PETSc.DMDA) -> tuple[Indexes, Indexes]:
        owned, ghosted = da.createGlobalVec(), da.createLocalVec()
        numbers = np.arange(*owned.getOwnershipRange())
        owned.array[self._in_box] = numbers
        da.globalToLocal(owned, ghosted)
        start, extent = (np.array(triple) for triple in da.getGhostCorners())
        stride = np.cumprod([1, extent[0], extent[1]])
        in_ghosted = stride @ (self.position - start[:, None])
        step = (_FACE_SIGNS * stride[FACE_AXES])[:, None] * self.is_open
        return numbers, ghosted.array_r.astype(np.intp)[in_ghosted + step]

    def scatter(self, whole: Field | None) -> Field:
        """This rank's part of a field that rank 0 has whole."""
        boxes = self.comm.gather(self._box)
        parts = None if whole is None or boxes is None else [whole[box] for box in boxes]
        return np.array(self.comm.scatter(parts), dtype=np.float64).take(self._in_box)

    def gather(self, part: Field) -> Field | None:
        """The whole field on rank 0, and None elsewhere."""
        in_box = np.empty(self._box_shape)
        in_box.put(self._in_box, part)
        parts = self.comm.gather((self._box, in_box))
        if parts is None:
            return None
        whole = np.empty(self.shape)
        for box, values in parts:
            whole[box] = values
        return whole


def _partition(cells: tuple[int, int, int], ranks: int) -> tuple[int, int, int]:
    """Ranks along each axis, cutting the fewest faces.

    DMDA's own guess fails on thin grids. On a tie the layers stay together: they are the most
    strongly coupled, and block Jacobi drops every coupling that is cut.
    """
    nx, ny, nz = cells
    splits = [
        (x, y, ranks // (x * y))
        for x in range(1, min(nx, ranks) + 1)
        for y in range(1, min(ny, ranks // x) + 1)
        if ranks % (x * y) == 0 and ranks // (x * y) <= nz
    ]
    if not splits:
        raise BadInputError(
            f"--grid {nx}x{ny}x{nz} cannot be cut into {ranks} boxes, one for each rank. "
            "Use fewer ranks, or a finer grid."
        )
    return min(splits, key=lambda s: (s[0] * ny * nz + s[1] * nx * nz + s[2] * nx * ny, s[2], s[0]))
