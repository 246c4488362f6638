"""A compiler that has no assembler, as clang has none, can stand behind the interface."""

import numpy as np
import pytest

import mmalab as ml
from mmalab.errors import BadInput, MissingTool
from mmalab.launch.compile.interface import Compiled, CompilerStatus
from mmalab.launch.compile.nvrtc import NVRTC

SOURCE = """__global__ void other(int* x) { __shared__ volatile int unrelated[100]; unrelated[*x] = 1; }
__global__ void k(int* x) {
    __shared__ volatile double tile[10];
    __shared__ volatile char flags[3];
    extern __shared__ volatile int dynamic[];
    tile[*x] = 1, flags[*x] = 2, dynamic[*x] = 4;
    *x = tile[*x] + flags[*x] + dynamic[*x];
}"""


class PtxOnly:
    def status(self):
        return CompilerStatus("ptx-only", "1.0")

    def architectures(self):
        return NVRTC.architectures()

    def compile(self, request):
        compiled = NVRTC.compile(request)
        return Compiled(compiled.ptx, symbols=compiled.symbols)


@pytest.fixture
def ptx_only(monkeypatch):
    monkeypatch.setattr("mmalab.launch.compile.nvrtc.NVRTC", PtxOnly())


def test_kernels_run_and_unknown_registers_are_none(ptx_only):
    kernel, x = ml.Kernel(SOURCE, "k"), np.zeros(1, np.int32)
    kernel(1, 1, (x,), 4, device="sim")
    assert x[0] == 7
    build = kernel.compile("h100")
    assert (build.registers, build.cubin) == (None, None) and "unknown registers" in repr(build)
    with pytest.raises(MissingTool, match="ptx-only does not have"):
        kernel.sass("h100")


def test_shared_memory_is_read_from_the_ptx_and_still_limits_a_launch(ptx_only):
    kernel = ml.Kernel(SOURCE, "k")
    assert kernel.compile("h100").static_shared == 10 * 8 + 3
    with pytest.raises(BadInput, match="83 static"):
        kernel(1, 1, (np.zeros(1, np.int32),), 227 * 1024, device="sim")


def test_with_an_assembler_the_figures_are_its_own():
    other = ml.Kernel(SOURCE, "other").compile("a100")
    assert other.static_shared == 400 and 0 < other.registers < 32
    assert ml.Kernel("__global__ void k() {}").compile("a100").static_shared == 0
