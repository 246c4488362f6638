// Rung 8: the same idea, one level down. The next fragments load while these are multiplied.
#include <mmalab/tiles.cuh>

constexpr int STAGES = 3;
struct Stage { Tile<128, 64> a; Tile<64, 128> b; };

__global__ void prefetching(const half* A, const half* B, half* C, int M, int N, int K) {
    extern __shared__ Stage stages[];
    int m0 = blockIdx.y * 128, n0 = blockIdx.x * 128, tiles = K / 64;
    WarpTile mine;

    // Past the end of K, the last tile comes again. With no branch, the compiler can weave the copies among the mma.
    auto fetch = [&](unsigned tile) {
        unsigned k = 64 * min(tile, tiles - 1);
        stages[tile % STAGES].a.copy_async<128>(&A[m0 * K + k], K);
        stages[tile % STAGES].b.copy_async<128>(&B[k * N + n0], N);
        cp_async_commit();
    };
    auto load = [&](unsigned tile, int k) { return mine.load(stages[tile % STAGES].a, stages[tile % STAGES].b, k); };

    for (int tile = 0; tile < STAGES - 1; tile++) fetch(tile);
    cp_async_wait<STAGES - 2>();
    __syncthreads();
    auto now = load(0, 0);
    for (int tile = 0; tile < tiles; tile++) {
#pragma unroll
        for (int k = 16; k < 64; k += 16) {
            auto next = load(tile, k);
            if (k == 16) fetch(tile + STAGES - 1);
            mine.multiply(now);
            now = next;
        }
        // The barrier comes one step early, so the tensor cores have work as soon as it opens.
        cp_async_wait<STAGES - 2>();
        __syncthreads();
        auto next = load(tile + 1, 0);
        mine.multiply(now);
        now = next;
    }
    cp_async_wait<0>();
    mine.store(&C[m0 * N + n0], N);
}
