"""How `gemm` makes a product: which kernel, with which tile and split of K, and which inputs to copy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mmalab.chips import Chip, Feature
from mmalab.launch import Kernel
from mmalab.launch.devices import Device
from mmalab.numerics.formats import FORMATS
from mmalab.tiling.emit import cuda
from mmalab.tiling.gemm.calls import KernelCall, repack, sum_slices
from mmalab.tiling.gemm.hopper import hopper_call
from mmalab.tiling.gemm.hopper_tiles import Problem, best_slices, best_tiling
from mmalab.tiling.gemm.placement import Matrix, Place, Stored
from mmalab.tiling.geometry import count
from mmalab.tiling.planner import plan
from mmalab.tiling.plans import Plan
from mmalab.tiling.targets import Shape

# A thread block's tile and a warp's, largest first. The first that gives every SM a block is taken.
TILES = [((256, 128), (64, 64)), ((128, 128), (64, 64)), ((64, 64), (32, 32)), ((32, 32), (16, 16))]
F64_TILES = [((128, 128), (32, 64)), *TILES[2:]]  # its sums take two registers each
BUSY_SHARE = 0.9  # of the SMs

WGMMA_FROM = 64  # of K, and of the larger of M and N: below this, most of wgmma's work would be padding
LEAST_SLICE_STEPS = 16  # without wgmma, K is split only into slices of so many stages' worth


@dataclass(frozen=True, eq=False)
class Strategy:
    """With `wgmma`, one of Hopper's kernels runs, and takes only its types from the plan."""

    plan: Plan
    sms: int
    wgmma: bool
    slices: int  # of K. With more than one, a second kernel adds up their partial products

    def calls(
        self, a: Matrix, b: Matrix, c: Matrix, scratch: Matrix, partial: Matrix
    ) -> Iterator[KernelCall]:
        """What makes c = a @ b. The arrays hold raw bits, and are all NumPy's or all CuPy's."""
        (m, k), n = a.shape, b.shape[1]
        a_along_k, b_along_k = Place.of(a).readable(k_axis=1), Place.of(b).readable(k_axis=0)
        a_to_copy = a if a_along_k is None else a[:0]
        b_to_copy = b.T if b_along_k is None else b.T[:0]
        if isinstance(scratch, np.ndarray):
            scratch[:, :k] = np.concatenate([a_to_copy, b_to_copy])
            scratch[:, k:] = 0
        elif scratch.size:
            yield repack(a_to_copy, b_to_copy, scratch)
        left = Stored.of(a, a_along_k, scratch[: len(a_to_copy)])
        right = Stored.of(b.T, b_along_k, scratch[len(a_to_copy) :])
        call = self._hopper_call if self.wgmma else self._planned_call
        if self.slices == 1:
            yield call(left, right, c, (m, n, k), self.plan.out)
        else:
            yield call(left, right, partial, (m, n, k), self.plan.accumulate)
            total = sum_slices(partial, c, self.plan.accumulate, self.plan.out)
            yield total._replace(programmatic=self.wgmma)

    def _planned_call(self, left: Stored, right: Stored, c: Matrix, sizes: Shape, out: str) -> KernelCall:
        m, n, k = sizes
        emitted = cuda.Emitted(replace(self.plan, out=out), left.along_k, not right.along_k, aligned=True)
        kernel, shared_mem = _planned(emitted)
        args = (left.rows, right.rows, c, m, n, k, left.stride, right.stride)
        return KernelCall(kernel, (emitted.grid(m, n), self.slices), self.plan.threads, args, shared_mem)

    def _hopper_call(self, left: Stored, right: Stored, c: Matrix, sizes: Shape, out: str) -> KernelCall:
        problem = Problem(*sizes, self.sms, left.rows.strides[0], right.rows.strides[0], right.along_k)
        return hopper_call(best_tiling(problem, self.slices), left, right, c, self.plan.dtype, out)


def choose(where: Device, sizes: Shape, dtype: str, out: str | None, accumulate: str | None) -> Strategy:
    (m, n, k), chip, sms = sizes, where.chip, where.chip.sms
    tiles = TILES if chip.has(Feature.CP_ASYNC) else TILES[1:]
    if dtype == "f64":
        tiles = F64_TILES
    tile, warp = next((each for each in tiles if _fills(each[0], m, n, sms)), tiles[-1])
    chosen = tile_plan(chip, tile, warp, dtype, out, accumulate)
    suits_wgmma = dtype in ("f16", "bf16") and chosen.accumulate == "f32" and min(k, max(m, n)) >= WGMMA_FROM
    if chip.has(Feature.WGMMA) and suits_wgmma and m and n:
        return Strategy(chosen, sms, wgmma=True, slices=best_slices(m, n, k, sms))
    return Strategy(chosen, sms, wgmma=False, slices=_planned_slices(chosen, sizes, sms))


def _planned_slices(chosen: Plan, sizes: Shape, sms: int) -> int:
    """Enough to give each SM a block. A sum that is asked for in f16 is never split."""
    m, n, k = sizes
    tiles = count(m, chosen.m) * count(n, chosen.n)
    if not tiles or chosen.accumulate == "f16":
        return 1
    return max(1, min(sms // tiles, k // (LEAST_SLICE_STEPS * chosen.k)))


def _fills(tile: tuple[int, int], m: int, n: int, sms: int) -> bool:
    """Whether nearly every SM gets a thread block, and C fills over half of a tile each way."""
    height, width = tile
    return count(m, height) * count(n, width) >= BUSY_SHARE * sms and 2 * m > height and 2 * n > width


def tile_plan(
    chip: Chip,
    tile: tuple[int, int],
    warp: tuple[int, int],
    dtype: str,
    out: str | None,
    accumulate: str | None,
) -> Plan:
    """The plan with the chip's largest instruction, and 128 bytes of k."""
    shape = plan(1, 1, 1, dtype, chip, out, accumulate, ragged=True).block
    depth = cuda.ROW_BYTES // FORMATS[dtype].dtype.itemsize
    wave_tile = warp[0] // shape[0], warp[1] // shape[1]
    return plan(*tile, depth, dtype, chip, out, accumulate, shape, wave_tile)


@cache
def _planned(emitted: cuda.Emitted) -> tuple[Kernel, int]:
    return Kernel(emitted.source, "gemm"), emitted.shared_mem
