"""What an opcode's definition is given: the modifiers, and the means to turn operands into slots."""

import re
from collections.abc import Container, Sequence

import numpy as np

from mmalab.errors import Unsupported
from mmalab.ptx.lexer import MalformedPtx
from mmalab.ptx.syntax import Address, Immediate, Label, Name, Operand, Register, Variable, Vector, flatten
from mmalab.sim.decode.forms import DTYPES, Form
from mmalab.sim.decode.frames import Frame
from mmalab.sim.decode.instruction import DecodedInstruction
from mmalab.sim.decode.placement import SHARED_WINDOW, WINDOWS
from mmalab.sim.decode.program import Program
from mmalab.sim.decode.slots import AddressOperand, Slot, immediate_bits

STATE_SPACES = (
    "global", "shared", "shared::cta", "shared::cluster", "local", "const",
    "param", "param::entry", "param::func",
)  # fmt: skip
SHARED_SPACES = ("shared", "cluster")
OTHER_SPECIAL_REGISTERS = re.compile(
    r"%(n?cluster|pm\d|envreg|reserved_smem|aggr_smem|current_graph|clock|global)"
)


class Decoder(Form):
    """A Form with operands. `source` and `target` also list them in the instruction's reads and writes."""

    def __init__(
        self,
        program: Program,
        frame: Frame,
        instruction: DecodedInstruction,
        name: str,
        special_registers: Container[str],
    ) -> None:
        """`name` is the opcode with those of its modifiers that select its definition: "cp.async"."""
        statement = instruction.statement
        super().__init__(
            name,
            modifiers=statement.modifiers[name.count(".") :],
            operands=len(list(flatten(*statement.operands))),
            results=len(list(flatten(*statement.operands[:1]))),
            chip=program.chip,
        )
        self.program, self.frame, self.instruction = program, frame, instruction
        self.args = statement.operands
        self._special_registers = special_registers

    @property
    def position(self) -> int:
        """Of the statement in its function's body."""
        return self.instruction.pc - self.frame.start

    def malformed(self, problem: str) -> MalformedPtx:
        statement = self.instruction.statement
        return MalformedPtx(f"{problem}, in `{statement.text[:120]}`", statement.ptx_line)

    def expect(self, least: int, most: int | None = None) -> list[Operand]:
        """The first `least` operands. Up to `most` may be written: `optional` gives the others."""
        if not least <= len(self.args) <= (most or least):
            raise self.malformed(f"{self.name} does not take {len(self.args)} operands")
        return self.args[:least]

    def optional(self, index: int, default: int) -> Operand:
        return self.args[index] if index < len(self.args) else Immediate(default)

    def take_all(self, *choices: str) -> set[str]:
        return set(iter(lambda: self.take(*choices), ""))

    def vector_length(self, *choices: str) -> int:
        """Take one of "v2", "v4" and the like; 1 if there is none."""
        return int(self.take(*choices, default="v1")[1:])

    def space(self) -> str:
        """Take the state space; "" for generic, and "cluster" for the shared memory of any of its blocks."""
        space = self.take(*STATE_SPACES)
        return "cluster" if space == "shared::cluster" else space.partition("::")[0]

    def integer(self, operand: Operand) -> int:
        if not isinstance(operand, Immediate) or not isinstance(operand.value, int):
            raise self.malformed("an operand must be an integer")
        return operand.value

    def label(self, operand: Operand) -> int:
        if not isinstance(operand, Name) or not isinstance(operand.meaning, Label):
            raise self.malformed("there is no such label")
        return self.frame.start + operand.meaning.position

    def source(self, operand: Operand, type_: str) -> Slot:
        slot = self.slot(operand, type_)
        self.instruction.reads.append(slot)
        return slot

    def target(self, operand: Operand, type_: str) -> Slot:
        if isinstance(operand, Name) and operand.text == "_":
            slot = self.program.slots.hidden("_" + type_, type_)
        elif isinstance(operand, Name) and isinstance(operand.meaning, Register):
            slot = self.slot(operand, type_)
        else:
            raise self.malformed("a result needs a declared register")
        self.instruction.writes.append(slot)
        return slot

    def sources(self, operand: Operand, type_: str, count: int) -> list[Slot]:
        if halves := self._halves(operand, type_, count):
            self.instruction.reads += halves
            return halves
        return [self.source(item, type_) for item in self._items(operand, count)]

    def targets(self, operand: Operand, type_: str, count: int) -> list[Slot]:
        if halves := self._halves(operand, type_, count):
            self.instruction.writes += halves
            return halves
        return [self.target(item, type_) for item in self._items(operand, count)]

    def _halves(self, operand: Operand, type_: str, count: int) -> list[Slot]:
        """A .b128 register serves as a vector of two .b64."""
        register = getattr(operand, "meaning", None)
        if not isinstance(register, Register) or (register.type, type_, count) != ("b128", "b64", 2):
            return []
        halves = self.program.slots.halves(register, self.frame.depth)
        return [half._replace(pc=self.instruction.pc) for half in halves]

    def _items(self, operand: Operand, count: int) -> Sequence[Operand]:
        items = operand.items if isinstance(operand, Vector) else [operand]
        if len(items) != count:
            raise self.malformed(f"an operand has {len(items)} registers where {count} are needed")
        return items

    def slot(self, operand: Operand, type_: str) -> Slot:
        slots, dtype = self.program.slots, DTYPES[type_]
        if isinstance(operand, Immediate):
            return slots.constant(immediate_bits(operand, dtype), dtype)
        if not isinstance(operand, Name):
            raise self.malformed("an operand must be a register or a number")
        if isinstance(operand.meaning, Register):
            return self._register(operand, operand.meaning, type_)
        if operand.meaning is None:
            return self._special(operand.text, dtype)
        if isinstance(operand.meaning, Variable) and operand.meaning.space == "shared":
            return slots.shared_address(self.address_of(operand), dtype)
        return slots.constant(self.address_of(operand), dtype)

    def _register(self, name: Name, register: Register, type_: str) -> Slot:
        if register.type not in DTYPES:
            raise Unsupported(f"registers of type .{register.type} are not supported")
        if (register.type == "pred") != (type_ == "pred"):
            raise self.malformed(f"{name.text} is .{register.type}, where .{type_} is needed")
        if name.negated and type_ != "pred":
            raise Unsupported(f"only a predicate can be negated, and {name.text} is .{register.type}")
        if "." in name.text or name.offset:
            raise Unsupported(f"part of a register, {name.text}, is not supported as an operand")
        slot = self.program.slots.register(register, self.frame.depth, DTYPES[type_])
        self.program.slots.names[slot.number] = name.text
        return Slot(slot.number, slot.dtype, slot.width, name.negated, self.instruction.pc)

    def _special(self, name: str, dtype: np.dtype) -> Slot:
        if name in self._special_registers:
            return self.program.slots.special(name, dtype)
        if OTHER_SPECIAL_REGISTERS.match(name):
            raise Unsupported(f"the special register {name} is not supported")
        raise self.malformed(f"{name} is not declared")

    def address_of(self, name: Name) -> int:
        """Of a variable or a function."""
        local_addresses = self.program.local_memory.addresses
        if isinstance(name.meaning, Variable) and (name.meaning, self.frame.depth) in local_addresses:
            return local_addresses[name.meaning, self.frame.depth] + name.offset
        if (address := self.program.address_of(name)) is None:
            raise self.malformed(f"{name.text} has no address")
        return address

    def address(self, operand: Operand, space: str) -> AddressOperand:
        """An `[address]` in this state space, for `Threads.address` to evaluate."""
        if not isinstance(operand, Address):
            raise self.malformed("an operand must be an [address]")
        meaning = getattr(operand.base, "meaning", None)
        if space in SHARED_SPACES or getattr(meaning, "space", "") == "shared":
            base, offset = self.source(operand.base, "s32"), operand.offset + SHARED_WINDOW
        elif space in WINDOWS and isinstance(meaning, Register) and meaning.type.endswith("32"):
            base, offset = self.source(operand.base, "u32"), operand.offset + WINDOWS[space]
        else:
            base, offset = self.source(operand.base, "s64"), operand.offset
        return AddressOperand(base, np.array([offset % 2**64], np.uint64).view(np.int64) if offset else None)

    def declare_access(self, size: int, space: str) -> None:
        """State the smallest piece of memory that the instruction touches. It sizes the shadow's cells."""
        smallest = self.program.smallest_access
        for name in smallest:
            if not space or name == ("shared" if space in SHARED_SPACES else space):
                smallest[name] = min(smallest[name], size)
