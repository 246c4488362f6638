"""What the benchmarks share: interleaved runs, their median and range, and a process for each checkout.

A machine's speed drifts. So the contenders take turns, and a ratio is taken within each round.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from multiprocessing.pool import Pool
from pathlib import Path
from typing import TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")

HERE = Path(__file__).resolve().parents[1]
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}


def argument_parser(description: str | None, rounds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=positive, default=rounds, help=f"how many (default: {rounds})")
    parser.add_argument(
        "--against",
        type=_checkout,
        metavar="FOLDER",
        help="another checkout of mmalab, timed in the same run",
    )
    return parser


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def _checkout(text: str) -> Path:
    if not Path(text, "mmalab", "__init__.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a checkout of mmalab")
    return Path(text).resolve()


def checkouts(against: Path | None) -> dict[str, Path]:
    """The checkouts to time, by their labels."""
    return {"this checkout": HERE} | ({str(against): against} if against else {})


def process(checkout: Path = HERE) -> Pool:
    """A new process, on one thread, that imports mmalab from this checkout. Call it with `.apply`."""
    os.environ.update(ONE_THREAD)
    sys.path.insert(0, str(checkout))  # a spawned process starts with its parent's path
    try:
        return multiprocessing.get_context("spawn").Pool(1)
    finally:
        sys.path.pop(0)


def side_by_side(
    checkouts: Mapping[Key, Path], function: Callable[..., Result], *args: object
) -> dict[Key, Result]:
    """Call it in a new process for each checkout. Linux only.

    They take turns on one core, every few milliseconds, so their CPU times share every drift of its speed.
    """
    cores = os.sched_getaffinity(0)
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, [min(cores)])
        pools = {label: stack.enter_context(process(checkout)) for label, checkout in checkouts.items()}
        calls = {label: pool.apply_async(function, args) for label, pool in pools.items()}
        return {label: call.get() for label, call in calls.items()}


def cpu_seconds(work: Callable[[], object], at_least: float = 0.1) -> float:
    """The CPU time of one call, from enough calls to fill `at_least` seconds."""
    start, calls = time.process_time(), 0
    while calls == 0 or time.process_time() - start < at_least:
        work()
        calls += 1
    return (time.process_time() - start) / calls


def interleave(runs: Mapping[Key, Callable[[], Result]], rounds: int) -> dict[Key, list[Result]]:
    """Each run's results, from rounds in which all take their turn."""
    results: dict[Key, list[Result]] = {key: [] for key in runs}
    for _ in range(rounds):
        for key, run in runs.items():
            results[key].append(run())
    return results


def ratios(numerators: Iterable[float], denominators: Iterable[float]) -> list[float]:
    return [x / y for x, y in zip(numerators, denominators, strict=True)]


def spread(values: Sequence[float], digits: int = 0, scale: float = 1) -> str:
    """The median and the range, as "64 (58 to 71)"."""
    median, least, greatest = (
        f"{scale * value:,.{digits}f}" for value in (statistics.median(values), min(values), max(values))
    )
    return f"{median} ({least} to {greatest})"


def report_lead(seconds: Mapping[str, Sequence[float]]) -> None:
    """How much faster the first contender is than each of the others."""
    ours, *peers = seconds
    for peer in peers:
        speed = spread(ratios(seconds[peer], seconds[ours]), 2)
        print(f"  {ours} is {speed} times as fast as {peer}", flush=True)
