"""The columns of a chip's row."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mmalab.chips.features import Feature
from mmalab.chips.memory import MemoryRates
from mmalab.chips.provenance import Figures, Provenance

KIB = 1024


class TensorCore(NamedTuple):
    """The name of the rule in `numerics` by which a chip sums products, and the evidence that it does."""

    name: str
    provenance: Provenance


@dataclass(frozen=True)
class Rates:
    """The widths and latencies of an SM's pipes."""

    lanes: Figures  # of each pipe in a partition; for the tensor pipe, f16 FMAs a cycle
    latency: Figures  # of each kind of instruction; "forwarding" is added on the way to another pipe
    port: tuple[str, ...] = ()  # the pipes behind one dispatch port
    shared: tuple[str, ...] = ()  # the pipes of which the whole SM has only one
    hmma: int = 16 * 8 * 16  # FMAs in one HMMA
    halves_f32_sums: bool = False  # whether its tensor cores sum in f32 at half the rate of f16 and integers
    reads: Figures = field(default_factory=dict)  # cycles that each kind takes to read its registers
    queue: Figures = field(default_factory=dict)  # the backlog at which a unit still takes an instruction
    turnaround: Figures = field(default_factory=dict)  # what a unit loses between HMMA and other work


@dataclass(frozen=True, repr=False, kw_only=True)
class Chip:
    """One GPU. On AMD, read "compute unit" for SM, "wave" for warp and "LDS" for shared memory."""

    name: str
    card: str
    family: str
    target: str  # what the compiler is asked for. An "a" unlocks the instructions of that chip alone
    aliases: tuple[str, ...] = ()

    sms: int  # of `card`. An alias may have another count
    warps_per_sm: int
    blocks_per_sm: int
    shared_per_sm: int  # on RDNA, half of what a pair of compute units shares
    shared_per_block: int
    shared_base: int = 0  # the address of a block's first shared byte; the system keeps those below
    wave: int = 32
    provenance: Provenance  # of the limits above

    features: frozenset[Feature]
    tensor_core: TensorCore
    rates: Rates | None = field(default=None, compare=False)  # without them, the pipe model refuses the chip
    memory: MemoryRates | None = field(default=None, compare=False)  # without it, the profiler does

    def has(self, *features: Feature) -> bool:
        return self.features.issuperset(features)

    @property
    def is_nvidia(self) -> bool:
        return self.target.startswith("sm_")

    @property
    def sm(self) -> int:
        """The compute capability, 90 for sm_90a; 0 on AMD. It orders targets, and implies no feature."""
        return int(self.target.removeprefix("sm_").rstrip("af")) if self.is_nvidia else 0

    @property
    def is_measured(self) -> bool:
        """Whether we have recordings of our own from this card."""
        return self.tensor_core.provenance.kind == "measured"

    @cached_property
    def names(self) -> tuple[str, ...]:
        """All that `find_chip` knows it by."""
        plain_target = f"sm_{self.sm}" if self.is_nvidia else self.target
        return tuple(dict.fromkeys([self.name, self.target, plain_target, *self.aliases]))

    def __repr__(self) -> str:
        return f"<{self.name}: {self.card}, {self.family}, {self.target}>"
