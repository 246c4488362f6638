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

Macros = dict[str, object]


def hopper_call(tiling: HopperTiling, a: Stored, b: Stored, c: Matrix, dtype: str, out: str) -> KernelCall:
    macros: Macros = {"IN": cuda.C_TYPES[dtype], "OUT": cuda.C_TYPES[out], "BN": tiling.width}
    macros |= {"A_TRANS": int(not a.along_k), "B_TRANS": int(not b.along_k)}
    call = _rung_12_call if _suits_rung_12(tiling) else _shaped_call
    return call(tiling, a, b, c, macros)


def _suits_rung_12(tiling: HopperTiling) -> bool:
    is_plain = tiling.cluster == ALONE and tiling.slices == 1 and tiling.loaded_width == tiling.width
    is_large = tiling.problem.m >= tiling.height and tiling.cycles >= SHORT_CYCLES
    return (tiling.height, tiling.width) in RUNG_12_TILES and is_plain and is_large


def _rung_12_call(tiling: HopperTiling, a: Stored, b: Stored, c: Matrix, macros: Macros) -> KernelCall:
    return KernelCall(
        _kernel("ladder/12_persistent.cu", **macros),
        tiling.grid,
        _threads(tiling.height),
        (*_tensor_maps(tiling, a, b, tiling.height), c, *tiling.problem.sizes),
        shared_bytes(tiling.height, tiling.width, RUNG_12_STAGES),
    )


def _shaped_call(tiling: HopperTiling, a: Stored, b: Stored, c: Matrix, macros: Macros) -> KernelCall:
    height, width = tiling.height, tiling.loaded_width
    stages = max(n for n in range(MOST_STAGES + 1) if shared_bytes(height, width, n) <= SHARED_BYTES)
    cluster_m, cluster_n = tiling.cluster
    a_rows = tiling.a_rows if a.along_k else height
    return KernelCall(
        _kernel("shaped.cu", BM=height, STAGES=stages, CLUSTER_M=cluster_m, CLUSTER_N=cluster_n, **macros),
        tiling.grid,
        _threads(height),
        (*_tensor_maps(tiling, a, b, a_rows), c, *tiling.problem.sizes, tiling.slices, a_rows),
        shared_bytes(height, width, stages),
        programmatic=tiling.cycles < SHORT_CYCLES or tiling.problem.m <= FEW_ROWS,
    )


def _tensor_maps(tiling: HopperTiling, a: Stored, b: Stored, a_rows: int) -> tuple[TensorMap, TensorMap]:
    """The blocks of a cluster that share a tile each load an equal part of its box."""
    cluster_m, cluster_n = tiling.cluster
    a_box = (a_rows if a.along_k else STEP) // cluster_n, STEP
    b_box = (tiling.width if b.along_k else STEP) // cluster_m, STEP
    return TensorMap(a.rows, a_box, swizzle=128), TensorMap(b.rows, b_box, swizzle=128)


def _threads(height: int) -> int:
    """A consumer warpgroup for each 64 rows, and the producer."""
    return (height // 64 + 1) * 128


def shared_bytes(height: int, width: int, stages: int) -> int:
    """The stages with two mbarriers each, and the epilogue's strips."""
    return stages * ((height + width) * ROW_BYTES + 2 * MBARRIER_BYTES) + height * ROW_BYTES


@cache
def _kernel(file: str, **macros: object) -> Kernel:
    return Kernel(cuda.read(file), None, [f"-D{name}={value}" for name, value in macros.items()])
