"""The warp schedulers of one SM, cycle by cycle. `playback.py` makes the tables that this code reads.

A warp issues in order, once the registers that it reads are ready and the units that it holds can take it.
The warp that issued in the last cycle goes on if it can. If not, the one that issued longest ago does.
"""

from math import ceil

import numpy as np

from mmalab.numerics.jit import index, inlined, jit

Record = np.record  # one row of a structured array
Array = np.ndarray

NEVER = 1 << 60
NO_EVENT = -1


def _record(integers: str, *others: tuple[str | int, ...]) -> np.dtype:
    return np.dtype([*((name, "i8") for name in integers.split()), *others])


# The fields are those of `Unit` and `WarpStep`. `holds`, `reads` and `writes` are bounds in other tables.
UNIT = _record("last_hmma queue turnaround delays", ("free_at", "f8"), ("busy", "f8"))
STEP = _record(
    "latency pause hmma ways signals waits cause issued waited",
    ("holds", "i8", 3),
    ("reads", "i8", 2),
    ("writes", "i8", 2),
)
HOLD = _record("unit per_partition", ("cycles", "f8"), ("congestion", "f8"))
# A warp is `at` a place in the table of paths, has been there `since`, and is looked at again at `wake`.
# The registers that it reads there are `ready` in that cycle.
WARP = _record("partition at end wake since ready issued blocked_on blocked_at")
REGISTER = _record("ready cause")
EVENT = _record("signals_left time")


@inlined
def _free_at(unit: Record, step: Record) -> float:
    turning = unit.last_hmma != step.hmma and unit.busy > 0
    return unit.free_at + (unit.turnaround if turning else 0)


@inlined
def _await_operands(
    warp: Record, paths: Array, steps: Array, operands: Array, registers: Array, stalls: Array
) -> None:
    """The warp sleeps until its next step's registers are ready, unless that step is about an event."""
    step, event = steps[index(paths[index(warp.at), 0])], paths[index(warp.at), 1]
    warp.ready = cause = 0
    for place in range(step.reads[0], step.reads[1]):
        register = registers[index(operands[index(place)])]
        if register.ready > warp.ready:
            warp.ready, cause = register.ready, register.cause
    if warp.ready > warp.wake and not (step.signals or (step.waits and event != NO_EVENT)):
        stalls[index(cause)] += warp.ready - warp.wake
        warp.wake = warp.ready


@inlined
def _first_way(step: Record, partition: int, holds: Array, units: Array, now: int) -> tuple[int, int, int]:
    """When the step can issue at the earliest, by which way, and the unit that it has to wait for."""
    best = NEVER, 0, 0
    for way in range(step.ways):
        start, blamed = now, 0
        for place in range(step.holds[way], step.holds[way + 1]):
            hold = holds[index(place)]
            unit = units[index(hold.unit), index(partition * hold.per_partition)]
            opens = _free_at(unit, step) - unit.queue
            if opens > start:
                start, blamed = ceil(opens), hold.unit
        if start == now:
            return now, way, blamed
        if start < best[0]:
            best = start, way, blamed
    return best


@inlined
def _take(step: Record, way: int, partition: int, holds: Array, units: Array, now: int) -> int:
    """Occupy the step's units, and return when its result comes."""
    served, congestion = float(now), 0.0
    for place in range(step.holds[way], step.holds[way + 1]):
        hold = holds[index(place)]
        unit = units[index(hold.unit), index(partition * hold.per_partition)]
        done = max(now, _free_at(unit, step)) + hold.cycles
        unit.busy += done - max(now, unit.free_at)
        unit.free_at, unit.last_hmma = done, step.hmma
        if unit.delays:
            served = max(served, done)
        if hold.congestion:
            congestion += hold.congestion * unit.busy / (done + step.latency)
    return int(served + congestion) + step.latency


@inlined
def _write_results(step: Record, operands: Array, registers: Array, result: int) -> None:
    for place in range(step.writes[0], step.writes[1]):
        register = registers[index(operands[index(place)])]
        register.ready, register.cause = max(register.ready, result), step.cause


@inlined
def _advance(warp: Record, step: Record, now: int) -> None:
    """The warp has issued this step, and goes on to the next."""
    step.issued += 1
    step.waited += now + step.pause - warp.since
    warp.at += 1
    warp.since = now + step.pause
    warp.wake = warp.since if warp.at < warp.end else NEVER


@inlined
def _send_to_back(line: Array, issuers: Array, count: int, warps: Array, now: int) -> None:
    """Keep the line sorted by when each warp last issued."""
    if not count:
        return
    place = 0
    for number in line:
        if warps[number].issued != now:
            line[index(place)] = number
            place += 1
    for turn in range(count):
        line[index(place + turn)] = issuers[turn]


@inlined
def _is_blocked(warp: Record, step: Record, event: int, events: Array, stalls: Array, now: int) -> bool:
    """Whether the event still lacks a signal. If so, the warp sleeps until `_release`."""
    if warp.blocked_on == event:
        stalls[step.cause] += now - warp.blocked_at
        warp.blocked_on = NO_EVENT
    if events[event].signals_left > 0:
        warp.blocked_on, warp.blocked_at, warp.wake = event, now, NEVER
    return warp.blocked_on != NO_EVENT


@inlined
def _signal(event: Record, time: int) -> bool:
    """Returns whether this was the event's last signal."""
    event.time = max(event.time, time)
    event.signals_left -= 1
    return event.signals_left == 0


@inlined
def _release(event: int, warps: Array, now: int) -> None:
    for number in range(len(warps)):
        if warps[number].blocked_on == event:
            warps[number].wake = now


@inlined
def _break_deadlock(warps: Array, events: Array, now: int) -> int:
    """A sample may lack the warp or block that signals an event. Give up on one such, and return when."""
    for number in range(len(warps)):
        event = warps[number].blocked_on
        if event != NO_EVENT:
            events[event].signals_left = 0
            _release(event, warps, now)
            return now
    return NEVER


@jit
def schedule(
    warps: Array,
    paths: Array,
    steps: Array,
    holds: Array,
    operands: Array,
    units: Array,
    registers: Array,
    events: Array,
    stalls: Array,
    log: Array,
) -> int:
    """Run every warp to its end, and return the cycles that took.

    A row of `paths` is a step and its event. `stalls` adds up the cycles that warps wait, by unit and then by
    cause. `log` takes (cycle, warp, step, way, result's cycle) for as many issues as it has rows.
    """
    line = np.arange(len(warps)).astype(index)
    issuers = np.empty_like(line)  # the first `count` have issued in this cycle
    now = end = issued = count = 0
    ahead = 0  # how many at the back of the line issued in the last cycle, and so come first
    while now < NEVER:
        soonest = NEVER
        for place in range(-ahead, len(line) - ahead):
            number = line[place]
            warp = warps[number]
            while warp.wake <= now:
                row, event = paths[index(warp.at), 0], paths[index(warp.at), 1]
                step = steps[index(row)]
                start, way, blamed = now, 0, 0
                if step.waits and event != NO_EVENT:
                    if _is_blocked(warp, step, event, events, stalls, now):
                        break
                    start, blamed = events[event].time, step.cause
                if start <= now:
                    start, way, blamed = _first_way(step, warp.partition, holds, units, now)
                if start > now:
                    stalls[index(blamed)] += start - now
                    warp.wake = start
                    break

                result = max(warp.ready, _take(step, way, warp.partition, holds, units, now))
                _write_results(step, operands, registers[number], result)
                if step.signals and event != NO_EVENT and _signal(events[event], result):
                    _release(event, warps, now)
                    soonest = now
                if issued < len(log):
                    for column, value in enumerate((now, np.int64(number), np.int64(row), way, result)):
                        log[issued, column] = value
                issued, end = issued + 1, max(end, now + step.pause)
                _advance(warp, step, now)
                if step.pause:
                    warp.issued, issuers[count] = now, number
                    count += 1
                if warp.at < warp.end:
                    _await_operands(warp, paths, steps, operands, registers[number], stalls)
            soonest = min(soonest, warp.wake)
        if soonest == NEVER:
            soonest = _break_deadlock(warps, events, now)
        if soonest > now:
            _send_to_back(line, issuers, count, warps, now)
            ahead = count if soonest == now + 1 else 0
            now, count = soonest, 0  # skip the idle cycles
    return end
