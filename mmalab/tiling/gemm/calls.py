"""One launch on the way to a product, and the two small kernels that come before and after the main one."""

from functools import cache
from typing import NamedTuple

from mmalab.launch import Kernel
from mmalab.tiling.emit import cuda
from mmalab.tiling.gemm.placement import Matrix
from mmalab.tiling.geometry import count

SUM_THREADS = 256
ELEMENTS_EACH = {2**16: 1, 2**19: 2}  # of a thread, for a C of up to so many; past that, 8


class KernelCall(NamedTuple):
    kernel: Kernel
    grid: int | tuple[int, int]
    block: int
    args: tuple[object, ...]
    shared_mem: int = 0
    programmatic: bool = False  # whether it may start while the kernel ahead of it ends


def repack(a: Matrix, b: Matrix, scratch: Matrix) -> KernelCall:
    """Copies the rows of a and then those of b into scratch, padded with zeros."""
    size, pitch = a.itemsize, scratch.shape[1]
    a_args, b_args = ((x, len(x), x.strides[0] // size, x.strides[1] // size) for x in (a, b))
    grid = (count(len(a), 64) + count(len(b), 64)) * pitch // 64
    return KernelCall(_repacker(size), grid, 256, (*a_args, *b_args, a.shape[1], scratch, pitch))


def sum_slices(partial: Matrix, c: Matrix, accumulate: str, out: str) -> KernelCall:
    """Adds up the partial products of split K, which lie one after another."""
    args = (partial, c, c.size, partial.size // c.size)
    each = next((each for most, each in ELEMENTS_EACH.items() if c.size <= most), 8)
    return KernelCall(_summer(accumulate, out, each), count(c.size, each * SUM_THREADS), SUM_THREADS, args)


@cache
def _repacker(itemsize: int) -> Kernel:
    return Kernel(cuda.read("repack.cu"), "repack", [f"-DBITS={cuda.UNSIGNED[itemsize]}"])


@cache
def _summer(accumulate: str, out: str, each: int) -> Kernel:
    sum_type = "unsigned" if accumulate == "s32" else cuda.C_TYPES[accumulate]  # only unsigned sums may wrap
    macros = [f"-DSUM={sum_type}", f"-DOUT={cuda.C_TYPES[out]}", f"-DEACH={each}"]
    return Kernel(cuda.read("sum_slices.cu"), "sum_slices", macros)
