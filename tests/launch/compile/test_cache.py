"""A file is compiled once, and a cache that is full or damaged costs only a compilation."""

import pytest

import mmalab as ml
from mmalab.launch.compile.compiler import find_compiler
from mmalab.launch.compile.unit import cache, unit

SOURCE = """#include "size.h"
__global__ void first(int* x) { *x = SIZE; }
namespace inner { __global__ void second(float* x) { *x = 2; } }
"""


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """The requests that reach the compiler."""
    monkeypatch.setenv("MMALAB_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cu").write_text(SOURCE)
    (tmp_path / "size.h").write_text("#define SIZE 1234")
    requests, original = [], find_compiler().compile
    monkeypatch.setattr(
        find_compiler(), "compile", lambda request: requests.append(request) or original(request)
    )
    return requests


def in_a_new_process(name="first"):
    unit._cached.cache_clear()
    return ml.Kernel.from_file("k.cu", name).compile("h100")


def test_one_compilation_serves_every_kernel_and_process(compilations):
    first, second, again = in_a_new_process(), in_a_new_process("second"), in_a_new_process()
    assert len(compilations) == 1 and str(second.parameters[0]) == "float* x"
    assert (again.ptx, again.cubin, again.resources) == (first.ptx, first.cubin, first.resources)


def test_a_cache_that_is_off_keeps_nothing(compilations, tmp_path, monkeypatch):
    monkeypatch.setenv("MMALAB_CACHE_DIR", "off")
    assert in_a_new_process().ptx == in_a_new_process().ptx
    assert len(compilations) == 2 and not list(tmp_path.rglob("*.gz"))


def test_kernels_that_cannot_be_named_do_not_spoil_that(compilations, tmp_path):
    others = (
        "#ifdef OFF\n__global__ void off() {}\n#endif\n__global__ void both(int) {} __global__ void both() {}"
    )
    (tmp_path / "k.cu").write_text(SOURCE + others)
    in_a_new_process()
    count = len(compilations)
    assert str(in_a_new_process("second").parameters[0]) == "float* x" and len(compilations) == count


def test_a_changed_header_or_library_is_noticed(compilations, tmp_path):
    assert "1234" in in_a_new_process().ptx
    (tmp_path / "size.h").write_text("#include <cute/size.hpp>")
    (tmp_path / "cute").mkdir()
    for size in ("5678", "9012"):
        (tmp_path / "cute" / "size.hpp").write_text(f"#define SIZE {size}")
        assert size in in_a_new_process().ptx


@pytest.mark.parametrize(
    "damage", [lambda raw: b"", lambda raw: raw[:99], lambda raw: raw[:99] + b"??" + raw[101:]]
)
def test_a_damaged_entry_is_replaced(compilations, tmp_path, damage):
    ptx = in_a_new_process().ptx
    (entry,) = tmp_path.glob("cache/kernels/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert in_a_new_process().ptx == in_a_new_process().ptx == ptx and len(compilations) == 2


def test_a_cache_that_cannot_be_written_is_done_without(compilations, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert "1234" in in_a_new_process().ptx


def test_the_cache_is_bounded(compilations, tmp_path, monkeypatch):
    in_a_new_process()
    (old,) = tmp_path.glob("cache/kernels/*")
    monkeypatch.setattr(cache, "MOST_BYTES", old.stat().st_size * 3 // 2)
    (tmp_path / "size.h").write_text("#define SIZE 5678")
    in_a_new_process()
    (new,) = tmp_path.glob("cache/kernels/*")
    assert new != old
