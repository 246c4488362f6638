"""What the scheduler plays: warps that follow paths of steps, which compete for units and wait for events."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from mmalab.timing import scheduler
from mmalab.timing.scheduler import NO_EVENT
from mmalab.timing.units import DEPENDENCY, PARTITIONS, Unit


@dataclass(frozen=True)
class WarpStep:
    """An instruction, as far as time goes."""

    ways: Sequence[dict[str, float]] = ({},)  # the cycles for which it holds each unit, by one way or two
    latency: float = 0
    reads: Sequence[Hashable] = ()  # registers
    writes: Sequence[Hashable] = ()
    pause: int = 1  # until its warp may issue again
    is_hmma: bool = False
    signals: bool = False  # its event, once its result and all that it reads are ready; it waits for neither
    waits: bool = False  # until its event has had all its signals
    cause: str = DEPENDENCY  # what a wait for its result, or its own wait, is put down to
    congestion: dict[str, float] = field(default_factory=dict)  # more latency, were a unit always busy


class Issued(NamedTuple):
    cycle: int
    warp: int
    step: int
    way: int
    done: int  # the cycle of its result


@dataclass(frozen=True)
class Playback:
    cycles: int
    busy: dict[str, np.ndarray]  # each unit's cycles, by partition; a shared unit's stand in all four
    stalls: dict[str, float]  # of all warps together, for each unit and each cause
    issued: np.ndarray  # how often each step ran
    waited: np.ndarray  # the cycles that warps spent at each step
    log: list[Issued]


def plain_path(steps: Sequence[int] | np.ndarray) -> np.ndarray:
    """A path with no events yet."""
    path = np.full((len(steps), 2), NO_EVENT, np.int32)
    path[:, 0] = steps
    return path


class Player:
    """Steps and units, laid out as the scheduler's tables."""

    def __init__(self, units: Sequence[Unit], steps: Sequence[WarpStep]) -> None:
        self.units = units
        self.causes = [*dict.fromkeys([*(unit.name for unit in units), *(step.cause for step in steps)])]
        self._registers: dict[Hashable, int] = defaultdict(count().__next__)
        self._holds: list[tuple[int, bool, float, float]] = []
        self._operands: list[int] = []
        self._steps = np.array([self._row(step) for step in steps], scheduler.STEP)
        self._hold_table = np.array(self._holds, scheduler.HOLD)
        self._operand_table = np.array(self._operands, np.int64)
        self._idle_units = _units(units)

    def _row(self, step: WarpStep) -> tuple[object, ...]:
        holds = [len(self._holds)]
        for way in step.ways:
            for name, cycles in way.items():
                unit = self.causes.index(name)
                self._holds.append(
                    (unit, self.units[unit].per_partition, cycles, step.congestion.get(name, 0))
                )
            holds.append(len(self._holds))
        timing = round(step.latency), step.pause, step.is_hmma, len(step.ways)
        role = step.signals, step.waits, self.causes.index(step.cause)
        return *timing, *role, 0, 0, [*holds, 0][:3], self._span(step.reads), self._span(step.writes)

    def _span(self, registers: Sequence[Hashable]) -> tuple[int, int]:
        first = len(self._operands)
        self._operands += [self._registers[register] for register in registers]
        return first, len(self._operands)

    def play(self, paths: Sequence[np.ndarray], logged: int = 0) -> Playback:
        """Run a warp along each path, from an idle SM. The log keeps the first `logged` issues.

        A path has a row (step, event) for each instruction that its warp issues.
        """
        rows = np.concatenate(paths, dtype=np.int32)
        steps, units = self._steps.copy(), self._idle_units.copy()
        stalls, log = np.zeros(len(self.causes), np.int64), np.full((logged, len(Issued._fields)), -1)
        cycles = scheduler.schedule(
            _warps(np.array([len(path) for path in paths])),
            rows,
            steps,
            self._hold_table,
            self._operand_table,
            units,
            np.zeros((len(paths), len(self._registers)), scheduler.REGISTER),
            _events(rows, steps),
            stalls,
            log,
        )
        return Playback(
            cycles,
            busy={
                unit.name: busy if unit.per_partition else busy[:1].repeat(PARTITIONS)
                for unit, busy in zip(self.units, units["busy"], strict=True)
            },
            stalls=dict(zip(self.causes, stalls.tolist(), strict=True)),
            issued=steps["issued"],
            waited=steps["waited"],
            log=[Issued(*row) for row in log.tolist() if row[0] >= 0],
        )


def _units(units: Sequence[Unit]) -> np.ndarray:
    table = np.zeros((len(units), PARTITIONS), scheduler.UNIT)
    for name in ("queue", "turnaround", "delays"):
        table[name] = [[getattr(unit, name)] for unit in units]
    return table


def _events(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    table = np.zeros(rows[:, 1].max(initial=NO_EVENT) + 1, scheduler.EVENT)
    if len(table):
        signalled = rows[(rows[:, 1] != NO_EVENT) & (steps["signals"] > 0)[rows[:, 0]], 1]
        table["signals_left"] = np.bincount(signalled, minlength=len(table))
    return table


def _warps(lengths: np.ndarray) -> np.ndarray:
    warps = np.zeros(len(lengths), scheduler.WARP)
    warps["partition"] = np.arange(len(lengths)) % PARTITIONS
    warps["end"] = lengths.cumsum()
    warps["at"] = warps["end"] - lengths
    warps["wake"] = np.where(lengths, 0, scheduler.NEVER)
    warps["issued"], warps["blocked_on"] = -1, NO_EVENT
    return warps
