// Rung 12 for the shapes that it serves badly. ml.gemm sets IN, OUT, A_TRANS and B_TRANS as there, and these:
//   BM, BN, STAGES  A small product has few tiles, so they shrink to 64 x 64, and the pipeline gets deeper.
//   CLUSTER_M       With 2, a cluster of two blocks makes two tiles, one below the other. Each loads half of
//                   B and multicasts it to both, which spares L2.
//   CLUSTER_N       With 2, the two tiles lie side by side and share A. At most one of the two is 2.
// A tile has `a_rows` rows, which may be fewer than BM: TMA takes longer to write zeros than to load, so the rows
// of A are shared out evenly, and the last tile is nearly as full as the others.
// With `slices` above 1, K is split: C is [slices, M, N], and sum_slices.cu adds it up.
#include <mmalab/cluster.cuh>
#include <mmalab/epilogue.cuh>
#include <mmalab/tiles.cuh>

constexpr int BK = 64, CONSUMER_WARPS = BM / 16, PAIR = CLUSTER_M * CLUSTER_N;
constexpr int B_LOADED = B_TRANS ? (BN + 63) / 64 * 64 : BN;  // a row-major B comes in boxes of 64 columns
constexpr bool NEEDS_REGISTERS = BM * BN > 128 * 192;
struct Stage { IN a[BM * BK], b[B_LOADED * BK]; };
struct Shared {
    Stage stages[STAGES];
    Strip strips[CONSUMER_WARPS];
    uint64_t full[STAGES], empty[STAGES];
};

// A place in the ring of stages. A step of a small tile is too short to pay for a division.
struct Ring {
    unsigned stage = 0, phase = 0;
    __device__ void advance() {
        if (++stage == STAGES) stage = 0, phase++;
    }
};

// One slice of one tile: its corner in C, and its range of steps along K.
struct Task { int m0, n0, slice, first, last; };

struct Tasks {
    int M, N, K, slices, a_rows;
    int down = (M - 1) / (CLUSTER_M * a_rows) + 1, across = (N - 1) / (CLUSTER_N * BN) + 1;
    int count = down * across * slices;

    __device__ Task operator[](unsigned number) const {
        unsigned slice = number / (down * across), steps = (K + BK - 1) / BK;
        int bands = max(1, (down * CLUSTER_M + 8) / 16);
        int2 place = banded(number - slice * down * across, down, across, (down + bands - 1) / bands);
        int first = steps * slice / slices, last = steps * (slice + 1) / slices;
        int row = place.x * CLUSTER_M + blockIdx.x % CLUSTER_M, col = place.y * CLUSTER_N + blockIdx.x % CLUSTER_N;
        return {row * a_rows, col * BN, (int)slice, first, last};
    }
};

// `size` rows of A, or columns of B, by 64 values of k. Of BLOCKS that share them, each loads its part for all.
template <bool TRANS, int BLOCKS>
__device__ void load(IN* to, const TensorMap* map, int size, int first, int k, uint64_t* full) {
    int skip = blockIdx.x % BLOCKS * (TRANS ? BK : size) / BLOCKS;
    for (int i = 0; i < (TRANS ? size : 1); i += 64) {
        int row = (TRANS ? k : first) + skip, col = TRANS ? first + i : k;
        if (BLOCKS == 1)
            tma_load(to + i * BK, map, row, col, full);
        else
            tma_multicast(to + (i + skip) * BK, map, row, col, full, 0b11);
    }
}

// A consumer warp is done with a stage. In a pair, the producers of both blocks write to it.
__device__ void release(uint64_t* empty) {
    int lane = threadIdx.x % 32;
    if (PAIR == 1 && lane == 0) mbarrier_arrive(empty);
    if (PAIR == 2 && lane < 2) mbarrier_arrive_at(empty, lane);
}

// One thread loads A and another B.
__device__ void produce(Shared& shared, Ring& ring, Task task, bool of_a, const TensorMap* map, int a_rows) {
#pragma unroll 1
    for (int step = task.first; step < task.last; step++, ring.advance()) {
        uint64_t* full = &shared.full[ring.stage];
        mbarrier_wait(&shared.empty[ring.stage], ring.phase - 1);  // the phase before the first counts as over
        if (of_a) {
            mbarrier_expect(full, a_rows * BK * sizeof(IN));
            load<A_TRANS, CLUSTER_N>(shared.stages[ring.stage].a, map, a_rows, task.m0, step * BK, full);
        } else {
            mbarrier_expect(full, B_LOADED * BK * sizeof(IN));
            load<B_TRANS, CLUSTER_M>(shared.stages[ring.stage].b, map, B_LOADED, task.n0, step * BK, full);
        }
    }
}

__device__ void consume(Shared& shared, Ring& ring, Task task, int warpgroup, float (&d)[BN / 2]) {
    unsigned before = 0;
#pragma unroll 1
    for (int step = task.first; step < task.last; step++, ring.advance()) {
        Stage& stage = shared.stages[ring.stage];
        uint64_t a = descriptor(stage.a + warpgroup * 64 * BK, 64 * 128), b = descriptor(stage.b, 64 * 128);
        mbarrier_wait(&shared.full[ring.stage], ring.phase);
        wgmma_fence();
#pragma unroll
        for (int k = 0; k < BK; k += 16)  // a descriptor counts in 16 bytes: an eighth of a row
            wgmma<A_TRANS, B_TRANS, IN>(d, a + (A_TRANS ? 8 * k : k / 8), b + (B_TRANS ? 8 * k : k / 8), step > task.first || k > 0);
        wgmma_commit();
        wgmma_wait<1>(d);
        if (step > task.first) release(&shared.empty[before]);
        before = ring.stage;
    }
    wgmma_wait<0>(d);
    release(&shared.empty[before]);
}

#if CLUSTER_M * CLUSTER_N == 2
#define CLUSTER __cluster_dims__(2)
#else
#define CLUSTER
#endif

__global__ void CLUSTER __launch_bounds__(32 * CONSUMER_WARPS + 128, 1)
shaped(const __grid_constant__ TensorMap A, const __grid_constant__ TensorMap B, OUT* C, int M, int N, int K, int slices,
       int a_rows) {
    extern __shared__ __align__(1024) Shared memory[];
    Shared& shared = *memory;
    int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // the shuffle tells the compiler that all lanes agree
    const TensorMap* map = warp == CONSUMER_WARPS ? &A : &B;
    if (warp >= CONSUMER_WARPS && elect()) prefetch_map(map);
    if (threadIdx.x < STAGES) {
        mbarrier_init(&shared.full[threadIdx.x], 2);
        mbarrier_init(&shared.empty[threadIdx.x], PAIR * CONSUMER_WARPS);
        fence_proxy_async();
    }
    Tasks tasks{M, N, K, slices, a_rows};
    int number = blockIdx.x / PAIR;
    Task task = tasks[number];
    auto next_task = [&] {
        number += gridDim.x / PAIR;
        if (number < tasks.count) task = tasks[number];
        return number < tasks.count;
    };
    if (PAIR == 2) cluster_sync(); else __syncthreads();
    // In a programmatic launch, all of the above ran while the kernel ahead was ending.
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");

    Ring ring;
    if (warp >= CONSUMER_WARPS) {
        if (NEEDS_REGISTERS) shrink_registers<40>();
        if (warp < CONSUMER_WARPS + 2 && elect())
            do produce(shared, ring, task, warp == CONSUMER_WARPS, map, a_rows);
            while (next_task());
        __syncwarp();
    } else {
        if (NEEDS_REGISTERS) grow_registers<232>();
        float d[BN / 2] = {};
        do {
            consume(shared, ring, task, warp / 4, d);
            int top = task.m0 + 16 * warp, bottom = min(M, task.m0 + a_rows);
            OUT* corner = C + ((size_t)task.slice * M + top) * N + task.n0;
            store_strip(corner, N, bottom - top, min(BN, N - task.n0), d, shared.strips[warp]);
        } while (next_task());
    }
    if (PAIR == 2) cluster_sync();  // the other block may still arrive at the barriers of this one
}
