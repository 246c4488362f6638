"""The %%cuda magic."""

import numpy as np
import pytest

import mmalab as ml
from mmalab import notebook
from tests.support.shell import fresh_shell

FILL = "__global__ void fill(int* out) { out[threadIdx.x] = 7; }\n"


COPY = '__global__ void copy() { asm volatile("cp.async.wait_all;"); }\n'


TEMPLATE = "template <int N, class T> __global__ void put(T* out) { *out = N; }\n"


@pytest.fixture(scope="module")
def shell():
    with fresh_shell(pictures=True) as shell:
        for _ in range(2):
            notebook.register(shell)
        yield shell


@pytest.fixture
def cell(shell, monkeypatch):
    """Run a cell, and return the variables that it made."""
    monkeypatch.setenv("MMALAB_DEVICE", "sim")

    def run(text):
        before = dict(shell.user_ns)
        shell.run_cell(text).raise_error()
        return {
            name: v
            for name, v in shell.user_ns.items()
            if isinstance(v, ml.Kernel) and before.get(name) is not v
        }

    return run


def result(kernel):
    out = np.zeros(1, np.int32)
    kernel(1, 1, (out,))
    return out[0]


def test_the_one_kernel_is_bound_whatever_its_name(cell, capsys):
    assert result(cell("%%cuda mine\n" + FILL)["mine"]) == 7
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("fill three=put<3, int>", {"fill": 7, "three": 3}),
        ("put<4,int>, other = fill --chip v100", {"put": 4, "other": 7}),
    ],
)
def test_several_kernels_in_a_cell(cell, line, expected):
    assert {
        name: result(kernel) for name, kernel in cell(f"%%cuda {line}\n{TEMPLATE}{FILL}").items()
    } == expected


def test_with_no_name_every_kernel_is_bound(cell):
    assert set(cell("%%cuda\n" + FILL + COPY)) == {"fill", "copy"}


@pytest.mark.parametrize("above", [0, 2])
def test_errors_and_faults_count_lines_as_the_cell_shows_them(cell, above):
    text = "\n" * above + "%%cuda k\n\n__global__ void k(int* out) {\n  out[N] = 1;\n}"
    with pytest.raises(ml.CompileError) as error:
        cell(text)
    with pytest.raises(ml.KernelFault) as fault:
        result(cell(text.replace("N", "5"))["k"])
    assert error.value.line == fault.value.line == 4 + above


def test_a_failed_cell_does_not_leave_the_old_kernel(cell, shell):
    cell("%%cuda fill\n" + FILL)
    with pytest.raises(ml.CompileError):
        cell("%%cuda fill\n" + FILL.replace("7", "seven"))
    assert "seven" in shell.user_ns["fill"].source


def test_the_chip_option_is_what_is_compiled_for(cell):
    with pytest.raises(ml.CompileError, match="sm_75"):
        cell("%%cuda copy --chip t4\n" + COPY)


def test_what_an_older_default_device_lacks_is_a_note(cell, monkeypatch, capsys):
    monkeypatch.setenv("MMALAB_DEVICE", "sim:t4")
    kernel = cell("%%cuda copy\n" + COPY)["copy"]
    assert "needs Ampere" in capsys.readouterr().out
    assert kernel(1, 1, ()).device == "sim:a100"
    assert cell("%%cuda copy --chip rtx4090\n" + COPY)["copy"](1, 1, ()).device == "sim:rtx4090"
    with pytest.raises(ml.CompileError, match="sm_75"):
        cell("%%cuda copy\n" + COPY + "nonsense")


def test_an_error_outside_an_empty_blank_is_shown(cell, capsys):
    text = "%%cuda k\n__global__ void k() {\n  // YOUR CODE HERE\n  // END OF YOUR CODE\n  x++;\n}"
    with pytest.raises(ml.CompileError, match='"x" is undefined') as error:
        cell(text)
    assert error.value.line == 5
    assert capsys.readouterr().out.startswith("The blank below line 3 is still empty.")


@pytest.mark.parametrize(
    "line", ["1st", "class", "a-b", "k --fast", "k k", "k --chip", "k --chip z80", "{k}"]
)
def test_a_bad_line_is_refused(cell, line):
    with pytest.raises(ml.MmalabError, match=r"%%cuda NAME|no chip"):
        cell(f"%%cuda {line}\n{FILL}")
