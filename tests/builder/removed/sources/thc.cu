#include <ATen/CUDAGeneratorImpl.h>
#include <ATen/SparseTensorUtils.h>
#include <THC/THC.h>

#include <THC/THCAtomics.cuh>
#include <THC/THCDeviceUtils.cuh>
#include <THC/THCNumerics.cuh>
#include <THC/THCThrustAllocator.cuh>

extern THCState *state;

#define PRODUCTS(P, T, SCALE)                                                                                 \
  extern "C" void P##gemm(char ta, char tb, long m, long n, long k, T *a, long lda, T *b, long ldb, T *c,     \
                          long ldc) {                                                                         \
    THCudaBlas_##P##gemm(state, ta, tb, m, n, k, SCALE(2), a, lda, b, ldb, SCALE(3), c, ldc);                 \
  }                                                                                                           \
  extern "C" void P##strided(char ta, char tb, long m, long n, long k, T *a, long lda, T *b, long ldb, T *c,  \
                             long ldc, long count) {                                                          \
    THCudaBlas_##P##gemmStridedBatched(state, ta, tb, m, n, k, SCALE(2), a, lda, m * k, b, ldb, k * n,        \
                                       SCALE(3), c, ldc, m * n, count);                                       \
  }
#define OTHERS(P, T)                                                                                          \
  extern "C" void P##batched(char ta, char tb, long m, long n, long k, const T **a, long lda, const T **b,    \
                             long ldb, T **c, long ldc, long count) {                                         \
    THCudaBlas_##P##gemmBatched(state, ta, tb, m, n, k, 2, a, lda, b, ldb, 3, c, ldc, count);                 \
  }                                                                                                           \
  extern "C" void P##gemv(char trans, long m, long n, T *a, T *x, T *y) {                                     \
    THCudaBlas_##P##gemv(state, trans, m, n, 2, a, m, x, 1, 3, y, 1);                                         \
  }                                                                                                           \
  extern "C" void P##ger(long m, long n, T *x, T *y, T *a) { THCudaBlas_##P##ger(state, m, n, 2, x, 1, y, 1, a, m); } \
  extern "C" double P##dot(long n, T *x, T *y) { return THCudaBlas_##P##dot(state, n, x, 1, y, 1); }

PRODUCTS(S, float, float)
PRODUCTS(D, double, double)
PRODUCTS(H, THHalf, THHalf)
OTHERS(S, float)
OTHERS(D, double)

__global__ void count_threads(int *total, int threads) {
  if (THCNumerics<int>::lt(blockIdx.x * blockDim.x + threadIdx.x, threads)) atomicAdd(total, 1);
}

extern "C" int count(int threads) {
  THCState *own = at::globalContext().lazyInitCUDA();
  THCThrustAllocator allocator(own);
  allocator.deallocate(allocator.allocate(8), 8);
  int *device = (int *)THCudaMalloc(own, sizeof(int)), total;
  cudaStream_t stream = THCState_getCurrentStream(state);
  THCudaCheck(cudaMemsetAsync(device, 0, sizeof(int), stream));
  count_threads<<<THCCeilDiv(threads, 32), 32, 0, stream>>>(device, threads);
  THCudaCheck(cudaMemcpyAsync(&total, device, sizeof(int), cudaMemcpyDeviceToHost, stream));
  THCudaCheck(cudaStreamSynchronize(stream));
  THCudaFree(own, device);
  return total;
}

extern "C" void refusal(int size, char *message) {
  try {
    THArgCheck(size % 2 == 0, 2, "the size %d is %s", size, "odd");
    THError("no reason");
  } catch (const c10::Error &error) {
    strcpy(message, error.what_without_backtrace());
  }
}
