"""ml.gemm beside torch.matmul (cuBLAS) on the shapes of real models. Needs a GPU, CuPy and PyTorch.

Many take the card less time than Python takes to ask for them, so both are replayed from CUDA graphs.
"""

import math
import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from statistics import geometric_mean, median

import cupy
import numpy as np
import torch

import mmalab as ml
from mmalab.tiling.measuring import markdown_table, time_in_turn

# M, N and K. The choice of tiles was fitted to the first set among others, and never to the second,
# nor to the random shapes.
SHAPES = {
    "fitted": [
        *[(n, n, n) for n in (512, 1024, 2048, 4096, 8192)],
        (4096, 14336, 4096), (4096, 4096, 14336), (16, 4096, 4096), (1, 14336, 4096),
        (128, 128, 65536), (256, 4096, 4096), (8192, 8192, 128), (3000, 5000, 1000),
    ],
    "held out": [
        (832, 832, 832), (2304, 2304, 2304), (2048, 11008, 4096), (6144, 3584, 18944), (4, 12288, 4096),
        (28, 5120, 13824), (96, 256, 57344), (320, 4096, 8192), (4608, 576, 3072), (2600, 4400, 1096),
    ],
}  # fmt: skip
ROUNDS = 9
RANDOM_SHAPES, WORST_SHOWN = 100, 5


def random_shapes() -> Iterator[tuple[int, int, int]]:
    """Sizes from 8 to 16,384, even on a log scale. One in five is a multiple of only 8, the rest of 64."""
    rng = random.Random(1)

    def size(least: int) -> int:
        value = least * (16_384 / least) ** rng.random()
        multiple = 8 if value < 64 or rng.random() < 0.2 else 64
        return round(value / multiple) * multiple

    while True:
        shape = size(8), size(64), size(128)
        if 1e8 < math.prod(shape) < 1e11:
            yield shape


def graph_of(job: Callable[[], object], repeats: int) -> Callable[[], None]:
    stream = cupy.cuda.get_current_stream()
    job()
    stream.begin_capture()
    for _ in range(repeats):
        job()
    return stream.end_capture().launch


def compare(m: int, n: int, k: int) -> tuple[float, list[float]]:
    """The seconds of ml.gemm, and its share of cuBLAS's speed in each round."""
    rng = cupy.random.default_rng(0)
    a, b = (rng.standard_normal(shape, dtype=np.float32).astype(np.float16) for shape in [(m, k), (k, n)])
    tensors = torch.from_dlpack(a), torch.from_dlpack(b)
    c = torch.matmul(*tensors)
    assert (torch.from_dlpack(ml.gemm(a, b)) - c).abs().max() < 4e-3 * c.abs().max()
    repeats = 20 if m * n * k < 1e10 else 2
    jobs = {"ours": partial(ml.gemm, a, b), "theirs": partial(torch.matmul, *tensors, out=c)}
    seconds = time_in_turn({name: graph_of(job, repeats) for name, job in jobs.items()}, ROUNDS)
    shares = [theirs / ours for ours, theirs in zip(seconds["ours"], seconds["theirs"], strict=True)]
    return median(seconds["ours"]) / repeats, shares


def survey() -> None:
    shapes = islice(random_shapes(), RANDOM_SHAPES)
    results = sorted((median(compare(*shape)[1]), shape) for shape in shapes)
    mean = geometric_mean(share for share, _ in results)
    print(f"\n{len(results)} random shapes: a geometric mean of {mean:.3f}. The worst:")
    for share, shape in results[:WORST_SHOWN]:
        print(f"  {' × '.join(map(str, shape))}: {share:.2f}")


def main() -> None:
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}; f16, row-major; {ROUNDS} rounds.")
    for name, shapes in SHAPES.items():
        rows, medians = [[f"M × N × K, {name}", "µs", "share of cuBLAS (range)"]], []
        for shape in shapes:
            seconds, shares = compare(*shape)
            medians.append(median(shares))
            share = f"{medians[-1]:.2f} ({min(shares):.2f}-{max(shares):.2f})"
            rows.append([" × ".join(map(str, shape)), f"{seconds * 1e6:.1f}", share])
        print(f"\n{markdown_table([*rows, ['geometric mean', '', f'{geometric_mean(medians):.3f}']])}")
    survey()


if __name__ == "__main__":
    with (
        cupy.cuda.Stream(non_blocking=True) as stream,
        torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)),
    ):
        main()
