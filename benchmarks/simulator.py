"""The simulator against Numba's CUDA simulator and NumPy, on one thread and with all checks on.

    python benchmarks/simulator.py [sgemm] [hgemm] [scaling] [start]

Each measurement is a new process, so that its peak memory is its own. Linux only.
"""

import os
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import timing
from timing import cpu_seconds, ratios, report_lead, side_by_side, spread

import mmalab as ml

KERNELS = Path(__file__).with_name("kernels")
Checkouts = dict[str, Path]


class GemmCost(NamedTuple):
    seconds: float
    peer_seconds: float
    peak_megabytes: float
    argument_megabytes: float


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text("utf-8").split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def kernel(name: str) -> ml.Kernel:
    return ml.Kernel((KERNELS / f"{name}.cu").read_text("utf-8"), name)


def sgemm_operands() -> np.ndarray:
    return np.random.default_rng(0).normal(size=(3, 64, 64)).astype(np.float32)


def sgemm() -> float:
    a, b, c = sgemm_operands()
    launch = partial(kernel("sgemm"), (4, 4), (16, 16), (a, b, c, 64), device="sim")
    launch()
    np.testing.assert_allclose(c, a @ b, atol=1e-4)
    return cpu_seconds(launch, at_least=1)


def numba_sgemm() -> float:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    global cuda  # Numba's simulator finds it among the kernel's globals
    from numba import cuda, float32

    @cuda.jit
    def peer(a, b, c, n):
        tile_a = cuda.shared.array((16, 16), float32)
        tile_b = cuda.shared.array((16, 16), float32)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        row, col = cuda.blockIdx.y * 16 + y, cuda.blockIdx.x * 16 + x
        total = np.float32(0)
        for k0 in range(0, n, 16):
            tile_a[y, x], tile_b[y, x] = a[row, k0 + x], b[k0 + y, col]
            cuda.syncthreads()
            for k in range(16):
                total += tile_a[y, k] * tile_b[k, x]
            cuda.syncthreads()
        c[row, col] = total

    a, b, c = sgemm_operands()
    seconds = cpu_seconds(lambda: peer[(4, 4), (16, 16)](a, b, c, 64))
    np.testing.assert_allclose(c, a @ b, atol=1e-4)
    return seconds


def hgemm(m: int, n: int, k: int) -> GemmCost:
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape, np.float32).astype(np.float16) for shape in [(m, k), (k, n)])
    c = np.zeros((m, n), np.float32)
    launch = partial(kernel("hgemm"), (n // 128, m // 128), 256, (a, b, c, n, k), device="sim")
    launch()
    seconds = cpu_seconds(launch, at_least=1)
    peak = peak_megabytes()
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
    np.testing.assert_allclose(c, wide_a @ wide_b, atol=1e-2)
    peer_seconds = cpu_seconds(lambda: wide_a @ wide_b, at_least=0.3)
    return GemmCost(seconds, peer_seconds, peak, (a.nbytes + b.nbytes + c.nbytes) / 1e6)


def first_launch() -> float:
    """The CPU time from Python's start to a first result."""
    a, b, c = np.ones((128, 32), np.float16), np.ones((32, 128), np.float16), np.zeros((128, 128), np.float32)
    kernel("hgemm")(1, 256, (a, b, c, 128, 32), device="sim")
    return time.process_time()


def peer_sgemm() -> float:
    """On every core, as it is commonly run."""
    with timing.process() as process:
        return process.apply(numba_sgemm)


def cold_and_warm_start(checkouts: Checkouts) -> tuple[dict[str, float], dict[str, float]]:
    """With Numba's cache empty, and then filled."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        return side_by_side(checkouts, first_launch), side_by_side(checkouts, first_launch)


def by_label(rounds: Sequence[dict[str, timing.Result]]) -> dict[str, list[timing.Result]]:
    return {label: [each[label] for each in rounds] for label in rounds[0]}


def report_sgemm(checkouts: Checkouts, rounds: int) -> None:
    runs = {"ours": partial(side_by_side, checkouts, sgemm), "peer": peer_sgemm}
    ours, peer = timing.interleave(runs, rounds).values()
    print(f"SGEMM 64³. Numba's simulator: {spread(peer, 1)} s")
    for label, seconds in by_label(ours).items():
        print(f"  {label}: {spread(seconds, 1, scale=1e3)} ms, {spread(ratios(peer, seconds))} times as fast")
    report_lead(by_label(ours))


def report_hgemm(checkouts: Checkouts, rounds: int) -> None:
    costs = by_label([side_by_side(checkouts, hgemm, 1024, 1024, 1024) for _ in range(rounds)])
    print("GEMM 1024³")
    for label in checkouts:
        seconds, peer_seconds, peaks, _ = zip(*costs[label], strict=True)
        lag = ratios(seconds, peer_seconds)
        print(f"  {label}: {spread(seconds, 2)} s, {spread(lag)} times NumPy's time, {spread(peaks)} MB")
    report_lead({label: [cost.seconds for cost in costs[label]] for label in checkouts})


def report_scaling(checkouts: Checkouts, rounds: int) -> None:
    runs = {m: partial(side_by_side, checkouts, hgemm, m, 1024, 256) for m in (1024, 10240)}
    small, large = map(by_label, timing.interleave(runs, rounds).values())
    print("640 blocks against 64")
    for label in checkouts:
        pairs = list(zip(small[label], large[label], strict=True))
        longer = [many.seconds / few.seconds for few, many in pairs]
        growth = [
            (many.peak_megabytes - few.peak_megabytes) / (many.argument_megabytes - few.argument_megabytes)
            for few, many in pairs
        ]
        print(f"  {label}: {spread(longer, 1)} times as long, {spread(growth, 1)} bytes a byte of arguments")
    report_lead({label: [cost.seconds for cost in large[label]] for label in checkouts})


def report_start(checkouts: Checkouts, rounds: int) -> None:
    cold, warm = zip(*(cold_and_warm_start(checkouts) for _ in range(rounds)), strict=True)
    for state, starts in ("empty", by_label(cold)), ("filled", by_label(warm)):
        print(f"From Python's start to a first result, with Numba's cache {state}")
        for label, seconds in starts.items():
            print(f"  {label}: {spread(seconds, 2)} s")
        report_lead(starts)


REPORTS = {"sgemm": report_sgemm, "hgemm": report_hgemm, "scaling": report_scaling, "start": report_start}


def main() -> None:
    parser = timing.argument_parser(__doc__, rounds=5)
    parser.add_argument("cases", nargs="*", default=list(REPORTS), metavar="CASE", help="all by default")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(REPORTS):
        parser.error(f"there is no case {unknown.pop()}; choose from {', '.join(REPORTS)}")
    print(f"CPU time. Median (range) of {options.rounds} interleaved rounds:")
    for case in options.cases:
        REPORTS[case](timing.checkouts(options.against), options.rounds)


if __name__ == "__main__":
    main()
