"""The `%%cuda` cell magic."""

import keyword
import re

from IPython.core.interactiveshell import ExecutionInfo
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand

from mmalab import grading_mode
from mmalab.chips import DEFAULT_CHIP, NVIDIA
from mmalab.errors import BadInput
from mmalab.launch import CompileError, Kernel
from mmalab.launch.compile.source import empty_blanks, kernel_names

USAGE = "Write %%cuda NAME, %%cuda NAME1 NAME2, or %%cuda NAME=kernel<16>; add --chip v100 for another chip."
CHIP = re.compile(r"--chip[= ]\s*(\w+)")
NAME = re.compile(r"(?:(\w+)\s*=\s*)?((?:\w+::)*(\w+)(?:<[^=]*?>)?)(?:[\s,]+|$)")  # variable = ns::kernel<16>


def parse_line(line: str, declared: list[str]) -> tuple[dict[str, str | None], str | None]:
    """Each Python variable with the C++ name of its kernel (None for the only one), and the chip."""
    chip = CHIP.search(line)
    rest = CHIP.sub("", line, count=1).strip() or " ".join(declared)
    if not rest:
        raise BadInput(f"%%cuda found no kernel. {USAGE}")
    if NAME.sub("", rest):
        raise BadInput(f"%%cuda cannot read {line.strip()!r}. {USAGE}")
    found = NAME.findall(rest)
    names: dict[str, str | None] = {}
    for given, name, plain in found:
        variable = given or plain
        if not variable.isidentifier() or keyword.iskeyword(variable) or variable in names:
            raise BadInput(f"A kernel needs a Python name of its own, and {variable!r} is not one. {USAGE}")
        is_the_only_one = len(found) == 1 and len(declared) <= 1 and not given and name == plain
        names[variable] = None if is_the_only_one else name
    return names, chip[1] if chip else None


def _compiles(kernel: Kernel, chip: str) -> bool:
    try:
        kernel.compile(chip)
    except CompileError:
        return False
    return True


def _compile(kernel: Kernel, chip: str | None) -> None:
    """What the learner's own card lacks is no error: such a kernel goes to the simulator."""
    try:
        kernel.compile(chip)
    except CompileError:
        if chip or not _compiles(kernel, DEFAULT_CHIP.name):
            raise
        kernel.needs = next(newer for newer in NVIDIA[1:] if _compiles(kernel, newer.name))
        print(f"{kernel.name} needs {kernel.needs.family}, so it will run on the simulator.")


@magics_class
class CudaMagics(Magics):
    lines_above = 0  # IPython drops blank lines above the magic, but the cell still numbers them

    def remember_cell(self, info: ExecutionInfo) -> None:
        self.lines_above = re.split(r"\S", info.raw_cell or "", maxsplit=1)[0].count("\n")

    @no_var_expand
    @cell_magic
    def cuda(self, line: str, cell: str) -> None:
        """Compile the cell as CUDA C++, and bind its kernel to a Python variable.

        %%cuda NAME                       the cell's one kernel
        %%cuda first second               several, by their C++ names; with no name, all of them
        %%cuda small=scale<16>            a template, or another name
        %%cuda NAME --chip v100           for this chip: simulated, if the default device will not do
        """
        source = "\n" * self.lines_above + f"// %%cuda {line.strip()}\n{cell}"
        names, chip = parse_line(line, kernel_names(source))
        kernels = {variable: Kernel(source, name, needs=chip) for variable, name in names.items()}
        # Bind before compiling: after an error, the name must not stand for the cell's earlier version.
        self.shell.user_ns.update(kernels)  # type: ignore[union-attr]
        if grading_mode.is_active():
            return
        try:
            for kernel in kernels.values():
                _compile(kernel, chip)
        except CompileError:
            for line_number in empty_blanks(source):
                print(f"The blank below line {line_number} is still empty.")
            raise
