"""The pipe model's speed, and its error against a card.

python benchmarks/pipes.py                    both tables; needs no GPU
python benchmarks/pipes.py --against FOLDER   the speed alone, with another checkout as the peer
python benchmarks/pipes.py --record FOLDER    on a GPU: measure the held-out mixes and the staircases
"""

import json
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import timing

from mmalab import pipes
from mmalab.launch.devices import find_device
from mmalab.launch.kernel import Kernel
from mmalab.pipes import microbench, recordings
from mmalab.pipes.loops import assign, parse_all
from mmalab.pipes.model import Model

RECORDINGS = Path(__file__).parents[1] / "tests" / "data" / "recordings"
SETS = {
    "pairs (fitted)": recordings.H100,
    "tuning (fitted)": RECORDINGS / "pipes_tuning.json",
    "held out": RECORDINGS / "pipes_held_out.json",
    "staircases": RECORDINGS / "pipes_stairs.json",
}
RUNS = [
    ("FFMA a", 4, "h100"),
    ("FFMA a; DFMA b; SHF c; HMMA d", 64, "h100"),
    ("FFMA a; SHF b | DFMA a | HMMA a; MUFU b", 64, "a100"),
    ("DFMA a; FFMA b", 48, "rtx3070ti"),
    ("; ".join(f"FFMA f{n}; SHF s{n}; DFMA d{n}; IMAD i{n}" for n in range(8)), 64, "v100"),
]
STAIRS = ["FFMA a; FFMA a", "FFMA a; FFMA b", "FFMA a; FFMA b; FFMA c; FFMA d", "HMMA a; HMMA b"]
STAIRS += [f"{opcode} a" for opcode in ("FFMA", "IMAD", "DFMA", "MUFU", "HMMA")]


def three_way_mixes(seed: int = 2) -> Iterator[str]:
    """Every three of seven kinds of instruction, and five mixes with the uniform datapath."""
    rng = random.Random(seed)
    kinds = ["FFMA", "IMAD", "ALU", "DFMA", "HFMA2", "MUFU", "HMMA"]
    for trio in [*combinations(kinds, 3), *(("UIADD3", *rng.sample(kinds, 2)) for _ in range(5))]:
        opcodes = [rng.choice(["SHF", "IADD3", "LOP3", "LEA"]) if kind == "ALU" else kind for kind in trio]
        counts = {op: rng.randint(1, 2 if op in ("MUFU", "HMMA") else 4) for op in rng.sample(opcodes, 3)}
        order = [opcode for turn in range(4) for opcode, count in counts.items() if turn < count]
        yield "; ".join(f"{opcode} c{n}" for n, opcode in enumerate(order))


def record(path: Path, loops: list[str], counts: range | tuple[int, ...]) -> None:
    gpu = find_device("gpu")

    def build(loop: str) -> None:
        for blocks in {1, 2 if max(counts) > 32 else 1}:
            microbench.build(tuple(parse_all(loop)), gpu.chip, blocks)

    with ThreadPoolExecutor() as pool:
        list(pool.map(build, loops))
    rows = []
    for loop in loops:
        cycles = {n: round(microbench.measure(assign(parse_all(loop), n, gpu.chip), gpu), 3) for n in counts}
        rows.append(json.dumps({"loop": loop, "cycles": cycles}))
    head = f'{{"unit": "cycles per iteration, by warps on one SM", "card": "{gpu.card}", "cases": [\n'
    path.write_text(head + ",\n".join(rows) + "\n]}\n", encoding="utf-8")


def compile_anew(loop: str, chip: str) -> None:
    """The peer: what a GPU needs before it can time a loop at all."""
    source = microbench.source(parse_all(loop), pipes.parameters(chip).chip)
    Kernel(f"{source}// {time.time()}").compile(chip)


def speed(rounds: int) -> None:
    """The median and range of rounds, each of which times the model and then its peer."""
    print("| instructions | warps | chip | ms | share of the time to compile the microbenchmark |")
    print("|---|---|---|---|---|")
    for loop, warps, chip in RUNS:
        model, peer = partial(pipes.run, loop, warps, f"sim:{chip}"), partial(compile_anew, loop, chip)
        runs = {work: partial(timing.cpu_seconds, work, at_least=0) for work in (model, peer)}
        timing.interleave(runs, rounds=1)  # to warm up
        ours, theirs = timing.interleave(runs, rounds).values()
        times, shares = timing.spread(ours, 1, scale=1e3), timing.spread(timing.ratios(ours, theirs), 2)
        size = sum(map(len, parse_all(loop)))
        print(f"| {size} | {warps} | `{chip}` | {times} | {shares} |")


def model_seconds(loop: str, warps: int, chip: str) -> float:
    return timing.cpu_seconds(partial(pipes.run, loop, warps, f"sim:{chip}"))


def speed_against(checkout: Path, rounds: int) -> None:
    print(f"| instructions | warps | chip | ms | ms in {checkout} | times as fast |")
    print("|---|---|---|---|---|---|")
    with timing.process() as here, timing.process(checkout) as there:
        for loop, warps, chip in RUNS:
            runs = {each: partial(each.apply, model_seconds, (loop, warps, chip)) for each in (here, there)}
            timing.interleave(runs, rounds=1)  # to warm up
            ours, theirs = timing.interleave(runs, rounds).values()
            times = " | ".join(timing.spread(seconds, 1, scale=1e3) for seconds in (ours, theirs))
            lead = timing.spread(timing.ratios(theirs, ours), 2)
            print(f"| {sum(map(len, parse_all(loop)))} | {warps} | `{chip}` | {times} | {lead} |")


def textbook(loop: str, warps: int) -> float:
    """The peer: the worst of latency, issue slots and each pipe."""
    h100 = pipes.parameters("h100")
    tally = Model(assign(parse_all(loop), warps, h100.chip), h100).tally()
    return max(tally.chain, tally.busy["issue slot"], *(tally.busy[pipe] for pipe in h100.lanes))


def accuracy() -> None:
    print("\n| set | loops | points | median | 90th percentile | worst | textbook bound: median, 90th |")
    print("|---|---|---|---|---|---|---|")
    misses = []
    for name, path in SETS.items():
        loops = recordings.load(path)
        points = [(loop, warps, cycles) for loop, times in loops.items() for warps, cycles in times.items()]
        errors = [pipes.run(loop, n, "sim:h100").cycles_per_iteration / real - 1 for loop, n, real in points]
        median, high, worst = np.percentile(np.abs(errors), [50, 90, 100])
        peer = np.percentile([abs(textbook(loop, n) / real - 1) for loop, n, real in points], [50, 90])
        figures = f"{median:.1%} | {high:.1%} | {worst:.0%} | {peer[0]:.1%}, {peer[1]:.1%}"
        print(f"| {name} | {len(loops)} | {len(points)} | {figures} |")
        misses += sorted(zip(errors, points, strict=True), key=lambda miss: -abs(miss[0]))[:4]
    print("\nThe worst of each set:")
    for error, (loop, warps, _) in misses:
        print(f"  {error:+.0%} at {warps:2} warps: {loop}")


def main() -> None:
    parser = timing.argument_parser(__doc__, rounds=9)
    parser.add_argument("--record", type=Path, metavar="FOLDER", help="where the recordings go")
    options = parser.parse_args()
    if folder := options.record:
        folder.mkdir(parents=True, exist_ok=True)
        record(folder / "pipes_held_out.json", [*three_way_mixes()], (4, 8, 12, 16, 24, 32))
        record(folder / "pipes_stairs.json", STAIRS, range(4, find_device("gpu").chip.warps_per_sm + 1, 4))
    elif options.against:
        speed_against(options.against, options.rounds)
    else:
        speed(options.rounds)
        accuracy()


if __name__ == "__main__":
    main()
