"""Choosing a tile for wgmma, and how far to split K, by an estimate of the cycles that each choice takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import gcd, prod
from typing import NamedTuple

from mmalab.tiling.gemm.placement import dense_pitch
from mmalab.tiling.geometry import count
from mmalab.tiling.targets import Shape

STEP = 64  # values of k in a stage: a row of 128 bytes
ROW_BYTES = 128
BOX_COLUMNS = 64  # TMA loads a row-major B so many at a time
WIDTHS = {64: (64, 128, 192, 256), 128: (64, 96, 128, 160, 192, 208, 256), 192: (64, 128)}  # by height
ALONE, STACKED, ABREAST = (1, 1), (2, 1), (1, 2)  # a cluster's blocks along M and N
MOST_SLICES = 66
SM_SHARES = (1, 2, 4)  # a split may fill all the SMs, a half or a quarter

FMAS_PER_CYCLE = 2048  # an SM's peak
# The rest are fitted so that the choice is good (docs/gemm.md), and are not measurements of their own.
LEAST_STEP_CYCLES = 170  # a step's chain of barrier, wgmma and wait
SM_BYTES_PER_CYCLE = 98  # from L2 to one SM
L2_BYTES_PER_CYCLE = 8600  # to all of them
MEMORY_BYTES_PER_CYCLE = 3000  # for each input once, where a part of it stays in L2
LARGE_A_BYTES = 16_000_000
MOST_REREADS = 2
REREAD_BYTES_PER_CYCLE = 2300  # for a large A, with each further column of clusters
OFF_LINE_FACTORS = {128: 1, 64: 1.46, 32: 2.29, 16: 2.63}  # on the bytes of rows that start on only so many
MULTICAST_FACTOR = 0.436  # on the bytes that a pair shares
CROWDED_CYCLES = 3.1  # of a step, for each cluster that reads the same few lines of a narrow B
EPILOGUE_ELEMENTS_PER_CYCLE = 7.2
PAIR_CYCLES = 3800  # to start a cluster, and for its two barriers
PAIR_STEP_FACTOR = 1.17  # each block waits for the other to free a stage
SUM_CYCLES = 1900  # the kernel that adds the slices
SLICE_CYCLES = 6.1  # each turn of its loop
PARTIALS_PER_CYCLE = 220  # elements of a partial product, written and read back


class Problem(NamedTuple):
    m: int
    n: int
    k: int
    sms: int
    a_pitch: int  # bytes from one row in memory to the next
    b_pitch: int
    b_along_k: bool

    @property
    def sizes(self) -> Shape:
        return self.m, self.n, self.k


@dataclass(frozen=True)
class HopperTiling:
    problem: Problem
    height: int
    width: int
    cluster: tuple[int, int]  # stacked blocks share a tile of B by multicast, and those abreast one of A
    slices: int  # of K

    @property
    def cluster_rows(self) -> int:
        return count(self.problem.m, self.height * self.cluster[0])

    @property
    def cluster_columns(self) -> int:
        return count(self.problem.n, self.width * self.cluster[1])

    @property
    def tasks(self) -> int:
        """Slices of tiles, or of pairs of tiles."""
        return self.cluster_rows * self.cluster_columns * self.slices

    @property
    def waves(self) -> int:
        return count(self.tasks, self.problem.sms // prod(self.cluster))

    @property
    def grid(self) -> int:
        return persistent_grid(self.tasks, self.problem.sms // prod(self.cluster)) * prod(self.cluster)

    @property
    def a_rows(self) -> int:
        """The rows that a tile loads of a row-major A. Blocks abreast each load whole swizzles of 8."""
        rows = count(self.problem.m, self.cluster_rows * self.cluster[0])
        return count(rows, 16) * 16 if self.cluster == ABREAST else rows

    @property
    def loaded_width(self) -> int:
        return self.width if self.problem.b_along_k else count(self.width, BOX_COLUMNS) * BOX_COLUMNS

    @property
    def step_bytes(self) -> float:
        """What a block asks of L2 for one step along K."""
        a_starts, b_starts = self.problem.a_pitch, self.problem.b_pitch
        if not self.problem.b_along_k:
            b_starts = gcd(b_starts, 2 * self.width)
        a_rows = self.a_rows * _line_factor(a_starts)
        b_rows = self.loaded_width * _line_factor(b_starts)
        if self.cluster == ABREAST:
            a_rows *= MULTICAST_FACTOR
        if self.cluster == STACKED:
            b_rows *= MULTICAST_FACTOR
        return (a_rows + b_rows) * ROW_BYTES

    @property
    def crowded_cycles(self) -> float:
        """The rows of a narrow B share lines, and the more blocks read a part of one line, the slower."""
        if self.problem.b_along_k or self.problem.b_pitch % ROW_BYTES == 0:
            return 0
        readers = min(self.cluster_rows, self.grid // prod(self.cluster))
        return readers * CROWDED_CYCLES * max(1, BOX_COLUMNS / self.problem.n)

    @property
    def step_cycles(self) -> float:
        loaded = self.step_bytes
        cycles = _overlapped(
            self.height * self.width * STEP / FMAS_PER_CYCLE,
            loaded / SM_BYTES_PER_CYCLE,
            loaded * self.grid / L2_BYTES_PER_CYCLE,
            self.crowded_cycles,
            LEAST_STEP_CYCLES,
        )
        return cycles if self.cluster == ALONE else cycles * PAIR_STEP_FACTOR

    @property
    def memory_cycles(self) -> float:
        m, n, k = self.problem.sizes
        a, b = 2 * m * k, 2 * k * n
        reread = a * min(self.cluster_columns - 1, MOST_REREADS) if a > LARGE_A_BYTES else 0
        return (a + b) / MEMORY_BYTES_PER_CYCLE + reread / REREAD_BYTES_PER_CYCLE

    @cached_property
    def cycles(self) -> float:
        steps = count(count(self.problem.k, STEP), self.slices)
        epilogue = self.height * self.width / EPILOGUE_ELEMENTS_PER_CYCLE
        cycles = _overlapped(self.waves * (steps * self.step_cycles + epilogue), self.memory_cycles)
        if self.cluster != ALONE:
            cycles += PAIR_CYCLES
        if self.slices > 1:
            partial = self.problem.m * self.problem.n / PARTIALS_PER_CYCLE
            cycles += SUM_CYCLES + self.slices * (SLICE_CYCLES + partial)
        return cycles


def persistent_grid(tiles: int, sms: int) -> int:
    """The fewest persistent blocks that need no more waves than all the SMs would."""
    return count(tiles, count(tiles, sms))


def best_slices(m: int, n: int, k: int, sms: int) -> int:
    """The split decides the order of the sum, so it goes by the sizes alone: strides never change a bit."""
    row_major = Problem(m, n, k, sms, a_pitch=dense_pitch(k, 2), b_pitch=dense_pitch(n, 2), b_along_k=False)
    most = min(MOST_SLICES, k // (2 * STEP))
    choices = [best_tiling(row_major, 1)]
    for height, width in _tiles(row_major):
        for share in SM_SHARES:
            slices = min(most, sms // share // (count(m, height) * count(n, width)))
            if slices > 1:
                choices.append(HopperTiling(row_major, height, width, ALONE, slices))
    return min(choices, key=lambda choice: choice.cycles).slices


def best_tiling(problem: Problem, slices: int) -> HopperTiling:
    choices = [
        HopperTiling(problem, height, width, cluster, slices)
        for height, width in _tiles(problem)
        for cluster in (_clusters(problem, height, width) if slices == 1 else [ALONE])
    ]
    return min(choices, key=lambda choice: choice.cycles)


def _tiles(problem: Problem) -> list[tuple[int, int]]:
    """The smallest, and those that C fills over half of each way."""
    tiles = [(height, width) for height, widths in WIDTHS.items() for width in widths]
    return [(h, w) for h, w in tiles if h < 2 * max(problem.m, 64) and w < 2 * max(problem.n, 64)]


def _clusters(problem: Problem, height: int, width: int) -> Iterator[tuple[int, int]]:
    """Both blocks of a pair must have work, and a tile of A is shared only if it is whole."""
    yield ALONE
    if problem.sms > 1 and problem.m > height:
        yield STACKED
    if problem.sms > 1 and problem.n > width and problem.m >= height:
        yield ABREAST


def _line_factor(pitch: int) -> float:
    return OFF_LINE_FACTORS[gcd(pitch, ROW_BYTES)]


def _overlapped(*cycles: float) -> float:
    """Units that work at once take as long as the slowest, and a little longer if others come close to it."""
    return float(sum(each**4 for each in cycles) ** 0.25)
