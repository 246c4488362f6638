"""The wavefronts of cp.async.cg, which bypasses the L1 cache. The rule is measured on an H100.

Its data comes from L2 in lines of four sectors, and a sector has two halves of 16 bytes. A wavefront takes
sectors of one line to one row of the banks, and can shuffle them in only a few ways.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import product

import numpy as np

from mmalab.layouts.nvidia.descriptors import LINE_BYTES, PIECE_BYTES
from mmalab.numerics.jit import index, inner, jit
from mmalab.sim.profile.wavefronts import ZERO, request_end


def wavefronts(sources: np.ndarray, targets: np.ndarray, ids: np.ndarray) -> int:
    """For copies of 16 bytes from global to shared addresses."""
    patterns, counts = np.unique(_moves(sources, targets, ids), return_counts=True)
    return int(counts @ [_passes(moves) for moves in patterns.tolist()])


@inner
def _bit(source: int, target: int, swapped: int) -> int:
    """The moves from one line to one row are 64 bits. From this one on, a move has a bit for each half."""
    return 16 * source + 4 * target + 2 * swapped


@jit
def _moves(sources: np.ndarray, targets: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The moves of each request, from each of its lines to each of its rows."""
    moves, lines, rows = np.zeros((3, len(ids)), np.int64)
    count, start = ZERO, ZERO
    while start < len(ids):
        end, first = request_end(ids, start), count
        for i in range(index(start), index(end)):
            line, row = sources[i] // LINE_BYTES, targets[i] // LINE_BYTES
            pair = count - 1  # a lane most often joins its neighbour, so look backwards
            while pair >= first and (lines[index(pair)] != line or rows[index(pair)] != row):
                pair -= 1
            if pair < first:
                pair, count = count, count + 1
                lines[pair], rows[pair] = line, row
            source, target = sources[i] // PIECE_BYTES % 8, targets[i] // PIECE_BYTES % 8
            moves[pair] |= 1 << _bit(source // 2, target // 2, (source ^ target) % 2) + source % 2
        start = end
    return moves[:count]


@lru_cache(maxsize=4096)
def _passes(moves: int) -> int:
    """The wavefronts for one pattern of moves. A kernel has few patterns.

    Sectors share a wavefront if they move the same halves, all swapped or none, and all to a sector of their
    own parity or none. Then the even ones must agree on whether they leap by two, and so must the odd ones.
    """
    leaps: dict[tuple[int, int, int], tuple[set[int], set[int]]] = defaultdict(lambda: (set(), set()))
    for source, target, swapped in product(range(4), range(4), range(2)):  # in the order of `_bit`
        if halves := moves & 0b11:
            kind = halves, swapped, (source ^ target) % 2
            leaps[kind][source % 2].add((source ^ target) // 2)
        moves >>= 2
    return sum(max(len(even), len(odd)) for even, odd in leaps.values())
