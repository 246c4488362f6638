"""`mmalab course grade` against `nbgrader autograde`: the same class on the same two cores. Linux only.

    uv run python benchmarks/grading.py

nbgrader grades one student at a time, so it is also timed as two processes with half of the class each.
With --against, the other checkout takes nbgrader's place, for a small class and a large one.
Every student's kernels differ by a comment, so each is compiled anew. mmalab's time includes its sandboxes
and the feedback pages; nbgrader's has neither.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
import timing

from mmalab.course import source_lessons
from mmalab.course.formgrader import STOCK_AUTOGRADE

sys.path.insert(0, str(timing.HERE))
from tests.support.classroom import generate

LESSON = "01_fragments"
SMALL, LARGE = 8, 32
KINDS = ("none", "wrong", "none", "bad kernel")  # what nbgrader, too, marks rightly
COURSE = [sys.executable, "-m", "mmalab.cli", "course"]
MMALAB = [*COURSE, "grade", ".", LESSON, "--jobs", "2"]
NBGRADER = [sys.executable, "-m", *STOCK_AUTOGRADE.split(), LESSON]
HALVES = [[*NBGRADER, f"--student=*[{digits}]"] for digits in ("1234", "5678")]


class Grader(NamedTuple):
    commands: list[list[str]]  # run side by side, in the course's folder
    checkout: Path = timing.HERE

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, "PYTHONPATH": str(self.checkout), "MMALAB_DEVICE": "sim"}

    def course(self, root: Path, *args: str) -> str:
        """Run a `mmalab course` command."""
        done = subprocess.run(
            [*COURSE, *args], cwd=root, env=self.environment, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout

    def start(self, root: Path) -> list[psutil.Popen]:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return [psutil.Popen(each, cwd=root, env=self.environment, **quiet) for each in self.commands]


@contextmanager
def new_class(grader: Grader, size: int) -> Iterator[Path]:
    """A course whose work is collected. Afterwards every mark must be right."""
    with tempfile.TemporaryDirectory() as scratch:
        expected = generate(source_lessons()[LESSON], Path(scratch), size, KINDS)
        (root := Path(scratch, "course")).mkdir()
        grader.course(root, "init", ".", "--roster", "../roster.csv", "--lessons", LESSON)
        grader.course(root, "release", ".")
        grader.course(root, "collect", ".", LESSON, "../download.zip")
        yield root
        rows = csv.DictReader(grader.course(root, "export", ".").splitlines())
        got = {row["student"]: (float(row["score"] or "nan"), row["status"]) for row in rows}
    if got != expected:
        sys.exit(f"{grader.commands[0]} gave {got}, not {expected}")


def seconds(grader: Grader, size: int) -> float:
    with new_class(grader, size) as root:
        began = time.perf_counter()
        for process in grader.start(root):
            process.wait()
        return time.perf_counter() - began


def peak_bytes(grader: Grader, size: int) -> int:
    """From a run of its own: watching the memory takes a tenth of the two cores."""
    with new_class(grader, size) as root:
        processes, peak = grader.start(root), 0
        while psutil.wait_procs(processes, timeout=0.25)[1]:
            peak = max(peak, memory(psutil.Process().children(recursive=True)))
        return peak


def memory(processes: list[psutil.Process]) -> int:
    """Bytes, with shared pages counted once."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def compare(graders: dict[str, Grader], size: int, rounds: int) -> None:
    peaks = {label: peak_bytes(grader, size) for label, grader in graders.items()}  # and fills the caches
    runs = {label: partial(seconds, grader, size) for label, grader in graders.items()}
    times = timing.interleave(runs, rounds)
    print(f"\n{size} students")
    for label in graders:
        print(f"  {label}: {timing.spread(times[label], 1)} s, {peaks[label] / 1e6:.0f} MB at most")
    timing.report_lead(times)


def main() -> None:
    parser = timing.argument_parser(__doc__, rounds=3)
    parser.add_argument("--students", type=timing.positive, default=LARGE, help="in the large class")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    checkouts = {label: Grader([MMALAB], path) for label, path in timing.checkouts(options.against).items()}
    peers = {"nbgrader": Grader([NBGRADER]), "two nbgraders": Grader(HALVES)}
    compare(checkouts if options.against else checkouts | peers, SMALL, options.rounds)
    compare(checkouts, options.students, options.rounds)


if __name__ == "__main__":
    main()
