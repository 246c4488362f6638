"""Branches, exits and traps."""

import re
from dataclasses import replace

import numpy as np

from mmalab.sim.checks.peer_lifetimes import PeerLifetimes
from mmalab.sim.decode.decoder import Decoder
from mmalab.sim.engine.faults import Fault
from mmalab.sim.engine.scheduler import Scheduler
from mmalab.sim.engine.threads import Execute, Jumps, Threads
from mmalab.sim.memory.names import ElementNames
from mmalab.sim.ops.registry import do_nothing, opcode

WMMA_POINTER = re.compile(r"\b(?:load_matrix_sync\s*\([^,]*,|store_matrix_sync\s*\()[\s&]*(\w+)")
ARRAY_DECLARATION = r"([^;{}]*\b(?:half|float|int|char|double|\w+_t|\w*bfloat16)\b[^;{}()=]*)\b%s\["


def jumps_to(threads: Threads, pcs: np.ndarray) -> Jumps:
    """Each thread goes to its own entry of `pcs`, or all to its only one."""
    if len(pcs) == 1:
        return [(int(pcs[0]), threads)]
    return [(pc, part) for pc in np.unique(pcs).tolist() if (part := threads.where(pcs == pc))]


@opcode("bra")
def branch(decoder: Decoder) -> Execute:
    decoder.take("uni")
    target = decoder.label(decoder.expect(1)[0])
    return lambda threads: [(target, threads)]


@opcode("brx.idx")
def switch(decoder: Decoder) -> Execute:
    decoder.take("uni")
    index, table = decoder.expect(2)
    if not isinstance(labels := getattr(table, "meaning", None), list):
        raise decoder.malformed("brx needs a list of .branchtargets")
    source, targets = decoder.source(index, "u32"), np.array([decoder.label(label) for label in labels])

    def run(threads: Threads) -> Jumps:
        chosen = threads.read_defined(source, "branched on")
        if chosen.max() >= len(targets):
            thread, headline = threads.ids[chosen.argmax()], "out of bounds in a jump table"
            raise Fault.at(decoder.instruction, thread, "out-of-bounds", headline, "in")
        return jumps_to(threads, targets[chosen])

    return run


@opcode("exit")
def exit_thread(decoder: Decoder) -> Execute:
    decoder.take("uni")

    def run(threads: Threads, scheduler: Scheduler, lifetimes: PeerLifetimes) -> Jumps:
        scheduler.alive[threads.ids] = False
        if lifetimes.enabled:
            lifetimes.check_exits(scheduler.running_blocks())
        return []

    return run


@opcode("trap", "brkpt")
def trap(decoder: Decoder) -> Execute:
    def run(threads: Threads, names: ElementNames) -> None:
        instruction, advice = decoder.instruction, ""
        if line := _local_wmma_line(names.source):
            instruction = replace(instruction, lines=(line,), locations=())
            advice = "The compiler makes a trap of a wmma load or store on a thread's own array. "
            advice += "The pointer must be to global or shared memory, and the same in every lane."
        raise Fault.at(instruction, threads.ids[0], "trap", "the kernel stopped itself", "reached by", advice)

    return run


def _local_wmma_line(source: str) -> int | None:
    """The line of a wmma load or store whose pointer is to an array that is not shared."""
    for call in WMMA_POINTER.finditer(source):
        declared = re.findall(ARRAY_DECLARATION % call[1], source)
        if declared and not re.search("__shared__|__device__|__global__", declared[-1]):
            return source.count("\n", 0, call.start()) + 1
    return None


@opcode("nanosleep")
def sleep(decoder: Decoder) -> Execute:
    """A loop that polls yields to the other threads anyway."""
    decoder.need("u32")
    return do_nothing
