"""A block's 16 barriers: `__syncthreads()` is number 0."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from mmalab.sim import faults
from mmalab.sim.instruction import Instruction
from mmalab.sim.registers import WARP, Threads

if TYPE_CHECKING:
    from mmalab.sim.machine import Machine

BARRIERS = 16
Tally = Callable[[Threads, np.ndarray, np.ndarray], None]  # given the true votes, and all votes


@dataclass(eq=False)
class Barrier:
    """One barrier, while threads gather at it."""

    arrived: np.ndarray  # over the block's threads, like the votes
    votes: np.ndarray
    knowledge: np.ndarray
    expected: int = 0  # threads; 0 for all that have not exited
    places: dict[Instruction, int] = field(default_factory=dict)  # where threads wait, with one of them


class Barriers:
    def __init__(self, machine: "Machine") -> None:
        self.machine, self.size = machine, machine.launch.block_size
        self.open: dict[tuple[int, int], Barrier] = {}  # by block and number
        self.waits_at = np.full(machine.registers.threads, -1)  # a barrier's number
        self.tallies: dict[Instruction, Tally] = {}

    def pass_at_once(self, threads: Threads) -> bool:
        """The usual case: every block of these threads is here in full. Those that have exited count
        too, since what they did is over."""
        machine, blocks = self.machine, np.arange(self.machine.blocks)
        if not threads.everyone:
            here = np.bincount(machine.block_of[threads.ids], minlength=machine.blocks)
            blocks = np.flatnonzero(here)
            if (machine.alive.reshape(-1, self.size)[blocks].sum(axis=1) != here[blocks]).any():
                return False
        machine.note("meet", threads.ids)
        if machine.checks:
            ids = (
                threads.ids
                if threads.everyone
                else (blocks[:, None] * self.size + np.arange(self.size)).ravel()
            )
            machine.order.meet(ids, machine.block_of[ids], machine.tick())
            if len(blocks) == machine.blocks:
                machine.memory.all_have_met()
        return True

    def arrive(
        self, threads: Threads, numbers: np.ndarray, counts: np.ndarray, votes: np.ndarray, waits: bool
    ) -> None:
        machine = self.machine
        machine.changes += 1
        if waits:
            machine.scheduler.park(machine.instruction.pc, threads)
        keys = machine.block_of[threads.ids] * BARRIERS + numbers % BARRIERS
        for key in np.unique(keys):
            block, number = divmod(int(key), BARRIERS)
            if (block, number) not in self.open:
                self.open[block, number] = Barrier(
                    np.zeros(self.size, bool), np.zeros(self.size, bool), machine.order.blank()
                )
            barrier, chosen = self.open[block, number], keys == key
            ids = threads.ids[chosen]
            barrier.expected = int(threads.each(counts)[chosen][0])
            barrier.arrived[ids % self.size], barrier.votes[ids % self.size] = (
                True,
                threads.each(votes)[chosen],
            )
            machine.order.publish(ids, barrier.knowledge, machine.tick())
            machine.note("arrive", ids, barrier)
            if waits:
                barrier.places.setdefault(machine.instruction, ids[0])
                self.waits_at[ids] = number
            if number == 0 and not barrier.expected and machine.checks:
                self._check_one_place(barrier)
            self._try(block, number)

    def settle(self) -> None:
        for block, number in list(self.open):
            self._try(block, number)

    def _check_one_place(self, barrier: Barrier) -> None:
        """`bar` must be the same line for all; the unaligned `barrier` need not."""
        places = {i.lines: (i, thread) for i, thread in barrier.places.items() if i.statement.opcode == "bar"}
        if len(places) > 1:
            rows = [(i, f"reached by {faults.who(self.machine, thread)}") for i, thread in places.values()]
            headline = "divergence: some threads pass by one barrier and wait at another"
            advice = "Every thread of a block must reach the same `__syncthreads()`, or exit."
            last = max(barrier.places.values())
            raise faults.fault(self.machine, "divergence", headline, last, rows, advice, blamed=0)

    def _try(self, block: int, number: int) -> None:
        """A barrier counts whole warps. A warp has arrived when all its lanes that still run have."""
        barrier, alive = (
            self.open[block, number],
            self.machine.alive.reshape(self.machine.blocks, -1, WARP)[block],
        )
        arrived = barrier.arrived.reshape(-1, WARP)
        while arrived.any():
            accounted = (arrived | ~alive).all(axis=1)
            warps = np.flatnonzero(accounted & arrived.any(axis=1))
            if accounted.all() and barrier.expected in (0, self.size):
                warps = np.arange(len(accounted))
            elif barrier.expected and len(warps) * WARP >= barrier.expected:
                warps = warps[: -(-barrier.expected // WARP)]
            else:
                return
            self._release(
                barrier, number, block * self.size + (warps[:, None] * WARP + np.arange(WARP)).ravel()
            )
        del self.open[block, number]

    def _release(self, barrier: Barrier, number: int, ids: np.ndarray) -> None:
        machine, members = self.machine, ids % self.size
        votes = barrier.votes[members][barrier.arrived[members]]
        barrier.arrived[members] = False
        waiting = ids[self.waits_at[ids] == number]
        self.waits_at[waiting] = -1
        machine.note("wait", waiting, barrier)
        machine.order.publish(ids[~machine.alive[ids]], barrier.knowledge, machine.tick())
        machine.order.learn(waiting, barrier.knowledge)
        chosen, scheduler = machine.scheduler.marks(waiting), machine.scheduler
        for instruction in barrier.places:
            if instruction.pc in scheduler.parked and (threads := scheduler.unpark(instruction.pc, chosen)):
                if instruction in self.tallies:
                    self.tallies[instruction](threads, np.array([votes.sum()]), np.array([len(votes)]))
                scheduler.resume(instruction.pc + 1, threads)
