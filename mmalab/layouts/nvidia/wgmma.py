"""Hopper's wgmma. Each of a warpgroup's four warps holds 16 rows, just as it would for an mma."""

from collections.abc import Iterator
from functools import cache

from mmalab.chips import Chip, Feature
from mmalab.layouts.layout import Layout, Operand, row
from mmalab.layouts.nvidia.mma import AND, BF16, F16, FP8_F16, FP8_F32, INT8, TF32, factor, spellings, tiles
from mmalab.layouts.product import Wgmma
from mmalab.numerics.formats import FORMATS

TYPES = f"{F16} {BF16} {TF32} {FP8_F16} {FP8_F32} {INT8} {AND}"
WARP = [row(16), row(32)]  # the two bits above the lane's five
K_BITS = 256  # of a row of A


@cache
def _accumulator(n: int, type: str) -> Operand:
    one_warp = tiles(16, n, run=2)
    return Layout([*one_warp.lane, *WARP], one_warp.index, count=n // 2).holding(type)


def instructions(chip: Chip) -> Iterator[Wgmma]:
    if not chip.has(Feature.WGMMA):
        return
    for d, a, b, _, *qualifiers in spellings(TYPES):
        k = K_BITS // FORMATS[a].bits
        one_warp = factor(16, k, a)
        left = Layout([*one_warp.lane, *WARP], one_warp.index).holding(a)
        for n in [8, 16, 24, *range(32, 257, 16 if d == "s32" else 8)]:
            sums = _accumulator(n, d)
            yield Wgmma(
                name=".".join([f"wgmma.mma_async.sync.aligned.m64n{n}k{k}", d, a, b, *qualifiers]),
                feature=Feature.WGMMA, chip=chip, m=64, n=n, k=k, a=left, b_type=b, c=sums, d=sums,
            )  # fmt: skip
