"""`kernel.profile` as a user meets it."""

import numpy as np
import pytest

import mmalab as ml
from mmalab.chips import find_chip
from mmalab.errors import BadInput
from mmalab.profiler.workload import occupancy
from tests.support.chips import standin

DOUBLE = ml.Kernel("""
__global__ void twice(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float v = x[i];
        y[i] = 2 * v;
    }
}""")
N = 1 << 24


def twice(n=N, **options):
    return DOUBLE.profile(
        n // 256, 256, (np.zeros(n, "f4"), np.zeros(n, "f4"), n), **{"device": "sim"} | options
    )


def test_it_says_what_it_is_and_leaves_the_arguments():
    x, y = np.ones(N, "f4"), np.full(N, 7, "f4")
    profile = DOUBLE.profile(N // 256, 256, (x, y, N), device="sim")
    assert (y == 7).all() and not profile.measured and profile.provenance.kind == "modelled"
    assert profile.bottleneck.startswith("Bound by DRAM") and "Modelled, not measured" in repr(profile)
    assert profile.metrics["dram__bytes.sum"] == pytest.approx(x.nbytes + y.nbytes)
    assert profile.by_line[5].sectors == profile.by_line[6].sectors == N / 8
    assert max(profile.by_line, key=lambda line: profile.by_line[line].share) == 6
    assert profile == DOUBLE.profile(N // 256, 256, (x, y, N), device="sim")


def test_its_cost_does_not_grow_with_the_grid():
    """2 GiB of arguments, which is more than the simulator would take."""
    small = twice()
    n = 16 * N
    args = np.zeros(n, "f4"), np.zeros(n, "f4"), n
    large = DOUBLE.profile(n // 256, 256, args, device="sim")
    assert large.model.sampled_blocks == small.model.sampled_blocks
    assert large.seconds == pytest.approx(16 * small.seconds, 0.05)


def test_arrays_that_fit_in_l2_stay_there():
    assert twice(N // 8).metrics["dram__bytes.sum"] == 0


def test_a_short_kernel_is_bound_by_its_launch():
    assert twice(256).limiter == "launch"


@pytest.mark.parametrize(
    ("chip", "data_sheet"), [("v100", 900e9), ("t4", 320e9), ("a100", 1555e9), ("rtx3070ti", 608e9)]
)
def test_other_chips_near_their_data_sheets_and_say_that_no_card_checked_them(chip, data_sheet):
    profile = twice(2 * N, device=f"sim:{chip}")
    assert 0.75 < 16 * N / profile.seconds / data_sheet < 1
    assert f"no card has checked the model of the {find_chip(chip).card}" in repr(profile)


def test_a_chip_without_figures_is_refused_by_name():
    with pytest.raises(BadInput, match="no figures for b200"):
        twice(device="sim:b200")


def test_a_kernel_in_ptx_has_its_own_lines():
    kernel = ml.Kernel.from_ptx(DOUBLE.ptx("h100"))
    profile = kernel.profile(N // 256, 256, (np.zeros(N, "f4"), np.zeros(N, "f4"), N), device="sim")
    assert profile.seconds == pytest.approx(twice().seconds, 0.05)
    assert any("ld.global" in text and cost.sectors == N / 8 for _, text, cost in profile.costly_lines(30))


def test_a_fault_in_the_sample_is_reported():
    with pytest.raises(ml.KernelFault) as caught:
        DOUBLE.profile(4096, 256, (np.zeros(99, "f4"), np.zeros(N, "f4"), N), device="sim")
    assert (caught.value.kind, caught.value.line) == ("out-of-bounds", 5)


def test_two_side_by_side():
    pair = twice().beside(twice(2 * N))
    assert "The first is 1.9" in repr(pair)
    with pytest.raises(BadInput, match="another profile"):
        twice().beside(3)


def test_values_that_steer_are_computed():
    kernel = ml.Kernel("""
    __global__ void halve(const float* x, float* y) {
        __shared__ float s[256];
        s[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x];
        __syncthreads();
        int count = 0;
        for (float v = s[255 - threadIdx.x]; v > 1; v *= 0.99f) count++;
        y[blockIdx.x * 256 + threadIdx.x] = count;
    }""")
    y = np.zeros(N // 16, "f4")
    few, many = (
        kernel.profile(4096, 256, (np.full(256, start, "f4"), y), device="sim") for start in (10, 100)
    )
    assert many.seconds == pytest.approx(2 * few.seconds, 0.1)


def test_blocks_of_unequal_length_count_by_their_mean():
    kernel = ml.Kernel("""
    __global__ void ramp(float* y, int base, int slope) {
        float v = threadIdx.x;
        for (int i = 0; i < base + slope * (blockIdx.x / 32); i++) v = v * v + 0.1f;
        y[threadIdx.x] = v;
    }""")
    flat, sloped = (
        kernel.profile(32768, 256, (np.zeros(256, "f4"), *each), device="sim") for each in ((512, 0), (0, 1))
    )
    assert sloped.seconds == pytest.approx(flat.seconds, 0.15)


def test_rows_that_a_flat_grid_shares_are_fetched_once():
    kernel = ml.Kernel("""
    __global__ void blur(const float* x, float* y, int width) {
        int i = blockIdx.x * 256 + threadIdx.x;
        y[i] = x[i] + x[i + width] + x[i + 2 * width];
    }""")
    profile = kernel.profile(N // 256, 256, (np.zeros(N + 8192, "f4"), np.zeros(N, "f4"), 4096), device="sim")
    assert profile.metrics["dram__bytes.sum"] == pytest.approx(8 * N, 0.1)


def test_blocks_that_wait_for_the_one_before_run_from_the_start_of_the_grid():
    kernel = ml.Kernel("""
    __global__ void chained(volatile int* done) {
        if (threadIdx.x) return;
        while (blockIdx.x && !done[blockIdx.x - 1]) {}
        done[blockIdx.x] = 1;
    }""")
    profile = kernel.profile(1000, 32, (np.zeros(1000, "i4"),), device="sim")
    assert profile.by_line[5].sectors == pytest.approx(1000, 0.05)


@pytest.mark.parametrize(
    ("chip", "threads", "registers", "shared", "blocks", "limiter"),
    [
        ("v100", 128, 37, 0, 12, "registers"),
        ("v100", 320, 37, 0, 4, "registers"),
        ("h100", 32, 16, 0, 32, "blocks"),
        ("h100", 128, 32, 76 << 10, 2, "shared memory"),
        ("t4", 1024, 16, 0, 1, "warps"),
    ],
)
def test_occupancy(chip, threads, registers, shared, blocks, limiter):
    found = occupancy(find_chip(chip), threads, registers, shared)
    assert (found.blocks, found.limiter) == (blocks, limiter)


def test_clusters_are_sampled_whole():
    kernel = ml.Kernel("""
    #include <cooperative_groups.h>
    __global__ void __cluster_dims__(2, 1, 1) swap(const float* x, float* y) {
        __shared__ float s[256];
        auto cluster = cooperative_groups::this_cluster();
        int i = blockIdx.x * 256 + threadIdx.x;
        s[threadIdx.x] = x[i];
        cluster.sync();
        y[i] = cluster.map_shared_rank(s, cluster.block_rank() ^ 1)[threadIdx.x];
        cluster.sync();
    }""")
    profile = kernel.profile(N // 256, 256, (np.zeros(N, "f4"), np.zeros(N, "f4")), device="sim")
    assert profile.metrics["dram__bytes.sum"] == pytest.approx(8 * N, 0.05)


def test_on_a_card_each_launch_finds_its_counter_as_given():
    """A second launch that kept the count would write past the end."""
    kernel = ml.Kernel("__global__ void k(int* count, float* y) { y[atomicAdd(count, 1)] = 1; }")
    with standin.installed("t4"):
        import cupy

        count, y = cupy.zeros(1, "i4"), np.zeros(64, "f4")
        profile = kernel.profile(2, 32, (count, y))
        assert count.get().tolist() == [0] and not y.any()
    assert profile.measured and profile.bottleneck.startswith("In the model")
    assert "The time is measured; the rest is modelled: no card has checked" in repr(profile)


@pytest.mark.gpu
def test_a_gpu_measures_and_leaves_its_arrays():
    import cupy

    x, y = cupy.ones(N, "f4"), cupy.zeros(N, "f4")
    on_card, from_host = DOUBLE.profile(N // 256, 256, (x, y, N), device="gpu"), twice(device="gpu")
    assert on_card.measured and not y.any() and on_card.bottleneck.startswith("In the model")
    assert on_card.seconds == pytest.approx(from_host.seconds, 0.2)
    assert on_card.seconds == pytest.approx(on_card.model.seconds, 0.5)
