"""The grid, distributed by a DMDA: a rank's cells, their faces, and matrices over them."""

import numpy as np
from mpi4py import MPI
from petsc4py import PETSc

from reservoir.errors import BadInputError
from reservoir.model import Field, Indexes


class Grid:
    """A rank's box of cells. Its fields are flat arrays over the box, x varying fastest.

    Faces are listed from each owned cell outward, so a face between two cells appears once for
    each, and a rank fills its own matrix rows without sending anything.
    """

    def __init__(self, cells: tuple[int, int, int], comm: MPI.Intracomm) -> None:
        self.comm = comm
        self.shape = cells[::-1]
        self._da = PETSc.DMDA().create(
            sizes=cells,
            proc_sizes=_partition(cells, comm.size),
            stencil_type=PETSc.DMDA.StencilType.STAR,
            stencil_width=1,
            comm=comm,
        )
        self._owned = self._da.createGlobalVec()
        self._ghosted = self._da.createLocalVec()
        self._box = tuple(slice(*span) for span in reversed(self._da.getRanges()))
        self._box_shape = tuple(span.stop - span.start for span in self._box)

        start, extent = (np.array(triple)[:, None] for triple in self._da.getGhostCorners())
        self.position: Indexes = np.mgrid[self._box].reshape(3, -1)[::-1]
        self.count: int = self.position.shape[1]
        stride = np.cumprod([1, extent[0, 0], extent[1, 0]])
        in_ghosted = stride @ (self.position - start)

        has_neighbour = np.stack([self.position > 0, self.position < np.array(cells)[:, None] - 1])
        upward, self.face_axis, self.face_cell = np.nonzero(has_neighbour)
        self._beyond = in_ghosted[self.face_cell] + (2 * upward - 1) * stride[self.face_axis]

        to_global = self._da.getLGMap().getIndices()
        diagonal = to_global[in_ghosted]
        self._rows = np.concatenate([diagonal, diagonal[self.face_cell]])
        self._columns = np.concatenate([diagonal, to_global[self._beyond]])

    def vector(self) -> PETSc.Vec:
        return self._da.createGlobalVec()

    def matrix(self) -> PETSc.Mat:
        """A matrix with room for the seven-point stencil, to be filled by `fill`."""
        sizes = self._owned.getSizes()
        matrix = PETSc.Mat().create(self._da.getComm())
        matrix.setSizes((sizes, sizes))
        matrix.setType(PETSc.Mat.Type.AIJ)
        # PETSc may reorder the arrays that it is given.
        matrix.setPreallocationCOO(self._rows.copy(), self._columns.copy())
        return matrix

    def fill(self, matrix: PETSc.Mat, per_cell: Field, per_face: Field) -> None:
        matrix.setValuesCOO(np.concatenate([per_cell, per_face]), PETSc.InsertMode.INSERT_VALUES)

    def across_faces(self, field: Field) -> tuple[Field, Field]:
        """The field on the near and on the far side of each face."""
        self._owned.array[:] = field
        self._da.globalToLocal(self._owned, self._ghosted)
        return field[self.face_cell], self._ghosted.array_r[self._beyond]

    def sum_over_faces(self, per_face: Field) -> Field:
        return np.bincount(self.face_cell, per_face, self.count).astype(np.float64, copy=False)

    def scatter(self, whole: Field | None) -> Field:
        """This rank's part of a field that rank 0 has whole."""
        boxes = self.comm.gather(self._box)
        parts = None if whole is None or boxes is None else [whole[box] for box in boxes]
        return np.array(self.comm.scatter(parts), dtype=np.float64).ravel()

    def gather(self, part: Field) -> Field | None:
        """The whole field on rank 0, and None elsewhere."""
        parts = self.comm.gather((self._box, part.reshape(self._box_shape)))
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
