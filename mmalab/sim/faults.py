"""The wording of each fault: what happened, on which lines, to whom, and what to do."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mmalab.errors import KernelFault
from mmalab.sim import names, shadow
from mmalab.sim.arena import Region
from mmalab.sim.order import WARPGROUP_ACTORS
from mmalab.sim.placement import ARRAY_SPACING, SHARED_WINDOW
from mmalab.sim.registers import FROM_MEMORY, WARP, Threads

if TYPE_CHECKING:
    from mmalab.sim.instruction import Instruction
    from mmalab.sim.machine import Machine
    from mmalab.sim.memory import Access

Row = tuple["Instruction", str]  # a line of the kernel, and what happened there
SPACE_NAMES = {
    shadow.SHARED: "shared",
    shadow.LOCAL: "local",
    shadow.CONST: "constant",
    shadow.PARAM: "parameter",
}
UNLUCKY = "A GPU may well give the right answer today, and not tomorrow."


def fault(
    machine: "Machine",
    kind: str,
    headline: str,
    thread: int,
    rows: list[Row],
    advice: str = "",
    blamed: int = -1,
) -> KernelFault:
    """A fault in the block of `thread`, at the line of the `blamed` row."""
    launch = machine.launch
    texts = [launch.text_of(instruction) for instruction, _ in rows]
    lines = [f"{headline}, block {launch.block_name(machine.first_block + machine.block_of[thread])}"]
    for text, (instruction, what) in zip(texts, rows, strict=True):
        callers = "".join(f", called from line {line}" for line in dict.fromkeys(instruction.lines[1:]))
        lines.append(f"  line {instruction.line:<3} {text:<{max(map(len, texts))}}   {what}{callers}")
    return KernelFault("\n".join([*lines, advice]).rstrip(), kind, rows[blamed][0].line)


def here(
    machine: "Machine", kind: str, headline: str, thread: int, what: str, advice: str = ""
) -> KernelFault:
    """A fault of one thread at the present instruction."""
    row = machine.instruction, f"{what} {who(machine, thread)}"
    return fault(machine, kind, headline, thread, [row], advice)


def who(machine: "Machine", thread: int) -> str:
    warp, lane = divmod(int(thread) % machine.launch.block_size, WARP)
    return f"warp {warp}, lane {lane}"


def spans(numbers: np.ndarray) -> str:
    """ "0-15, 20" """
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(texts if len(texts) <= 6 else [*texts[:5], "...", texts[-1]])


def _place(machine: "Machine", region: Region, byte: int) -> str:
    space = SPACE_NAMES.get(region.space, "global")
    element = names.element(region, int(byte), machine.launch.source, max(machine.instruction.lines))
    return f"{space} memory, {element}"


def bad_address(machine: "Machine", access: "Access", index: int) -> KernelFault:
    address, thread = int(access.addresses[index]), access.ids[index]
    regions = [r for r in machine.memory.arena.regions if r.size or r.space != shadow.LOCAL]
    what = f"{access.size} bytes asked for by"
    region = min(regions, key=lambda r: max(r.start - address, address - r.start - r.size + 1), default=None)
    if region is None or abs(address - region.start) >= ARRAY_SPACING // 2:
        advice = "It points into no array: is the pointer null, unset or from the host?"
        if access.space != "global" and any(0 <= address + SHARED_WINDOW - r.start < r.size for r in regions):
            advice = (
                "That is a shared-space address, but the instruction takes a generic one. "
                "Add `.shared` to it, or pass the pointer itself."
            )
        return here(
            machine, "out-of-bounds", f"out of bounds at address {address % 2**64:#x}", thread, what, advice
        )
    byte, align = address - region.start, access.align or access.size
    place, name = _place(machine, region, byte), names.plain_name(region.name)
    if not 0 <= byte <= region.size - access.size:
        whole = f"`{name}`" if name else "local memory"
        advice = f"That is byte {byte:,} of {whole}, which has {region.size:,} bytes."
        if any(
            a.variable.name == region.name and not a.variable.size for a in machine.program.placement.shared
        ):
            advice += " An `extern __shared__` array is as large as the launch's `shared_mem`."
        return here(machine, "out-of-bounds", f"out of bounds in {place}", thread, what, advice)
    if address % align:
        advice = f"The address must be a multiple of {align} bytes, and is {address % align} past one."
        if region.start % align:
            advice += f" `{name}` itself starts off that multiple: declare it `__align__({align})`."
        return here(machine, "misaligned", f"misaligned access to {place}", thread, what, advice)
    advice = f"`{machine.instruction.statement.full_opcode}` cannot reach that space."
    if access.space == "global or shared":
        advice = "wmma takes a pointer to global or shared memory, the same in every lane."
    return here(machine, "out-of-bounds", f"out of bounds: the address is in {place}", thread, what, advice)


def read_only(machine: "Machine", access: "Access") -> KernelFault:
    spaces = machine.memory.regions[access.homes, shadow.SPACE]
    index = np.argmax(spaces & (shadow.CONST | shadow.PARAM) != 0)
    region = machine.memory.arena.regions[access.homes[index]]
    headline = f"write to read-only {_place(machine, region, access.addresses[index] - region.start)}"
    return here(machine, "out-of-bounds", headline, access.ids[index], "written by")


def race(machine: "Machine", access: "Access", verb: str, index: int, cell: int, kind: int) -> KernelFault:
    """`kind` says which of the cell's records is in the way, or is -1 for an asynchronous read."""
    memory, thread = machine.memory, access.ids[index]
    region, row = memory.arena.regions[access.homes[index]], memory.regions[access.homes[index]]
    into_access = max(0, ((cell - row[shadow.FIRST_CELL]) << row[shadow.CELL_SHIFT]) - access.offsets[index])
    place = _place(machine, region, access.addresses[index] - region.start + into_access)
    by_wgmma, size = machine.instruction.statement.opcode == "wgmma", machine.launch.block_size
    me = size + thread % size // (4 * WARP) if by_wgmma else thread % size
    mine = machine.instruction, f"{verb} by {_actor(machine, me)}"
    if kind < 0:
        reader = next(r.instruction for r in machine.readings if cell in r.cells[r.unfinished])
        advice = "That read is asynchronous: the bytes must stay as they are until its wait has returned."
        return fault(
            machine, "race", f"race in {place}", thread, [(reader, "still being read"), mine], advice
        )
    record = int(memory.cells[cell, kind])
    block, actor = divmod(record >> shadow.ACTOR_SHIFT & shadow.ACTOR_MASK, machine.launch.actors)
    same_block = block == machine.first_block + machine.block_of[thread]
    other = machine.log[record >> shadow.TICK_SHIFT]
    was_read = kind >= shadow.FIRST_READ and not record & shadow.BLIND
    theirs = f"{'read' if was_read else 'written'} by {_actor(machine, actor)}"
    if record & shadow.IN_FLIGHT:
        theirs, advice = f"copy begun by {_actor(machine, actor)}", _wait_advice(other)
    elif not same_block:
        theirs += f" of block {machine.launch.block_name(block)}"
        advice = "Blocks run in no fixed order. Give each its own elements, or use atomics."
    elif actor >= size and kind >= shadow.FIRST_READ:
        advice = (
            "A stage is free only once a `wgmma.wait_group` has covered its readers, and a barrier says so."
        )
    elif actor >= size:
        advice = "This thread has not waited for that asynchronous work, nor met a thread that has."
    elif record & shadow.LANDED:
        advice = "A wait covers a thread's own copies only: a barrier must follow it before others use them."
    elif other is machine.instruction and kind < shadow.FIRST_READ:
        advice = "They store different values, and either may win."
    elif actor // WARP == me // WARP:
        advice = "No `__syncwarp()` or barrier lies between them, and lanes need not run in step."
    else:
        advice = "No barrier lies between them."
    return fault(machine, "race", f"race in {place}", thread, [(other, theirs), mine], f"{advice} {UNLUCKY}")


def unfenced(
    machine: "Machine", access: "Access", index: int, store: "Instruction", writer: int
) -> KernelFault:
    region = machine.memory.arena.regions[access.homes[index]]
    headline = f"race in {_place(machine, region, access.addresses[index] - region.start)}"
    rows = [(store, f"written by {who(machine, writer)}"), (machine.instruction, "read asynchronously")]
    advice = "wgmma and the copy engine see ordinary stores only after a proxy fence: each writer must run "
    advice += "`fence.proxy.async` between its store and the barrier."
    return fault(machine, "race", headline, writer, rows, advice)


def _actor(machine: "Machine", actor: int) -> str:
    unit = actor - machine.launch.block_size
    if unit < 0:
        return who(machine, actor)
    return f"warpgroup {unit}'s wgmma" if unit < WARPGROUP_ACTORS else "an asynchronous copy"


def _wait_advice(copy: "Instruction") -> str:
    if "bulk" not in copy.statement.modifiers:
        return "The copy is asynchronous: commit it, and wait for its group, before its bytes are used."
    if "bulk_group" in copy.statement.modifiers:
        return "The copy is asynchronous, and nothing has waited for its group."
    return "No wait on its mbarrier has covered that copy: check the phase and the byte count."


def uninitialized(machine: "Machine", thread: int, origin: int, use: str) -> KernelFault:
    source, offset, arena = machine.log[origin >> 32], origin % FROM_MEMORY, machine.memory.arena
    used = machine.instruction, f"{use} by {who(machine, thread)}"
    kind, advice = "uninitialized", "Nothing has written it, so a GPU would use whatever was there before."
    if source.statement.opcode == "shfl":
        kind, headline = "divergence", "shuffle from a lane that takes no part"
        advice = "That lane has exited or is not in the mask, so the value is undefined."
    elif not origin & FROM_MEMORY:
        headline, advice = "uninitialized variable", "It is used before it is given a value."
    elif offset >= arena.shared_end:
        headline = "uninitialized local array"
    else:
        offset %= arena.per_block
        region = max(
            (r for r in arena.regions if r.space == shadow.SHARED and r.offset <= offset),
            key=lambda r: r.offset,
        )
        headline = f"uninitialized {_place(machine, region, offset - region.offset)}"
    return fault(machine, kind, headline, thread, [(source, "read here"), used], advice, blamed=0)


def trap(machine: "Machine", thread: int) -> KernelFault:
    instruction, advice = machine.instruction, ""
    if line := names.local_wmma_line(machine.launch.source):
        instruction = replace(instruction, lines=(line,))
        advice = "The compiler makes a trap of a wmma load or store on a thread's own array. "
        advice += "The pointer must be to global or shared memory, and the same in every lane."
    row = instruction, f"reached by {who(machine, thread)}"
    return fault(machine, "trap", "the kernel stopped itself", thread, [row], advice)


def deadlock(machine: "Machine", parked: list[tuple["Instruction", Threads]]) -> KernelFault:
    """All threads wait. A wait on an mbarrier is the likeliest cause, so those come last."""
    parked = sorted(parked, key=lambda each: each[0].statement.opcode == "mbarrier")
    thread, rows = parked[-1][1].ids[0], []
    for instruction, threads in parked:
        if len(ids := threads.ids[machine.block_of[threads.ids] == machine.block_of[thread]]):
            warps = spans(np.unique(ids % machine.launch.block_size // WARP))
            rows.append((instruction, f"warp {warps} waits{machine.mbarriers.reason(ids[0])}"))
    advice = "No thread is left to end these waits: check each barrier's number and its count of threads."
    if machine.mbarriers.waits_on[thread] >= 0:
        advice = "Nothing is left to end these waits: check each mbarrier's count, byte count and phase."
    return fault(machine, "deadlock", "deadlock", thread, rows, advice)
