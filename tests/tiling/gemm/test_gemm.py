"""ml.gemm against NumPy. Small whole numbers make every sum exact, so results must be equal."""

from dataclasses import replace
from itertools import pairwise

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmalab as ml
from mmalab.chips import NVIDIA
from mmalab.errors import BadInput
from mmalab.launch.devices import find_device
from mmalab.numerics.formats import FORMATS
from mmalab.tiling.gemm import dispatch, hopper
from mmalab.tiling.gemm.calls import repack, sum_slices
from mmalab.tiling.gemm.hopper import hopper_call
from mmalab.tiling.gemm.hopper_tiles import ABREAST, ALONE, STACKED, WIDTHS, Problem, best_slices, best_tiling
from mmalab.tiling.gemm.matmul import run
from mmalab.tiling.targets import find_target
from tests.support.chips.products import assert_product, matrices

# Each way in which a matrix may lie in memory, as a view with the values of x. `xp` is NumPy or CuPy.
VIEWS = {
    "rows": lambda xp, x: x,
    "columns": lambda xp, x: xp.ascontiguousarray(x.T).T,
    "reversed": lambda xp, x: x[::-1, ::-1].copy()[::-1, ::-1],
    "stepped": lambda xp, x: x.repeat(2, 0).repeat(3, 1)[::2, 1::3],
    "padded": lambda xp, x: xp.concatenate([x, x, x], 1)[:, : x.shape[1]],
    "offset": lambda xp, x: xp.concatenate([x.ravel()[:1], x.ravel()])[min(x.size, 1) :].reshape(x.shape),
    "broadcast": lambda xp, x: xp.broadcast_to(x[:1], x.shape),
}
OWN_TYPE = {"s8": np.int32, "u8": np.int32}


@pytest.mark.parametrize("chip", [chip.name for chip in NVIDIA])
def test_every_type_of_every_chip(chip):
    shared_out = {"rtx3070ti": slice(0, None, 2), "rtx4090": slice(1, None, 2)}  # both have the A100's
    for name in find_target(chip).inputs[shared_out.get(chip, slice(None))]:
        a, b = matrices(35, 19, 150, name)
        assert_product(ml.gemm(a, b, f"sim:{chip}", tf32=True), a, b, OWN_TYPE.get(name, a.dtype))


@settings(max_examples=60)
@given(
    st.sampled_from([("v100", "f16"), ("t4", "f16"), ("t4", "s8"), ("a100", "f64"), ("rtx4090", "tf32")]),
    st.tuples(*[st.sampled_from([0, 1, 8, 16, 32, 64]) | st.integers(1, 70)] * 3),
    st.tuples(*[st.sampled_from([*VIEWS.values()])] * 2),
)
def test_any_sizes_and_strides(target, sizes, views):
    chip, name = target
    a, b = (view(np, x) for view, x in zip(views, matrices(*sizes, name), strict=True))
    assert_product(ml.gemm(a, b, f"sim:{chip}", tf32=True), a, b, OWN_TYPE.get(name, a.dtype))


@pytest.mark.parametrize(
    ("sizes", "name", "out", "views"),
    [
        ((136, 72, 328), "f16", None, ("rows", "rows")),
        ((72, 200, 64), "bf16", "f32", ("columns", "columns")),
        ((129, 67, 65), "f16", None, ("reversed", "stepped")),
    ],
)
def test_hopper_takes_its_own_path(sizes, name, out, views):
    a, b = (VIEWS[view](np, x) for view, x in zip(views, matrices(*sizes, name), strict=True))
    assert dispatch.choose(find_device("sim:h100"), sizes, name, out or name, None).wgmma
    assert_product(ml.gemm(a, b, "sim:h100", out=out), a, b, FORMATS[out or name].dtype)


def check_tiling(monkeypatch, where, tile, cluster, orders, k=136):
    """Force this tiling on a ragged C, with so few SMs that each block makes several tiles."""
    kernels, sizes = [], (2 * tile[0] + 24, 2 * tile[1] + 8, k)
    a, b = (x.copy(order) for order, x in zip(orders, matrices(*sizes, "f16"), strict=True))
    strategy = replace(dispatch.choose(where, sizes, "f16", "f16", None), sms=2, slices=1)
    if not strategy.wgmma:
        pytest.skip("these kernels are Hopper's")

    def forced_call(tiling, *args):
        call = hopper_call(replace(tiling, height=tile[0], width=tile[1], cluster=cluster), *args)
        kernels.append(call.kernel.name)
        return call

    monkeypatch.setattr(dispatch, "hopper_call", forced_call)
    c = run(strategy, a, b, where)
    assert_product((c.get() if where.is_gpu else c).view(a.dtype), a, b, a.dtype)
    return kernels


@pytest.mark.parametrize(
    ("tile", "cluster", "orders", "kernel"),
    [
        ((128, 208), ALONE, "CF", "persistent"),
        ((128, 208), ALONE, "CC", "shaped"),
        ((128, 160), ABREAST, "CC", "shaped"),
        ((192, 64), ABREAST, "FC", "shaped"),
        ((128, 96), STACKED, "FF", "shaped"),
        ((64, 128), STACKED, "CC", "shaped"),
    ],
)
def test_a_persistent_block_makes_several_tiles(tile, cluster, orders, kernel, device, monkeypatch):
    monkeypatch.setattr(hopper, "SHORT_CYCLES", 0)
    assert check_tiling(monkeypatch, find_device(device), tile, cluster, orders) == [kernel]


def test_a_few_rows_pass_several_tiles_of_b():
    where, sizes = find_device("sim:h100"), (5, 704, 640)
    a, b = matrices(*sizes, "f16")
    strategy = replace(dispatch.choose(where, sizes, "f16", "f16", None), sms=2, slices=1)
    tiling = best_tiling(Problem(*sizes, 2, a.strides[0], b.strides[0], False), 1)
    assert strategy.wgmma and tiling.height == 64 and tiling.waves > 1
    assert_product(run(strategy, a, b, where).view(a.dtype), a, b, a.dtype)


@pytest.mark.gpu
@pytest.mark.parametrize("tile", [(height, width) for height, widths in WIDTHS.items() for width in widths])
@pytest.mark.parametrize("cluster", [ALONE, STACKED, ABREAST])
@pytest.mark.parametrize("orders", ["CC", "FF"])
def test_every_tiling_on_the_card(tile, cluster, orders, monkeypatch):
    monkeypatch.setattr(hopper, "SHORT_CYCLES", 10**9)
    assert check_tiling(monkeypatch, find_device("gpu"), tile, cluster, orders, k=712) == ["shaped"]


@pytest.mark.parametrize(
    ("sizes", "tile", "cluster"),
    [
        ((4096, 4096, 4096), (128, 256), ALONE),
        ((8192, 8192, 8192), (128, 256), ALONE),
        ((3000, 5000, 1000), (128, 256), STACKED),
    ],
)
def test_the_choices_that_the_lessons_describe(sizes, tile, cluster):
    m, n, k = sizes
    chosen = best_tiling(Problem(m, n, k, 132, 2 * k, 2 * n, False), best_slices(m, n, k, 132))
    assert (chosen.height, chosen.width, chosen.cluster, chosen.slices) == (*tile, cluster, 1)


@pytest.mark.parametrize("elements", [1, 70_001, 530_001])
def test_the_slices_of_any_c_are_added(elements, device):
    partial = np.random.default_rng(5).standard_normal((3, elements), np.float32)
    c = np.zeros(elements, np.float32)
    call = sum_slices(partial, c, "f32", "f32")
    call.kernel(call.grid, call.block, call.args, device=device)
    np.testing.assert_array_equal(c, partial[0] + partial[1] + partial[2])


@pytest.mark.parametrize(
    ("chip", "name", "views"),
    [
        ("h100", "f16", ("rows", "rows")),
        ("h100", "bf16", ("columns", "stepped")),
        ("a100", "f16", ("columns", "rows")),
        ("t4", "s8", ("rows", "columns")),
        ("a100", "f64", ("rows", "rows")),
    ],
)
def test_a_long_k_is_split(chip, name, views):
    sizes, where = (24, 72, 4392), find_device(f"sim:{chip}")
    a, b = (VIEWS[view](np, x) for view, x in zip(views, matrices(*sizes, name), strict=True))
    assert dispatch.choose(where, sizes, name, None, None).slices > 1
    assert_product(ml.gemm(a, b, where), a, b, OWN_TYPE.get(name, a.dtype))


def test_a_split_sum_adds_its_slices_in_order_whatever_the_strides(device):
    rng, (m, n, k) = np.random.default_rng(4), (8, 64, 4096)
    a, b = rng.standard_normal((m, k)).astype("f2"), rng.standard_normal((k, n)).astype("f2")
    where = find_device(device)
    strategy = dispatch.choose(where, (m, n, k), "f16", "f32", None)
    edges = [k // 64 * i // strategy.slices * 64 for i in range(strategy.slices + 1)]
    whole = replace(strategy, slices=1)
    parts = [run(whole, a[:, low:high], b[low:high], where) for low, high in pairwise(edges)]
    expected = sum((part.get() if where.is_gpu else part).view(np.float32) for part in parts)
    assert len(parts) > 1
    for order in "CF":
        np.testing.assert_array_equal(ml.gemm(a.copy(order), b.copy(order), where, out="f32"), expected)


@pytest.mark.parametrize(("chip", "name"), [("v100", "f16"), ("rtx3070ti", "bf16"), ("a100", "f64")])
def test_the_largest_tile_fits_and_is_right(chip, name):
    where, (a, b) = find_device(f"sim:{chip}"), matrices(264, 136, 264, name)
    strategy = dispatch.choose(where, (8192, 8192, 8192), name, name, None)
    assert strategy.plan.n == 128
    assert_product(run(strategy, a, b, where).view(a.dtype), a, b, a.dtype)


@pytest.mark.parametrize(
    ("chip", "name", "views"),
    [
        ("v100", "f16", ("rows", "columns")),
        ("t4", "f16", ("columns", "rows")),
        ("a100", "f16", ("rows", "rows")),
        ("rtx4090", "s8", ("rows", "columns")),
        ("a100", "f64", ("rows", "columns")),
    ],
)
def test_no_tile_is_read_past_the_end_of_k(chip, name, views):
    """Tiles are fetched ahead, so K ends in each of the stages in turn."""
    depth = 128 // FORMATS[name].dtype.itemsize
    for k in [tiles * depth + more * depth // 8 for tiles in (2, 3, 4) for more in (-1, 0, 1)]:
        a, b = (VIEWS[view](np, x) for view, x in zip(views, matrices(48, 40, k, name), strict=True))
        assert_product(ml.gemm(a, b, f"sim:{chip}"), a, b, OWN_TYPE.get(name, a.dtype))


@pytest.mark.parametrize("chip", ["v100", "t4", "a100", "h100"])
def test_the_sum_is_that_of_the_chips_instruction(chip):
    rng = np.random.default_rng(1)
    mma = ml.plan(16, 16, 16, chip=chip).instruction
    a, b = rng.standard_normal((8, 48)).astype("f2"), rng.standard_normal((48, 8)).astype("f2")
    tall, d = np.resize(a, (mma.m, 48)), np.zeros((mma.m, 8), np.float32)
    for k in range(0, 48, mma.k):
        d = mma.compute(tall[:, k : k + mma.k], b[k : k + mma.k], d, chip=chip)
    np.testing.assert_array_equal(ml.gemm(a, b, f"sim:{chip}", out="f32"), d[:8])


def test_an_f16_sum_stalls_and_the_default_does_not():
    a, b = np.ones((1, 64), np.float16), np.full((64, 1), 1 / 16, np.float16)
    b[0] = 2048
    assert ml.gemm(a, b, "sim:a100")[0, 0] == 2052
    assert ml.gemm(a, b, "sim:a100", accumulate="f16")[0, 0] == 2048


def test_what_lies_beside_a_view_does_not_leak_in():
    wide = np.full((9, 24), np.nan, np.float16)
    wide[:, :9] = np.eye(9)
    wide[8, 8] = np.inf
    c = ml.gemm(wide[:8, :9], wide[:, :8].astype(">f2"), "sim:a100")
    np.testing.assert_array_equal(c, np.eye(8))


@pytest.mark.parametrize("dtype", ["u1", "u2", "u8"])
def test_the_copy_for_a_card_takes_any_offset_and_order(dtype):
    memory = np.random.default_rng(3).integers(1, 256, 2 * 71 * 131 + 32).astype(dtype)
    a, b = memory[: 71 * 131].reshape(71, 131), memory[-16 - 71 * 131 : -16].reshape(131, 71).T
    scratch = np.full((142, 192), 7, dtype)
    call = repack(a, b, scratch)
    call.kernel(call.grid, call.block, call.args, device="sim:t4")
    np.testing.assert_array_equal(scratch, np.pad(np.concatenate([a, b]), [(0, 0), (0, 61)]))


ONES = np.ones((4, 4), np.float16)


@pytest.mark.parametrize(
    ("a", "b", "options", "phrase"),
    [
        (ONES, ONES[:3], {}, "as many columns"),
        (ONES[0], ONES, {}, "Make a vector a row"),
        (ONES[None], ONES, {}, "multiplies matrices"),
        ([[1], [1, 2]], ONES, {}, "not an array"),
        (ONES, ONES.astype("f4"), {}, "float16 and b is float32"),
        (ONES.astype("f4"), ONES.astype("f4"), {}, "tf32=True"),
        (ONES.astype("i8"), ONES.astype("i8"), {}, "cannot multiply int64"),
        (*[ONES.astype(ml_dtypes.bfloat16)] * 2, {"device": "sim:t4"}, "float16, int8, uint8"),
        (ONES, ONES, {"out": "s32"}, "output of f32 or f16"),
        (ONES, ONES, {"out": ONES}, "returns a new array"),
        (ONES, ONES, {"device": "sim:gfx942"}, "AMD"),
        (np.broadcast_to(ONES[:1], (2**31, 4)), ONES, {}, "at most"),
        (np.ones((10**5, 8), "f2"), np.ones((8, 10**5), "f2"), {}, "take 18.6 GiB"),
    ],
)
def test_bad_input(a, b, options, phrase):
    with pytest.raises((BadInput, ml.NoTiling), match=phrase):
        ml.gemm(a, b, **{"device": "sim"} | options)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["f16", "bf16", "s8", "u8", "tf32", "f64"])
def test_on_the_card(name):
    import cupy

    if name not in find_target(find_device("gpu").chip).inputs:
        pytest.skip(f"this card has no {name}")
    views, raw = [*VIEWS.values()], FORMATS[name].raw
    for i, sizes in enumerate(
        [(0, 3, 5), (4, 5, 0), (1, 1, 1), (48, 32, 80), (257, 131, 99), (9, 200, 5000), (2064, 2320, 528)]
    ):
        a, b = matrices(*sizes, name)
        own = OWN_TYPE.get(name, a.dtype)
        assert_product(ml.gemm(a, b, "gpu", tf32=True), a, b, own)
        for j in range(len(views) if sizes[0] < 1000 else 2):
            pair = views[j], views[(i + j) % len(views)]
            ours = [
                view(cupy, cupy.asarray(x.view(raw))).view(x.dtype)
                for view, x in zip(pair, (a, b), strict=True)
            ]
            c = ml.gemm(*ours, tf32=True)
            assert isinstance(c, cupy.ndarray)
            assert_product(c.get(), pair[0](np, a), pair[1](np, b), own)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("sizes", "out"), [((40, 24, 200), None), ((130, 75, 200), None), ((130, 75, 200), "f32")]
)
def test_the_card_and_its_simulator_give_the_same_bits(sizes, out):
    rng, (m, n, k) = np.random.default_rng(2), sizes
    a, b = rng.standard_normal((m, k)).astype("f2"), rng.standard_normal((k, n)).astype("f2")
    simulated = ml.gemm(a, b, f"sim:{find_device('gpu').chip.name}", out=out)
    np.testing.assert_array_equal(ml.gemm(a, b, "gpu", out=out), simulated)
