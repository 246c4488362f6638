// The second kernel of split K: C is the sum of the slices' partial products. They are added in order, so the
// result is the same on every run, as that of atomic additions would not be. ml.gemm sets SUM, OUT and
// EACH, the elements of a thread: with one each, a large C would spend its time starting blocks.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__global__ void sum_slices(const SUM* partial, OUT* C, int elements, int slices) {
#if __CUDA_ARCH__ >= 900  // a programmatic launch starts before the kernel ahead has ended
    asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
    int first = blockIdx.x * blockDim.x * EACH + threadIdx.x;
    SUM sums[EACH] = {};
    constexpr int SLICES_IN_FLIGHT = 16 / EACH;
#pragma unroll SLICES_IN_FLIGHT
    for (int slice = 0; slice < slices; slice++, partial += elements)
#pragma unroll
        for (int j = 0; j < EACH; j++) sums[j] += partial[min(first + j * (int)blockDim.x, elements - 1)];
#pragma unroll
    for (int j = 0; j < EACH; j++)
        if (int i = first + j * blockDim.x; i < elements) C[i] = OUT(sums[j]);
}
