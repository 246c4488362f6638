"""How an input lies in memory, and whether the kernels can read it there or need a copy."""

from typing import NamedTuple

import numpy as np

from mmalab.layouts.nvidia.descriptors import PIECE_BYTES
from mmalab.tiling.geometry import count

Matrix = np.ndarray  # or CuPy's ndarray, which has the same interface
PADDED_K = 64  # the rows of a copy are padded to a multiple of this


class Place(NamedTuple):
    """NumPy's matrices have no address: a launch copies them to an aligned one."""

    address: int | None
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    @classmethod
    def of(cls, x: Matrix) -> "Place":
        address = None if isinstance(x, np.ndarray) else x.data.ptr
        return cls(address, x.shape, x.strides, x.itemsize)

    def readable(self, k_axis: int) -> bool | None:
        """None if it must be copied. Otherwise whether its rows in memory run along k.

        The kernels need rows that start and end on 16 bytes, and only 16-bit types may run across k.
        """
        if self._has_aligned_rows(k_axis):
            return True
        if self.itemsize == 2 and self._has_aligned_rows(1 - k_axis):
            return False
        return None

    def _has_aligned_rows(self, axis: int) -> bool:
        stride, length = self.strides[1 - axis], self.shape[axis] * self.itemsize
        if self.strides[axis] != self.itemsize or stride % PIECE_BYTES or length % PIECE_BYTES:
            return False
        if self.address is None:
            return stride == length
        return self.address % PIECE_BYTES == 0 and length <= stride < 2**31


def scratch_shape(a: Place, b: Place) -> tuple[int, int]:
    """Room for the rows of A and the columns of B, where they must be copied."""
    (m, k), n = a.shape, b.shape[1]
    rows = m if a.readable(k_axis=1) is None else 0
    columns = n if b.readable(k_axis=0) is None else 0
    return rows + columns, _padded(k)


def dense_pitch(length: int, itemsize: int) -> int:
    """Bytes from a row of a dense matrix to the next, or in its copy where the kernels need one."""
    return itemsize * (_padded(length) if length * itemsize % PIECE_BYTES else length)


def _padded(length: int) -> int:
    return count(length, PADDED_K) * PADDED_K


class Stored(NamedTuple):
    """An input as the kernels read it."""

    rows: Matrix
    along_k: bool  # whether those are rows of A or columns of B

    @classmethod
    def of(cls, x: Matrix, along_k: bool | None, copy: Matrix) -> "Stored":
        """`x` is A or the transpose of B, and `along_k` what `Place.readable` says of it."""
        if along_k is None:
            return cls(copy, True)
        return cls(x if along_k else x.T, along_k)

    @property
    def stride(self) -> int:
        return int(self.rows.strides[0] // self.rows.itemsize)
