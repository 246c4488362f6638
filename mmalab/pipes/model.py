"""From loops and a chip's parameters to the scheduler's steps, and back to cycles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mmalab.chips import Feature
from mmalab.pipes.loops import Loop
from mmalab.timing.units import DEPENDENCY, PARTITIONS, Multiprocessor

if TYPE_CHECKING:
    from mmalab.timing.playback import Playback

ROUND = 2  # iterations that are laid out at a time, since ptxas alternates HFMA2's two forms
ISSUES = 4000  # roughly, in the shorter of a timing's two runs
SAME_PIPE = {"imad": "fp32"}


class LoweredInstruction(NamedTuple):
    """One instruction as the chip sees it."""

    opcode: str
    chain: str
    kind: str
    latency: int = 0


class Issue(NamedTuple):
    cycle: int
    warp: int
    step: LoweredInstruction
    holds: dict[str, float]


@dataclass(frozen=True)
class Tally:
    """The steady state. Everything is in cycles an iteration."""

    cycles: float
    partitions: list[dict[str, float]]  # how busy each unit is; one that the SM shares is so in all four
    waits: dict[str, float]  # of all warps together, for each unit and for "dependency"
    chain: float  # the longest chain's latencies, added up

    @cached_property
    def busy(self) -> dict[str, float]:
        """Of each unit, in the partition where it is busiest."""
        return {unit: max(each[unit] for each in self.partitions) for unit in self.partitions[0]}


def lower(loop: Loop, sm: Multiprocessor, has_hmma: bool = False) -> list[LoweredInstruction]:
    """A round of the loop as ptxas writes it for this chip."""
    # On Hopper every other HFMA2 becomes HFMA2.MMA and takes the tensor pipe, unless the kernel has an HMMA.
    alternates = "fp16 mma" in sm.latency and not has_hmma
    halves = cycle([LoweredInstruction("HFMA2.MMA", "", "fp16 mma"), LoweredInstruction("HFMA2", "", "fp16")])
    steps = []
    for each in loop * ROUND:
        if each.kind == "fp16" and alternates:
            steps.append(next(halves)._replace(chain=each.chain))
        elif each.kind == "tensor" and sm.chip.has(Feature.QUAD_PAIRS):
            # Four steps, each on registers of its own.
            steps += [LoweredInstruction(f"HMMA.STEP{n}", each.chain + "'" * n, each.kind) for n in range(4)]
        else:
            steps.append(LoweredInstruction(each.opcode, each.chain, each.kind))
    reader = {step.chain: step.kind for step in reversed(steps)}  # the kind that next reads each chain
    for place, step in reversed([*enumerate(steps)]):
        steps[place] = step._replace(latency=_latency(step.kind, reader[step.chain], sm))
        reader[step.chain] = step.kind
    return steps


def _latency(kind: str, reader: str, sm: Multiprocessor) -> int:
    cycles = sm.latency[kind].value
    if SAME_PIPE.get(kind, kind) != SAME_PIPE.get(reader, reader):
        cycles += sm.latency["forwarding mma" if "fp16 mma" in (kind, reader) else "forwarding"].value
    return int(cycles)


def _longest_chain(steps: list[LoweredInstruction]) -> int:
    latencies = Counter[str]()
    for step in steps:
        latencies[step.chain] += step.latency
    return max(latencies.values())


class Model:
    """One SM, on which warp w runs the loop `warps[w]` in partition w % 4."""

    def __init__(self, warps: Sequence[Loop], sm: Multiprocessor) -> None:
        from mmalab.timing.playback import Player, WarpStep, plain_path  # which loads Numba

        self.sm, self.warps = sm, warps
        loops = dict.fromkeys(warps)
        has_hmma = any(each.kind == "tensor" for loop in loops for each in loop)
        self.programs = {loop: lower(loop, sm, has_hmma) for loop in loops}
        self.steps: list[LoweredInstruction] = []
        self.paths: dict[Loop, np.ndarray] = {}  # through one round of each loop
        for loop, program in self.programs.items():
            self.paths[loop] = plain_path(len(self.steps) + np.arange(len(program)))
            self.steps += program
        self.ways = {kind: sm.holds(kind) for kind in {step.kind for step in self.steps}}
        self.player = Player(
            sm.units,
            [
                WarpStep(self.ways[kind], latency, [chain], [chain], is_hmma=kind == "tensor")
                for _, chain, kind, latency in self.steps
            ],
        )

    def _run(self, rounds: int, logged: int = 0) -> "Playback":
        paths = {loop: np.tile(path, (rounds, 1)) for loop, path in self.paths.items()}
        return self.player.play([paths[loop] for loop in self.warps], logged)

    def tally(self) -> Tally:
        """Two runs of different lengths are subtracted, which cancels the filling and the draining."""
        rounds = max(1, ISSUES // sum(len(self.programs[loop]) for loop in self.warps))
        longer, shorter, iterations = self._run(2 * rounds), self._run(rounds), rounds * ROUND
        units = [*longer.busy]
        busy = np.subtract([*longer.busy.values()], [*shorter.busy.values()]) / iterations
        causes = [DEPENDENCY, *units]
        return Tally(
            cycles=(longer.cycles - shorter.cycles) / iterations,
            partitions=[dict(zip(units, cycles, strict=True)) for cycles in busy.T.tolist()],
            waits={cause: (longer.stalls[cause] - shorter.stalls[cause]) / iterations for cause in causes},
            chain=max(map(_longest_chain, self.programs.values())) / ROUND,
        )

    def issues(self, cycles: int) -> list[Issue]:
        """What issues in the first cycles of a run."""
        rounds = cycles // min(map(len, self.programs.values())) + 1
        log = self._run(rounds, logged=PARTITIONS * cycles).log
        return [
            Issue(at, warp, self.steps[step], self.ways[self.steps[step].kind][way])
            for at, warp, step, way, _ in log
            if at < cycles
        ]
