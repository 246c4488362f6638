"""The launch of a wgmma kernel for a chosen tile: rung 12 for a large product, and shaped.cu for the rest."""

from functools import cache

from mmalab.chips import KIB
from mmalab.launch import Kernel
from mmalab.launch.args.tensormap import TensorMap
from mmalab.tiling.emit import cuda
from mmalab.tiling.gemm.calls import KernelCall
from mmalab.tiling.gemm.hopper_tiles import ALONE, ROW_BYTES, STEP, HopperTiling
from mmalab.tiling.gemm.placement import Matrix, Stored

SHARED_BYTES = 227 * KIB
MBARRIER_BYTES = 8
MOST_STAGES = 8
RUNG_12_TILES, RUNG_12_STAGES = [(128, 192), (128, 208), (128, 256)], 4
# A programmatic launch hides about a microsecond. But its blocks go to whichever SMs come free first,
# which costs a longer kernel more than that in L2, unless it only streams B past a few rows of A.
SHORT_CYCLES, FEW_ROWS = 12_000, 32


def hopper_call(tiling: HopperTiling, a: Stored, b: Stored, c: Matrix, dtype: str, out: str) -> KernelCall:
    problem, height, width = tiling.problem, tiling.height, tiling.width
    down, across = tiling.cluster
    is_short = tiling.cycles < SHORT_CYCLES
    is_plain = tiling.cluster == ALONE and tiling.slices == 1 and tiling.loaded_width == width
    is_rung_12 = (height, width) in RUNG_12_TILES and problem.m >= height and is_plain and not is_short
    a_rows = tiling.a_rows if a.along_k and not is_rung_12 else height
    a_map = TensorMap(a.rows, ((a_rows if a.along_k else STEP) // across, STEP), swizzle=128)
    b_map = TensorMap(b.rows, ((width if b.along_k else STEP) // down, STEP), swizzle=128)
    args = (a_map, b_map, c, problem.m, problem.n, problem.k)
    macros = {"IN": cuda.C_TYPES[dtype], "OUT": cuda.C_TYPES[out], "BN": width}
    macros |= {"A_TRANS": int(not a.along_k), "B_TRANS": int(not b.along_k)}
    threads = 2 * height + 128  # a consumer warpgroup for each 64 rows, and the producer

    if is_rung_12:
        kernel = _kernel("ladder/12_persistent.cu", **macros)
        return KernelCall(kernel, tiling.grid, threads, args, shared_bytes(height, width, RUNG_12_STAGES))
    loaded = tiling.loaded_width
    stages = max(n for n in range(MOST_STAGES + 1) if shared_bytes(height, loaded, n) <= SHARED_BYTES)
    return KernelCall(
        _kernel("shaped.cu", BM=height, STAGES=stages, CLUSTER_M=down, CLUSTER_N=across, **macros),
        tiling.grid,
        threads,
        (*args, tiling.slices, a_rows),
        shared_bytes(height, loaded, stages),
        programmatic=is_short or problem.m <= FEW_ROWS,
    )


def shared_bytes(height: int, width: int, stages: int) -> int:
    """The stages with two mbarriers each, and the epilogue's strips."""
    return stages * ((height + width) * ROW_BYTES + 2 * MBARRIER_BYTES) + height * ROW_BYTES


@cache
def _kernel(file: str, **macros: object) -> Kernel:
    return Kernel(cuda.read(file), None, [f"-D{name}={value}" for name, value in macros.items()])
